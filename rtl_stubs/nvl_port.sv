// A whole port: the link layer, and below it the scrambler, striping and deskew. Its clock never stops, and
// each lane carries 128 / Lanes bits in a cycle. nvl_link_layer describes the pins that the two share.
module nvl_port #(
    parameter int Lanes = 4,
    parameter int MaxSkew = 64,
    parameter int ReplayDepthFlits = 512
) (
    input  logic                        clk_i,
    input  logic                        rst_ni,
    input  nvl_pkg::time_t              now_i,
    input  nvl_pkg::tx_settings_t       tx_settings_i,
    input  nvl_pkg::training_settings_t training_settings_i,
    input  nvl_pkg::power_settings_t    power_settings_i,
    // The core:
    input  logic [3:0]                  send_request_i,
    input  logic [4*128-1:0]            send_headers_i,
    input  logic [4*37-1:0]             send_pages_i,
    output logic [3:0]                  send_grant_o,
    output logic                        send_pull_o,
    input  nvl_pkg::flit_t              send_body_i,
    input  logic                        send_stomp_i,
    output logic                        arrive_header_o,
    output logic                        arrive_body_o,
    output nvl_pkg::flit_t              arrive_flit_o,
    output logic [1:0]                  arrive_verdict_o,
    output nvl_pkg::page_t              arrive_page_o,
    input  logic                        free_i,
    input  logic [1:0]                  free_vc_i,
    input  nvl_pkg::length_t            free_flits_i,
    // The SerDes:
    output logic [127:0]                tx_pins_o,
    output nvl_pkg::framing_t           tx_framing_o,
    input  logic [127:0]                rx_pins_i,
    input  nvl_pkg::framing_t           rx_framing_i,
    input  logic                        rx_lock_lost_i,
    output logic [7:0]                  tx_lanes_o,
    output logic [1:0]                  rate_step_o,
    // Software:
    input  logic                        command_i,
    input  nvl_training_pkg::state_t    command_state_i,
    output nvl_training_pkg::state_t    state_o,
    input  logic [4:0]                  counter_address_i,
    output logic [63:0]                 counter_o
);
  localparam int WordW = 128 / Lanes;
  localparam int MarkerW = WordW > 64 ? WordW : 64;
  localparam int Latency = nvl_pkg::deskew_latency(Lanes, MaxSkew);
  localparam int FramingW = 30;

  function automatic logic brings_markers(input logic [4:0] message);
    brings_markers = message == nvl_training_pkg::Pattern || message == nvl_training_pkg::Retrain;
  endfunction

  // Sending.

  logic tx_slot, tx_sync, tx_valid, tx_header, marks;
  logic [7:0] locked_lanes;
  logic [3:0] marker_word, marker_word_q;
  logic [127:0] striped;
  nvl_pkg::length_t tx_length;
  nvl_pkg::flit_t tx_flit, scrambled;
  nvl_training_pkg::trigger_t tx_message;

  nvl_scrambler u_scrambler (.restart_i(tx_sync), .valid_i(tx_valid), .flit_i(tx_flit), .flit_o(scrambled), .*);

  nvl_striper #(.Lanes(Lanes)) u_striper (
      .restart_i(tx_sync),
      .used_i(tx_lanes_o[Lanes-1:0]),
      .slot_o(tx_slot),
      .flit_i(scrambled),
      .lanes_o(striped),
      .*
  );

  assign marker_word = brings_markers(tx_message) ? '0 : marker_word_q;
  assign marks = marker_word < 4'(MarkerW / WordW);
  always_ff @(posedge clk_i) marker_word_q <= rst_ni ? marker_word + 4'(marks) : '1;

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lanes
    localparam logic [MarkerW-1:0] Marker = MarkerW'({nvl_pkg::MarkerPattern, 3'(lane)}) << MarkerW - 64;
    assign tx_pins_o[lane*WordW+:WordW] = marks ? WordW'(Marker >> MarkerW - WordW - 32'(marker_word) * WordW)
                                                : striped[lane*WordW+:WordW];
  end

  assign tx_framing_o = {
    tx_sync ? nvl_training_pkg::Up : tx_message, locked_lanes, tx_lanes_o, rate_step_o, tx_valid, tx_header, tx_length
  };

  // Receiving. The framing waits for the lanes, and then for the last word of its flit.

  logic [Latency*FramingW-1:0] framings_q;
  logic [Lanes-1:0] found;
  logic [127:0] aligned;
  logic rx_sync, whole, rx_valid;
  nvl_pkg::framing_t rx, flit_framing, flit_framing_q;
  nvl_pkg::flit_t gathered, rx_flit;

  assign rx = framings_q[(Latency-1)*FramingW+:FramingW];
  assign rx_sync = rx.message == nvl_training_pkg::Up;
  assign flit_framing = rx.flit || rx_sync ? rx : flit_framing_q;
  assign rx_valid = whole && flit_framing.flit;

  always_ff @(posedge clk_i) begin
    framings_q <= rst_ni ? (Latency * FramingW)'({framings_q, rx_framing_i}) : '0;
    flit_framing_q <= rst_ni && !whole ? flit_framing : '0;
  end

  nvl_deskew #(.Lanes(Lanes), .MaxSkew(MaxSkew)) u_deskew (
      .train_i(brings_markers(rx_framing_i.message)),
      .pins_i(rx_pins_i),
      .found_o(found),
      .lanes_o(aligned),
      .*
  );

  nvl_unstriper #(.Lanes(Lanes)) u_unstriper (
      .restart_i(rx_sync),
      .used_i(rx.lanes[Lanes-1:0]),
      .lanes_i(aligned),
      .whole_o(whole),
      .flit_o(gathered),
      .*
  );

  nvl_scrambler u_descrambler (.restart_i(rx_sync), .valid_i(rx_valid), .flit_i(gathered), .flit_o(rx_flit), .*);

  nvl_pkg::time_t unused_due;
  nvl_training_pkg::trigger_t unused_cause;
  logic [11:0] unused_replay_flits;
  logic [8*13-1:0] unused_credits;
  logic unused_lock_request;

  nvl_link_layer #(.ReplayDepthFlits(ReplayDepthFlits)) u_link_layer (
      .due_o(unused_due),
      .tx_slot_i(tx_slot),
      .tx_mid_block_i(1'b0),
      .tx_sync_o(tx_sync),
      .tx_valid_o(tx_valid),
      .tx_header_o(tx_header),
      .tx_length_o(tx_length),
      .tx_flit_o(tx_flit),
      .tx_message_o(tx_message),
      .locked_lanes_o(locked_lanes),
      .rx_valid_i(rx_valid),
      .rx_header_i(flit_framing.header),
      .rx_length_i(flit_framing.length),
      .rx_flit_i(rx_flit),
      .rx_rejected_i(1'b0),
      .rx_credits_lost_i(1'b0),
      .rx_message_i(command_i ? nvl_training_pkg::None : rx.message),
      .rx_message_lanes_i(rx.locked_lanes),
      .rx_message_rate_step_i(rx.rate_step),
      .rx_lock_lost_i(rx_lock_lost_i && rx.message == nvl_training_pkg::None),
      .lock_request_o(unused_lock_request),
      .lock_done_i(1'b1),
      .lock_lanes_i(8'(found)),
      .cause_o(unused_cause),
      .replay_flits_o(unused_replay_flits),
      .credits_in_use_o(unused_credits),
      .*
  );
endmodule
