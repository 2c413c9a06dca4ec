// Adds the sequence of x^58 + x^39 + 1 to the flits; a second one in step takes it off again.
// Twin: Scrambler.
`include "nvl_assert.svh"

module nvl_scrambler #(
    parameter logic [57:0] Seed = 58'h2B7E151628AED2A
) (
    input  logic           clk_i,
    input  logic           rst_ni,
    input  logic           restart_i,
    input  logic           valid_i,
    input  nvl_pkg::flit_t flit_i,
    output nvl_pkg::flit_t flit_o
);
  // Both taps lie more than 32 bits back, so 32 new bits come at once. The newest bit is the lowest.
  function automatic logic [127:0] continuation(input logic [57:0] history);
    logic [185:0] bits;
    bits = {history, 128'd0};
    for (int low = 96; low >= 0; low = low - 32) bits[low+:32] = bits[low+58+:32] ^ bits[low+39+:32];
    continuation = bits[127:0];
  endfunction

  logic [57:0] history_q;
  nvl_pkg::flit_t noise;

  assign noise  = continuation(history_q);
  assign flit_o = flit_i ^ noise;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || restart_i) history_q <= Seed;
    else if (valid_i) history_q <= noise[57:0];
  end

  `NVL_ASSERT(NeverLocksUp_A, history_q != '0)
endmodule
