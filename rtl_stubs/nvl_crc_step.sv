// Polynomial division by one flit: the remainder once flit_i is appended to bits that left remainder_i.
// Twin: Crc::append.
module nvl_crc_step #(
    parameter logic [25:0] Polynomial = nvl_pkg::CrcPolynomial  // with its top term
) (
    input  logic [24:0]    remainder_i,
    input  nvl_pkg::flit_t flit_i,
    output logic [24:0]    remainder_o
);
  localparam int Degree = $clog2(Polynomial) - 1;
  localparam int DividendW = 25 + 128;

  // Bit n is set if the remainder of x^n has a term x^`term`.
  function automatic logic [DividendW-1:0] taps(input logic [4:0] term);
    logic [25:0] power;
    power = 1;
    for (int n = 0; n < DividendW; n++) begin
      taps[n] = power[term];
      power   = power << 1 ^ {26{power[Degree-1]}} & Polynomial;
    end
  endfunction

  for (genvar term = 0; term < 25; term++) begin : gen_terms
    localparam logic [DividendW-1:0] Taps = taps(term);
    assign remainder_o[term] = ^({remainder_i, flit_i} & Taps);
  end
endmodule
