// The check bits of generation 4's (72,64) code.
module nvl_ecc_checks (
    input  logic [63:0] data_i,
    output logic [7:0]  checks_o
);
  localparam logic [511:0] Columns = nvl_fec_pkg::ecc_columns(64);

  always_comb begin
    checks_o = '0;
    for (int n = 0; n < 64; n++) checks_o = checks_o ^ {8{data_i[n]}} & Columns[n*8+:8];
  end
endmodule
