// Two ends of a link. End 0 sends numbered packets of one or two flits, and end 1 takes them into a buffer. Any
// flit may be damaged in either direction, any credit report may be lost, and the link may go down at any time.
`include "proof.svh"

module link_proof #(
    parameter int Latency = 1,  // in flits, each way
    parameter bit HasData = 1,
    parameter logic [11:0] ReplayFlits = 3
) (
    input logic         clk_i,
    input logic         up_i,
    input logic         now_i,
    input logic [1:0]   slot_i,
    input logic [1:0]   damages_i,
    input logic [255:0] garbage_i,
    input logic         loses_credits_i,
    input logic         nacks_i,
    input logic         offers_i,
    input logic         has_data_i,
    input logic         frees_i,
    input logic         frees_data_i
);
  localparam logic [12:0] HeaderCredits = 3, DataCredits = 2;
  localparam int SlotW = 1 + 1 + 1 + 5 + 128;

  `RESET

  nvl_pkg::tx_settings_t settings;
  nvl_pkg::packet_header_t offer, arrived;
  logic [2:0] sent_q, delivered_q, freed_q;  // twice as far as a sequence number counts
  logic [2:0] headers_held_q, data_held_q;
  logic frees, frees_data;

  always_comb begin
    settings = '0;
    settings.ack_delay = 1;
    settings.replay_depth_flits = ReplayFlits;
    settings.header_credits = HeaderCredits;
    settings.data_credits = DataCredits;
    settings.request_weight = 1;
    offer = '0;
    offer.opcode = 2;  // an atomic, which may have a single flit of data
    offer.length = 5'(HasData && has_data_i);
    offer.route = 37'(sent_q);
  end

  logic [2*SlotW-1:0] leaving, arriving;

  for (genvar side = 0; side < 2; side++) begin : gen_ends
    logic tx_sync, tx_valid, tx_header, rx_sync, rx_valid, rx_header, heard, missed, first_miss, accepted;
    logic arrive_header, arrive_body, replay, replay_marker;
    logic [1:0] verdict;
    logic [3:0] grant;
    logic [11:0] replay_flits;
    logic [8*13-1:0] in_use;
    logic [Latency*SlotW-1:0] wire_q;
    nvl_pkg::length_t tx_length, rx_length;
    nvl_pkg::flit_t tx_flit, intact_flit, rx_flit, arrive_flit;
    nvl_pkg::sequence_t accepted_total;

    nvl_transmitter #(.ReplayDepthFlits(ReplayFlits > 2 ? 4 : 2)) u_transmitter (
        .clk_i, .rst_ni, .up_i, .settings_i(settings), .now_i(64'(now_i)), .format_i(10'd0), .void_all_i(1'b0),
        .send_request_i(4'(side == 0 && offers_i)), .send_headers_i(512'(offer)), .send_pages_i(148'd0),
        .send_grant_o(grant), .send_body_i(128'(3'(sent_q - 1'b1))), .send_stomp_i(1'b0),
        .free_i(side == 1 && frees), .free_vc_i(2'd0), .free_flits_i(5'(frees_data)),
        .heard_i(heard), .heard_header_i(rx_flit), .credits_lost_i(loses_credits_i), .missed_i(missed),
        .nack_i(first_miss && nacks_i), .accepted_i(accepted), .accepted_total_i(accepted_total),
        .tx_slot_i(rst_ni && slot_i[side]), .tx_mid_block_i(1'b0), .tx_sync_o(tx_sync), .tx_valid_o(tx_valid),
        .tx_header_o(tx_header), .tx_length_o(tx_length), .tx_flit_o(tx_flit),
        .replay_flits_o(replay_flits), .credits_in_use_o(in_use), .replay_o(replay)
    );

    assign leaving[side*SlotW+:SlotW] = {tx_sync, tx_valid, tx_header, tx_valid ? {tx_length, tx_flit} : 133'd0};
    always_ff @(posedge clk_i) wire_q <= (Latency * SlotW)'({wire_q, leaving[side*SlotW+:SlotW]});
    assign arriving[(1-side)*SlotW+:SlotW] = wire_q[(Latency-1)*SlotW+:SlotW];
    assign {rx_sync, rx_valid, rx_header, rx_length, intact_flit} = arriving[side*SlotW+:SlotW];
    assign rx_flit = damages_i[side] ? {1'b1, garbage_i[side*128+:127]} : intact_flit;

    nvl_receiver u_receiver (
        .clk_i, .rst_ni, .up_i, .rx_sync_i(rx_sync), .rx_valid_i(rx_valid), .rx_header_i(rx_header),
        .rx_length_i(rx_length), .rx_flit_i(rx_flit), .rx_rejected_i(1'b0),
        .arrive_header_o(arrive_header), .arrive_body_o(arrive_body), .arrive_flit_o(arrive_flit),
        .arrive_verdict_o(verdict), .heard_o(heard), .missed_o(missed), .first_miss_o(first_miss),
        .accepted_o(accepted), .accepted_total_o(accepted_total), .replay_marker_o(replay_marker)
    );
  end

  // The core of end 1.

  logic delivers, is_next_q, has_data_q, has_its_data_q;

  assign arrived = gen_ends[1].arrive_flit;
  assign delivers = gen_ends[1].verdict == nvl_pkg::Accepted;
  assign frees = frees_i && headers_held_q != '0;
  assign frees_data = frees && data_held_q != '0 && (frees_data_i || data_held_q == headers_held_q);

  always_ff @(posedge clk_i) begin
    if (gen_ends[1].arrive_body) has_its_data_q <= gen_ends[1].arrive_flit == 128'(delivered_q);
    if (gen_ends[1].arrive_header) begin
      is_next_q <= arrived.route == 37'(3'(delivered_q + 3'(delivers)));
      has_data_q <= arrived.length != '0;
      has_its_data_q <= 1'b0;
    end
    sent_q <= sent_q + 3'(gen_ends[0].grant[0]);
    delivered_q <= delivered_q + 3'(delivers);
    freed_q <= freed_q + 3'(frees);
    headers_held_q <= headers_held_q + 3'(delivers) - 3'(frees);
    data_held_q <= data_held_q + 3'(delivers && has_data_q) - 3'(frees_data);
  end

  // The header credits that end 0 has been told of.

  nvl_pkg::control_header_t report;
  nvl_pkg::credits_t told_q, out;
  logic is_told;

  assign report = gen_ends[0].rx_flit;
  assign is_told = gen_ends[0].heard && !loses_credits_i;
  assign out = `NVL_CREDIT_BITS'(sent_q) - told_q;
  always_ff @(posedge clk_i) begin
    if (is_told && report.pool == '0) told_q <= report.freed;
    if (is_told && report.second_pool == '0) told_q <= report.second_freed;
  end

  `PROVE(OnceAndInOrder, !delivers || is_next_q && delivered_q != sent_q)
  `PROVE(DataAreIntact, !delivers || !has_data_q || has_its_data_q)
  `PROVE(NothingIsForgotten, gen_ends[0].replay_flits != '0 || delivered_q == sent_q)
  `PROVE(CreditsAreConserved, gen_ends[0].in_use[12:0] == 13'(out) && 3'(sent_q - freed_q) <= 3'(out))
  `PROVE(ReceiveBufferHoldsAll, 13'(headers_held_q) <= HeaderCredits && 13'(data_held_q) <= DataCredits)
  `PROVE(ReplayBufferHoldsAll, gen_ends[0].replay_flits <= ReplayFlits)

  logic has_rejected_q;
  always_ff @(posedge clk_i) has_rejected_q <= !delivers && (has_rejected_q || gen_ends[1].verdict == nvl_pkg::Rejected);

  `COVER(AReplayDelivers, delivers && has_rejected_q)
  `COVER(ASequenceWraps, delivers && delivered_q == 4)
  `COVER(AReplayAcrossAWrap, delivers && has_rejected_q && delivered_q == 3 && sent_q == 5)
  `COVER(TheBufferFills, 13'(headers_held_q) == HeaderCredits)
endmodule
