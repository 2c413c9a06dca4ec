// Judges each header together with the body before it: an intact stretch leaves no remainder.
// Twin: Crc::append.
`include "nvl_assert.svh"

module nvl_crc_checker #(
    parameter logic [25:0] Polynomial = nvl_pkg::CrcPolynomial
) (
    input  logic           clk_i,
    input  logic           rst_ni,
    input  logic           restart_i,  // forgets the body so far
    input  logic           valid_i,
    input  logic           header_i,
    input  nvl_pkg::flit_t flit_i,
    output logic           failed_o
);
  logic [24:0] remainder, remainder_q;

  nvl_crc_step #(.Polynomial(Polynomial)) u_step (.remainder_i(remainder_q), .flit_i, .remainder_o(remainder));

  assign failed_o = valid_i && header_i && remainder != '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || restart_i) remainder_q <= '0;
    else if (valid_i) remainder_q <= header_i ? '0 : remainder;
  end

  `NVL_ASSERT(AnErrorEndsAtItsHeader_A, failed_o |=> remainder_q == '0)
endmodule
