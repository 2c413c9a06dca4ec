// Adds the check bits of generation 4's short code to one lane's words, a cycle later. Twin: the Fec `ecc89`.
module nvl_ecc_encoder (
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        valid_i,
    input  logic [63:0] data_i,
    output logic        valid_o,
    output logic [71:0] word_o
);
  logic [7:0] checks;

  nvl_ecc_checks u_checks (.data_i, .checks_o(checks));

  always_ff @(posedge clk_i) begin
    valid_o <= rst_ni && valid_i;
    if (valid_i) word_o <= {data_i, checks};
  end
endmodule
