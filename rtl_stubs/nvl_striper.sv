// Deals a flit out to the lanes in use, bit by bit. All lanes together take a flit in a cycle, and half of
// them take two cycles. A lane's word is sent from its highest bit down. Twin: stripe().
`include "nvl_assert.svh"

module nvl_striper #(
    parameter int Lanes = 4  // 1, 2, 4 or 8
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             restart_i,  // a flit starts in the next cycle, on used_i
    input  logic [Lanes-1:0] used_i,
    output logic             slot_o,     // flit_i is taken
    input  nvl_pkg::flit_t   flit_i,
    output logic [127:0]     lanes_o
);
  localparam int WordW = 128 / Lanes;

  logic [Lanes-1:0] used_q;
  logic [3:0] width, words_sent_q;
  logic [127:0] bits, rest_q, by_position;

  assign width  = nvl_pkg::count_lanes(8'(used_q));
  assign slot_o = words_sent_q == 0;
  assign bits   = slot_o ? flit_i : rest_q;

  always_comb begin
    by_position = '0;
    for (int w = 1; w <= Lanes; w = 2 * w) begin
      if (width == 4'(w)) begin
        for (int n = 0; n < w * WordW; n++) by_position[(n%w+1)*WordW-1-n/w] = bits[127-n];
      end
    end
  end

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lanes
    logic [3:0] position;
    assign position = nvl_pkg::count_lanes(8'(used_q) & 8'((1 << lane) - 1));
    assign lanes_o[lane*WordW+:WordW] = used_q[lane] ? by_position[position*WordW+:WordW] : '0;
  end

  always_ff @(posedge clk_i) begin
    rest_q <= bits << width * WordW;
    words_sent_q <= (words_sent_q + width) % 4'(Lanes);
    if (!rst_ni || restart_i) begin
      words_sent_q <= 0;
      used_q <= rst_ni ? used_i : '1;
    end
  end

  `NVL_ASSERT(WidthIsAPowerOfTwo_A, $onehot(width))
endmodule
