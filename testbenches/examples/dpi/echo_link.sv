// Somebody's own design, with pins of its own: the end of a link that sends back each write of 32 bytes that it
// gets. It is built from the installed stubs.
module echo_link (
    input  logic         clock,
    input  logic         reset,
    input  logic         trained,
    input  logic         has_bug,  // it also frees the buffer of a packet that it has rejected
    input  logic [135:0] line_in,  // sync, valid, header, length and flit
    output logic [135:0] line_out
);
  localparam int Entries = 16;

  logic clk_i, rst_ni, up_i;
  logic [63:0] now_ps;
  nvl_pkg::tx_settings_t settings;

  assign {clk_i, rst_ni, up_i} = {clock, !reset, trained};
  assign settings = '{flit_time: 640, replay_timeout: 60_000, ack_delay: 5000, replay_depth_flits: 128, replay_limit: 1000,
                      header_credits: 12, data_credits: 32, request_weight: 1, response_weight: 1, default: 0};

  // A queue of whole packets, each a header and two flits.
  logic [127:0] queue[Entries][3];
  logic [3:0] head, tail, next_tail, leaving, grant;
  logic [1:0] flit_in, flit_out, verdict;
  logic [127:0] arriving;
  logic is_header, is_body, pulls, heard, missed, accepted, frees;
  nvl_pkg::sequence_t accepted_total;

  assign next_tail = tail + 4'(verdict == nvl_pkg::Accepted);
  assign frees = grant[0] || has_bug && verdict == nvl_pkg::Rejected;

  always_ff @(posedge clock) begin
    now_ps <= now_ps + settings.flit_time;
    tail <= next_tail;
    if (is_header) queue[next_tail][0] <= arriving;
    if (is_body) queue[tail][flit_in] <= arriving;
    flit_in <= is_header ? 2'd1 : flit_in + 2'(is_body);
    flit_out <= grant[0] ? 2'd1 : flit_out + 2'(pulls);
    if (grant[0]) {leaving, head} <= {head, head + 4'd1};
    if (reset) {now_ps, head, tail} <= '0;
  end

  /* verilator lint_off PINMISSING */
  nvl_receiver u_receiver (
      .clk_i, .rst_ni, .up_i, .rx_sync_i(line_in[135]), .rx_valid_i(line_in[134]), .rx_header_i(line_in[133]),
      .rx_length_i(line_in[132:128]), .rx_flit_i(line_in[127:0]), .rx_rejected_i(1'b0),
      .arrive_header_o(is_header), .arrive_body_o(is_body), .arrive_flit_o(arriving), .arrive_verdict_o(verdict),
      .heard_o(heard), .missed_o(missed), .accepted_o(accepted), .accepted_total_o(accepted_total)
  );

  nvl_transmitter u_transmitter (
      .clk_i, .rst_ni, .up_i, .settings_i(settings), .now_i(now_ps), .format_i('0), .void_all_i(1'b0),
      .send_request_i(4'(head != tail)), .send_headers_i(512'(queue[head][0])), .send_pages_i('0),
      .send_grant_o(grant), .send_pull_o(pulls), .send_body_i(queue[leaving][flit_out]), .send_stomp_i(1'b0),
      .free_i(frees), .free_vc_i(2'd0), .free_flits_i(5'd2),
      .heard_i(heard), .heard_header_i(line_in[127:0]), .credits_lost_i(1'b0), .missed_i(missed), .nack_i(1'b0),
      .accepted_i(accepted), .accepted_total_i(accepted_total), .tx_slot_i(1'b1), .tx_mid_block_i(1'b0),
      .tx_sync_o(line_out[135]), .tx_valid_o(line_out[134]), .tx_header_o(line_out[133]),
      .tx_length_o(line_out[132:128]), .tx_flit_o(line_out[127:0])
  );
  /* verilator lint_on PINMISSING */

  logic unused;
  assign unused = ^grant;
endmodule
