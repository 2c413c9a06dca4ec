// One end of a link with CRC, replay and codeword retry, from the core's queues to flits on the line.
// `nvlsim --rtl` runs this module, or one of the same name and ports; docs/rtl.md gives the rules of the pins.
`include "nvl_assert.svh"

module nvl_link_layer #(
    parameter int ReplayDepthFlits = 4096
) (
    input  logic                        clk_i,
    input  logic                        rst_ni,               // synchronous
    input  nvl_pkg::time_t              now_i,
    output nvl_pkg::time_t              due_o,                // the clock may stop until then, or an input changes
    input  nvl_pkg::tx_settings_t       tx_settings_i,
    input  nvl_pkg::training_settings_t training_settings_i,
    input  nvl_pkg::power_settings_t    power_settings_i,

    // From the core: the next packet of each virtual channel.
    input  logic [3:0]                  send_request_i,
    input  logic [4*128-1:0]            send_headers_i,       // without the link's fields
    input  logic [4*37-1:0]             send_pages_i,
    output logic [3:0]                  send_grant_o,         // takes the header
    output logic                        send_pull_o,          // takes send_body_i: byte enables, then data
    input  nvl_pkg::flit_t              send_body_i,
    input  logic                        send_stomp_i,         // voids the last packet, until its CRC has left
    // To the core: a packet as it comes, and then its verdict.
    output logic                        arrive_header_o,
    output logic                        arrive_body_o,
    output nvl_pkg::flit_t              arrive_flit_o,
    output logic [1:0]                  arrive_verdict_o,     // may come with the next packet's header
    output nvl_pkg::page_t              arrive_page_o,        // with the verdict
    input  logic                        free_i,               // the core has room again for an arrived packet
    input  logic [1:0]                  free_vc_i,
    input  nvl_pkg::length_t            free_flits_i,

    // To the line.
    input  logic                        tx_slot_i,            // it takes a flit, or sends a plain idle one
    input  logic                        tx_mid_block_i,       // under codeword retry: the slot begins no FEC block
    output logic                        tx_sync_o,            // in a slot: flits start anew, on tx_lanes_o
    output logic                        tx_valid_o,           // in a slot
    output logic                        tx_header_o,
    output nvl_pkg::length_t            tx_length_o,          // with a header: the flits of its frame
    output nvl_pkg::flit_t              tx_flit_o,
    output nvl_training_pkg::trigger_t  tx_message_o,         // at any time, with locked_lanes_o
    output logic [7:0]                  tx_lanes_o,
    output logic [7:0]                  locked_lanes_o,
    output logic [1:0]                  rate_step_o,
    // From the line. The partner's sync comes as the message Up.
    input  logic                        rx_valid_i,
    input  logic                        rx_header_i,
    input  nvl_pkg::length_t            rx_length_i,
    input  nvl_pkg::flit_t              rx_flit_i,
    input  logic                        rx_rejected_i,        // with a flit: the decoder gave up on its block
    input  logic                        rx_credits_lost_i,    // with a header: a fault has erased its credit totals
    input  nvl_training_pkg::trigger_t  rx_message_i,
    input  logic [7:0]                  rx_message_lanes_i,   // the partner's locked_lanes_o
    input  logic [1:0]                  rx_message_rate_step_i,
    input  logic                        rx_lock_lost_i,       // not together with a message
    output logic                        lock_request_o,
    input  logic                        lock_done_i,
    input  logic [7:0]                  lock_lanes_i,

    // Software.
    input  logic                        command_i,            // not together with a message
    input  nvl_training_pkg::state_t    command_state_i,      // StRecovery, StFault or StOff
    output nvl_training_pkg::state_t    state_o,
    output nvl_training_pkg::trigger_t  cause_o,              // for a cycle after each transition
    output logic [11:0]                 replay_flits_o,
    output logic [8*13-1:0]             credits_in_use_o,
    input  logic [4:0]                  counter_address_i,
    output logic [63:0]                 counter_o             // needs no clock
);
  logic up, stuck, progress, heard, missed, first_miss, rejected, accepted, has_work, may_rest, waits_for_traffic;
  nvl_pkg::sequence_t accepted_total;
  nvl_training_pkg::trigger_t trigger, message;
  nvl_pkg::time_t training_due, transmitter_due, rest_due, busy_at_q;

  logic packet_done, control_flit, replay, retry, crc_error, replay_marker, recovered, recovery_failed, rests;
  nvl_pkg::length_t done_data_flits, new_flits, resent_flits, accepted_flits, accepted_data_flits;
  nvl_pkg::time_t credit_stall, replay_stall;
  logic [63:0] open_stall, count;

  assign up = nvl_training_pkg::carries_traffic(state_o);
  // The sync, and the flits behind it, say Up all the time.
  assign tx_message_o = message == nvl_training_pkg::Up ? nvl_training_pkg::None : message;

  // Low power.
  assign has_work = send_request_i != '0 || replay_flits_o != '0;
  assign may_rest = state_o == nvl_training_pkg::StActive && power_settings_i.when_idle != nvl_pkg::StayActive;
  assign waits_for_traffic = state_o == nvl_training_pkg::StSleep && has_work
                          || state_o == nvl_training_pkg::StSingleLane && send_request_i != '0;
  assign rest_due = may_rest ? busy_at_q + power_settings_i.idle_threshold : nvl_pkg::Never;

  always_ff @(posedge clk_i) begin
    if (!may_rest || has_work || tx_valid_o) busy_at_q <= now_i;
  end

  always_comb begin
    trigger = nvl_training_pkg::None;
    if (waits_for_traffic) trigger = nvl_training_pkg::Traffic;
    if (now_i >= rest_due && !has_work) begin
      trigger = power_settings_i.when_idle == nvl_pkg::SleepWhenIdle ? nvl_training_pkg::IdleToSleep
                                                                     : nvl_training_pkg::IdleToNarrow;
    end
    if (rx_lock_lost_i) trigger = nvl_training_pkg::LockLost;
    if (up && stuck) trigger = nvl_training_pkg::ReplayLimit;
  end

  assign due_o = cause_o != nvl_training_pkg::None || message != nvl_training_pkg::None || waits_for_traffic ? '0
               : nvl_pkg::earlier(rest_due, nvl_pkg::earlier(training_due, transmitter_due));

  nvl_training u_training (
      .settings_i(training_settings_i),
      .due_o(training_due),
      .trigger_i(trigger),
      .message_i(rx_message_i),
      .message_lanes_i(rx_message_lanes_i),
      .message_rate_step_i(rx_message_rate_step_i),
      .message_o(message),
      .acknowledged_i(progress),
      .drained_i(replay_flits_o == '0 && !stuck),
      .recovered_o(recovered),
      .recovery_failed_o(recovery_failed),
      .rests_o(rests),
      .*
  );

  nvl_transmitter #(.ReplayDepthFlits(ReplayDepthFlits)) u_transmitter (
      .settings_i(tx_settings_i),
      .due_o(transmitter_due),
      .up_i(up),
      .format_i({tx_lanes_o, rate_step_o}),
      .void_all_i(state_o == nvl_training_pkg::StOff),
      .stuck_o(stuck),
      .progress_o(progress),
      .heard_i(heard),
      .heard_header_i(rx_flit_i),
      .credits_lost_i(rx_credits_lost_i),
      .missed_i(missed),
      // One request for each error: should it or its answer be lost, the sender's timeout steps in.
      .nack_i(first_miss && (rejected ? tx_settings_i.nacks_codewords : tx_settings_i.nacks_bad_crc)),
      .accepted_i(accepted),
      .accepted_total_i(accepted_total),
      .packet_done_o(packet_done),
      .done_data_flits_o(done_data_flits),
      .new_flits_o(new_flits),
      .resent_flits_o(resent_flits),
      .control_flit_o(control_flit),
      .replay_o(replay),
      .retry_o(retry),
      .credit_stall_o(credit_stall),
      .replay_stall_o(replay_stall),
      .open_stall_o(open_stall),
      .*
  );

  nvl_receiver u_receiver (
      .up_i(up),
      .rx_sync_i(rx_message_i == nvl_training_pkg::Up),
      .heard_o(heard),
      .missed_o(missed),
      .first_miss_o(first_miss),
      .rejected_o(rejected),
      .accepted_o(accepted),
      .accepted_total_o(accepted_total),
      .crc_error_o(crc_error),
      .replay_marker_o(replay_marker),
      .accepted_flits_o(accepted_flits),
      .accepted_data_flits_o(accepted_data_flits),
      .*
  );

  // These keep the exact tallies, which the result then narrows to each generation's registers.
  nvl_counter_bank #(
      .N(nvl_pkg::Counters),
      .Widths({nvl_pkg::Counters{8'd64}}),
      .Wraps({nvl_pkg::Counters{1'b1}})
  ) u_counters (
      .clk_i,
      .rst_ni,
      .increments_i({
        replay_stall,                               // 16 replay_stall_ps
        credit_stall,                               // 15 credit_stall_ps
        64'(rests),                                 // 14 low_power_entries
        64'(recovery_failed),                       // 13 recoveries_failed
        64'(recovered),                             // 12 recoveries_succeeded
        64'(replay_marker),                         // 11 replays_rx
        64'(replay) + 64'(retry),                   // 10 replays_tx, or plr_retries
        64'(crc_error),                             //  9 crc_flit_errors
        64'(arrive_verdict_o == nvl_pkg::Stomped),  //  8 stomped_packets_rx
        64'(resent_flits),                          //  7 replayed_flits_tx
        64'(control_flit),                          //  6 control_flits_tx
        64'(arrive_verdict_o == nvl_pkg::Accepted), //  5 packets_rx
        64'(accepted_flits) << 4,                   //  4 raw_rx_bytes
        64'(accepted_data_flits) << 4,              //  3 data_rx_bytes
        64'(packet_done),                           //  2 packets_tx
        64'(new_flits) << 4,                        //  1 raw_tx_bytes
        64'(done_data_flits) << 4                   //  0 data_tx_bytes
      }),
      .clear_i({nvl_pkg::Counters{1'b0}}),
      .address_i(counter_address_i),
      .value_o(count)
  );

  // The clock stops during a stall, so the address after the counters tells of one that is going on.
  assign counter_o = counter_address_i == 5'(nvl_pkg::Counters) ? open_stall : count;

  `NVL_ASSERT(FramesStartOnlyWhileUp_A, tx_header_o || tx_sync_o |-> up)
  `NVL_ASSERT(LockLossComesAlone_A, rx_lock_lost_i |-> rx_message_i == nvl_training_pkg::None)
endmodule
