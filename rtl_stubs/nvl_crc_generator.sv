// Fills in each header's CRC, which covers the body before it and the header itself. Twin: Crc::seal.
`include "nvl_assert.svh"

module nvl_crc_generator #(
    parameter logic [25:0] Polynomial = nvl_pkg::CrcPolynomial
) (
    input  logic           clk_i,
    input  logic           rst_ni,
    input  logic           restart_i,  // forgets the body so far
    input  logic           valid_i,
    input  logic           header_i,
    input  nvl_pkg::flit_t flit_i,
    output nvl_pkg::flit_t flit_o
);
  logic [24:0] remainder, remainder_q;

  nvl_crc_step #(.Polynomial(Polynomial)) u_step (.remainder_i(remainder_q), .flit_i, .remainder_o(remainder));

  assign flit_o = header_i ? {flit_i[127:25], remainder} : flit_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || restart_i) remainder_q <= '0;
    else if (valid_i) remainder_q <= header_i ? '0 : remainder;
  end

  `NVL_ASSERT(CrcFieldComesEmpty_A, valid_i && header_i |-> flit_i[24:0] == '0)
endmodule
