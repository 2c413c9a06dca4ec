// The RS(544,514) encoder. Symbols pass through, the highest first, and the last 30 of each codeword are
// replaced by its parity. Twin: the Fec `rs544`.
`include "nvl_assert.svh"

module nvl_rs_encoder #(
    parameter int Symbols = 4  // in a cycle; it divides 544
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  restart_i,  // the next symbols begin a codeword
    input  logic                  valid_i,
    input  logic [Symbols*10-1:0] symbols_i,
    output logic [Symbols*10-1:0] symbols_o
);
  localparam int Parity = nvl_fec_pkg::RsParity;
  localparam logic [299:0] Generator = nvl_fec_pkg::rs_generator(Parity);

  logic [Parity*10-1:0] remainder_q;
  logic [9:0] position_q;
  logic is_last;

  for (genvar step = 0; step < Symbols; step++) begin : gen_steps
    localparam int Low = (Symbols - 1 - step) * 10;
    logic [Parity*10-1:0] remainder, multiple, divided;
    logic [9:0] top, symbol;

    if (step == 0) begin : gen_first
      assign remainder = remainder_q;
    end else begin : gen_later
      assign remainder = gen_steps[step-1].divided;
    end
    assign top = remainder[(Parity-1)*10+:10];
    // A parity symbol cancels itself, so the same step shifts the remainder out.
    assign symbol = 32'(position_q) + step < nvl_fec_pkg::RsSymbols - Parity ? symbols_i[Low+:10] : top;
    assign symbols_o[Low+:10] = symbol;
    for (genvar n = 0; n < Parity; n++) begin : gen_terms
      nvl_gf_scaler #(.Factor(Generator[n*10+:10])) u_term (
          .symbol_i (symbol ^ top),
          .product_o(multiple[n*10+:10])
      );
    end
    assign divided = remainder << 10 ^ multiple;
  end

  assign is_last = 32'(position_q) + Symbols == nvl_fec_pkg::RsSymbols;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      remainder_q <= gen_steps[Symbols-1].divided;
      position_q  <= is_last ? '0 : position_q + 10'(Symbols);
    end
    if (!rst_ni || restart_i) {remainder_q, position_q} <= '0;
  end

  `NVL_ASSERT(ACodewordLeavesNoRemainder_A, position_q == '0 |-> remainder_q == '0)
endmodule
