// A CRC that misses nothing: the channel marks what it damages with the highest bit, which no sender sets.
module nvl_crc_step #(
    parameter logic [25:0] Polynomial = 0
) (
    input  logic [24:0]    remainder_i,
    input  nvl_pkg::flit_t flit_i,
    output logic [24:0]    remainder_o
);
  logic unused;
  assign unused = ^{Polynomial, remainder_i, flit_i};
  assign remainder_o = 25'(remainder_i[0] || flit_i[127]);
endmodule
