// Decides what goes into each flit slot: a marker, a NACK, a resent packet, a new one, or a flit for the CRC and
// the feedback. What it hears in a cycle takes effect in the next. Twin: Transmitter.
`include "nvl_assert.svh"

module nvl_transmitter #(
    parameter int ReplayDepthFlits = 512,
    parameter logic [25:0] Polynomial = nvl_pkg::CrcPolynomial
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  nvl_pkg::tx_settings_t settings_i,
    input  nvl_pkg::time_t        now_i,
    output nvl_pkg::time_t        due_o,
    // Training:
    input  logic                  up_i,
    input  logic [9:0]            format_i,
    input  logic                  void_all_i,  // what is unacknowledged is stale
    output logic                  stuck_o,
    output logic                  progress_o,
    // The core; nvl_link_layer describes these.
    input  logic [3:0]            send_request_i,
    input  logic [4*128-1:0]      send_headers_i,
    input  logic [4*37-1:0]       send_pages_i,
    output logic [3:0]            send_grant_o,
    output logic                  send_pull_o,
    input  nvl_pkg::flit_t        send_body_i,
    input  logic                  send_stomp_i,
    input  logic                  free_i,
    input  logic [1:0]            free_vc_i,
    input  nvl_pkg::length_t      free_flits_i,
    // The receiver:
    input  logic                  heard_i,  // heard_header_i is intact
    input  nvl_pkg::flit_t        heard_header_i,
    input  logic                  credits_lost_i,  // but for its credit totals
    input  logic                  missed_i,  // a header was not
    input  logic                  nack_i,  // ask for a retry
    input  logic                  accepted_i,
    input  nvl_pkg::sequence_t    accepted_total_i,
    // The line:
    input  logic                  tx_slot_i,
    input  logic                  tx_mid_block_i,
    output logic                  tx_sync_o,
    output logic                  tx_valid_o,
    output logic                  tx_header_o,
    output nvl_pkg::length_t      tx_length_o,
    output nvl_pkg::flit_t        tx_flit_o,
    // To watch and to count:
    output logic [11:0]           replay_flits_o,
    output logic [8*13-1:0]       credits_in_use_o,
    output logic                  packet_done_o,  // a new packet's CRC goes out, and does not void it
    output nvl_pkg::length_t      done_data_flits_o,
    output nvl_pkg::length_t      new_flits_o,
    output nvl_pkg::length_t      resent_flits_o,
    output logic                  control_flit_o,
    output logic                  replay_o,  // after a timeout
    output logic                  retry_o,  // after a NACK
    output nvl_pkg::time_t        credit_stall_o,
    output nvl_pkg::time_t        replay_stall_o,
    output logic [63:0]           open_stall_o    // not yet counted: {1, for credits, since}, or 0
);
  localparam int Vcs = nvl_pkg::Vcs;

  nvl_pkg::length_t body_left_q;
  nvl_pkg::page_t page_q;
  logic is_new_q, extension_next_q;  // of the packet that is going out
  logic owes_crc_q, owes_sync_q, owes_marker_q, marker_is_replay_q, owes_nack_q, stomp_q;
  logic awaits_block_q;
  logic [9:0] format_q;
  logic [Vcs-1:0] blocked_q;  // not looked at again before credits or an ACK have come

  // What each channel's next packet needs.

  logic [Vcs-1:0] changes_page, has_room, has_credits, waiting;
  logic [Vcs*5-1:0] wanted_flits;
  nvl_pkg::packet_header_t offered;
  nvl_pkg::length_t offered_flits;

  always_comb begin
    for (int n = 0; n < Vcs; n++) begin
      offered = send_headers_i[n*128+:128];
      changes_page[n] = send_pages_i[n*37+:37] != page_q;
      wanted_flits[n*5+:5] = nvl_pkg::data_flits(offered.opcode, offered.length);
      offered_flits = nvl_pkg::wire_flits(changes_page[n], offered.has_enables, wanted_flits[n*5+:5]);
      has_room[n] = 13'(replay_flits_o) + 13'(offered_flits) <= 13'(settings_i.replay_depth_flits);
    end
  end
  assign waiting = send_request_i & ~blocked_q;

  // What this slot is for.

  logic in_body, slot_is_free, gives_up, polls, has_unsent, owes_sync, owes_marker, decides, seeks_new;
  logic marker_is_next, awaits_block, is_clear;
  logic sends_body, sends_marker, sends_nack, sends_idle, resends, sends_new, sends_packet;
  logic [Vcs-1:0] eligible, blocks;
  logic [1:0] vc;
  nvl_pkg::time_t timer_due, feedback_due;

  assign in_body = body_left_q != '0;
  assign sends_body = tx_slot_i && in_body;
  assign slot_is_free = tx_slot_i && !in_body && up_i;
  assign decides = slot_is_free && !gives_up;
  assign owes_sync = owes_sync_q || format_i != format_q;
  assign owes_marker = owes_marker_q || replay_o || polls;

  assign tx_sync_o = decides && owes_sync && !owes_crc_q;
  assign marker_is_next = decides && owes_marker && !owes_sync && !owes_crc_q;
  // A retry begins with a fresh codeword.
  assign awaits_block = marker_is_next && (marker_is_replay_q || replay_o) && tx_mid_block_i;
  assign sends_marker = marker_is_next && !awaits_block;
  assign sends_nack = decides && owes_nack_q && !owes_sync && !owes_marker && !owes_crc_q;
  assign is_clear = decides && !owes_sync && !owes_marker && !owes_nack_q;
  assign resends = is_clear && has_unsent;
  assign seeks_new = is_clear && !has_unsent;
  assign eligible = seeks_new ? waiting & has_credits & has_room : '0;
  assign blocks = seeks_new ? waiting & ~eligible : '0;
  assign sends_new = eligible != '0;
  assign sends_packet = sends_new || resends;
  // Before a marker the last packet gets a flit of its own, so that its errors cannot take the marker too.
  assign sends_idle = decides && !sends_packet && (owes_crc_q || seeks_new && now_i >= feedback_due);

  assign control_flit_o = sends_idle || sends_marker || sends_nack;
  assign tx_header_o = sends_packet || control_flit_o;
  assign tx_valid_o = tx_header_o || sends_body;
  assign send_pull_o = sends_body && is_new_q && !extension_next_q;

  assign due_o = in_body ? '0
               : !up_i ? nvl_pkg::Never
               : owes_crc_q || owes_sync || owes_marker_q || owes_nack_q || has_unsent || waiting != '0 ? '0
               : nvl_pkg::earlier(timer_due, feedback_due);

  nvl_rr_arbiter #(.N(Vcs)) u_scheduler (
      .clk_i,
      .rst_ni,
      .weights_i({2{settings_i.response_weight, settings_i.request_weight}}),
      .requests_i(eligible),
      .grant_o(send_grant_o),
      .index_o(vc)
  );

  // The flit itself.

  nvl_pkg::packet_header_t packet;
  nvl_pkg::control_header_t header;
  nvl_pkg::flit_t held_flit, body, unsealed;
  nvl_pkg::length_t data_flits;
  nvl_pkg::sequence_t oldest, next_sequence;
  logic [2*3-1:0] pools;
  logic [2*13-1:0] freed;
  logic held_is_stomped;

  always_comb begin
    packet = has_unsent ? held_flit : send_headers_i[vc*128+:128];
    if (!has_unsent) packet.has_extension = changes_page[vc];
  end
  assign data_flits = nvl_pkg::data_flits(packet.opcode, packet.length);
  assign tx_length_o = sends_packet ? nvl_pkg::wire_flits(packet.has_extension, packet.has_enables, data_flits) : 1;
  assign body = !is_new_q ? held_flit : extension_next_q ? 128'(page_q) : send_body_i;

  always_comb begin
    header = sends_packet ? packet : '0;
    header.kind = sends_packet ? nvl_pkg::KindPacket : sends_marker ? nvl_pkg::KindMarker
                : sends_nack ? nvl_pkg::KindNack : nvl_pkg::KindIdle;
    header.stomp = owes_crc_q && (stomp_q || send_stomp_i);
    header.ack = accepted_total_i;
    header.pool = pools[2:0];
    header.freed = freed[12:0];
    if (!sends_packet) begin
      header.second_pool  = pools[5:3];
      header.second_freed = freed[25:13];
    end
    if (sends_marker) begin
      header.next_sequence = replay_o ? oldest : next_sequence;
      header.is_replay = marker_is_replay_q || replay_o;
    end
  end
  assign unsealed = in_body ? body : header;

  nvl_crc_generator #(.Polynomial(Polynomial)) u_crc (
      .clk_i,
      .rst_ni,
      .restart_i(tx_sync_o),
      .valid_i(tx_valid_o),
      .header_i(!in_body),
      .flit_i(unsealed),
      .flit_o(tx_flit_o)
  );

  // Replay and credits.

  nvl_pkg::control_header_t heard;
  nvl_pkg::time_t gone_at, waiting_since;
  logic beyond_replay, drained, relieved, heard_totals, missed_totals, in_doubt, unused_fields;

  assign gone_at = now_i + 64'(tx_length_o) * settings_i.flit_time;
  assign heard = heard_header_i;
  assign retry_o = heard_i && heard.kind == nvl_pkg::KindNack;
  assign heard_totals = heard_i && !credits_lost_i;
  assign missed_totals = missed_i || heard_i && credits_lost_i;
  assign unused_fields = ^{heard, offered, settings_i};

  nvl_replay_buffer #(.DepthFlits(ReplayDepthFlits)) u_replay (
      .clk_i,
      .rst_ni,
      .flits_o(replay_flits_o),
      .add_i(sends_new),
      .add_flits_i(tx_length_o),
      .resend_i(resends),
      .in_body_i(in_body),
      .body_i(sends_body),
      .gone_at_i(gone_at),
      .flit_i(in_body ? body : packet),
      .flit_o(held_flit),
      .stomp_i(send_stomp_i),
      .void_all_i,
      .stomped_o(held_is_stomped),
      .rewind_i(replay_o || retry_o || !up_i),
      .has_unsent_o(has_unsent),
      .oldest_o(oldest),
      .next_o(next_sequence),
      .waiting_since_o(waiting_since),
      .ack_i(heard_i),
      .ack_total_i(heard.ack),
      .progress_o,
      .drained_o(drained),
      .beyond_replay_o(beyond_replay)
  );

  nvl_replay_timer u_timer (
      .clk_i,
      .rst_ni,
      .up_i,
      .now_i,
      .timeout_i(settings_i.replay_timeout),
      .limit_i(settings_i.replay_limit),
      .due_o(timer_due),
      .check_i(slot_is_free && !awaits_block_q),
      .waiting_since_i(waiting_since),
      .holds_packets_i(replay_flits_o != '0),
      .replay_o,
      .arm_poll_i(blocks != '0 && in_doubt || missed_totals && !progress_o && (blocked_q | blocks) != '0),
      .starved_i(blocked_q != '0 && in_doubt),
      .poll_o(polls),
      .heard_totals_i(heard_totals),
      .progress_i(progress_o),
      .retry_i(retry_o && !drained),
      .gives_up_o(gives_up),
      .stuck_o
  );

  nvl_credit_gate u_credits (
      .clk_i,
      .rst_ni,
      .headers_i(settings_i.header_credits),
      .data_flits_i(settings_i.data_credits),
      .shared_i(settings_i.shared_credits),
      .wanted_flits_i(wanted_flits),
      .admits_o(has_credits),
      .take_i(send_grant_o),
      .report_i({heard_totals && heard.kind != nvl_pkg::KindPacket, heard_totals}),
      .pools_i({heard.second_pool, heard.pool}),
      .freed_i({heard.second_freed, heard.freed}),
      .relieved_o(relieved),
      .doubt_i(missed_totals),
      .in_doubt_o(in_doubt),
      .in_use_o(credits_in_use_o)
  );

  nvl_credit_reporter u_feedback (
      .clk_i,
      .rst_ni,
      .now_i,
      .patience_i(settings_i.ack_delay),
      .free_i,
      .free_vc_i,
      .free_flits_i,
      .accepted_i,
      .repeat_i(heard_i && heard.kind == nvl_pkg::KindMarker),
      .due_o(feedback_due),
      .pools_o(pools),
      .freed_o(freed),
      .report_i({control_flit_o, tx_header_o})
  );

  always_ff @(posedge clk_i) begin
    if (tx_header_o) begin
      body_left_q <= tx_length_o - 1'b1;
      is_new_q <= sends_new;
      extension_next_q <= packet.has_extension;
      owes_crc_q <= sends_packet;
    end else if (sends_body) begin
      body_left_q <= body_left_q - 1'b1;
      extension_next_q <= 1'b0;
    end
    if (sends_new) page_q <= send_pages_i[vc*37+:37];
    stomp_q <= tx_header_o ? resends && held_is_stomped : stomp_q || send_stomp_i;
    format_q <= format_i;
    owes_sync_q <= owes_sync && !tx_sync_o;
    owes_marker_q <= owes_marker && !sends_marker || beyond_replay || retry_o;
    marker_is_replay_q <= (marker_is_replay_q || replay_o) && !sends_marker || retry_o;
    owes_nack_q <= owes_nack_q && !sends_nack || nack_i;
    if (slot_is_free) awaits_block_q <= awaits_block;
    blocked_q <= relieved || progress_o ? '0 : blocked_q | blocks;
    // A packet that has begun is still taken whole, but its CRC comes only after it has been resent.
    if (!rst_ni || !up_i) begin
      {owes_sync_q, owes_marker_q} <= '1;
      {owes_crc_q, marker_is_replay_q, owes_nack_q, awaits_block_q, blocked_q} <= '0;
    end
    if (!rst_ni) {body_left_q, page_q} <= '0;
  end

  // Counts. A stall lasts until its packet goes out; those of other channels only interrupt it.

  logic uncounted_q, stalled_q, stalled_on_credits_q, stall_ends;
  nvl_pkg::length_t uncounted_flits_q;
  nvl_pkg::time_t stalled_since_q, stall;

  assign new_flits_o = sends_new ? tx_length_o : '0;
  assign resent_flits_o = resends ? tx_length_o : '0;
  assign packet_done_o = uncounted_q && tx_header_o && !send_stomp_i;
  assign done_data_flits_o = packet_done_o ? uncounted_flits_q : '0;
  assign stall_ends = stalled_q && (sends_packet || blocks != '0 || !up_i);
  assign stall = stall_ends && now_i > stalled_since_q ? now_i - stalled_since_q : '0;
  assign credit_stall_o = stalled_on_credits_q ? stall : '0;
  assign replay_stall_o = stalled_on_credits_q ? '0 : stall;
  assign open_stall_o = stalled_q ? {1'b1, stalled_on_credits_q, stalled_since_q[61:0]} : '0;

  always_ff @(posedge clk_i) begin
    if (tx_header_o || send_stomp_i) {uncounted_q, uncounted_flits_q} <= {sends_new, data_flits};
    stalled_q <= blocks != '0 || stalled_q && (!stall_ends || sends_packet && blocked_q != '0);
    if (blocks != '0 || sends_packet) stalled_since_q <= sends_packet ? gone_at : now_i;
    // The highest channel that is blocked gives the cause.
    if (blocks != '0) stalled_on_credits_q <= (blocks & ~has_credits) > (blocks & has_credits);
    if (!rst_ni) {uncounted_q, stalled_q} <= '0;
  end

  `NVL_ASSERT(AHeaderFollowsEveryPacket_A, decides && owes_crc_q |-> tx_header_o)
  `NVL_ASSERT(ASlotHoldsOneThing_A,
              $onehot0({tx_sync_o, sends_marker, sends_nack, sends_idle, resends, sends_new, sends_body}))
  `NVL_ASSERT(AsksForTheClockInTime_A, tx_valid_o || tx_sync_o |-> due_o <= now_i)
  `NVL_ASSERT(HearsOnlyWhileUp_A, heard_i || missed_i |-> up_i)
endmodule
