// Corrects one wrong bit in a word of generation 4's short code and detects two, a cycle later.
// Twin: the Fec `ecc89`.
`include "nvl_assert.svh"

module nvl_ecc_decoder (
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        valid_i,
    input  logic [71:0] word_i,
    output logic        valid_o,
    output logic [63:0] data_o,
    output logic        corrected_o,
    output logic        uncorrectable_o
);
  localparam logic [511:0] Columns = nvl_fec_pkg::ecc_columns(64);

  logic [7:0] checks, syndrome;
  logic [71:0] wrong;

  nvl_ecc_checks u_checks (.data_i(word_i[71:8]), .checks_o(checks));

  assign syndrome = checks ^ word_i[7:0];
  for (genvar n = 0; n < 64; n++) begin : gen_data_bits
    assign wrong[8+n] = syndrome == Columns[n*8+:8];
  end
  for (genvar n = 0; n < 8; n++) begin : gen_check_bits
    assign wrong[n] = syndrome == 8'd1 << n;
  end

  always_ff @(posedge clk_i) begin
    if (valid_i) data_o <= word_i[71:8] ^ wrong[71:8];
    valid_o <= valid_i;
    corrected_o <= valid_i && wrong != '0;
    uncorrectable_o <= valid_i && wrong == '0 && syndrome != '0;
    if (!rst_ni) {valid_o, corrected_o, uncorrectable_o} <= '0;
  end

  `NVL_ASSERT(ASyndromeNamesOneBit_A, valid_i |-> $onehot0(wrong))
endmodule
