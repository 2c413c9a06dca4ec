// A symbol of GF(2^10) times a constant.
module nvl_gf_scaler #(
    parameter logic [9:0] Factor = 10'd2
) (
    input  logic [9:0] symbol_i,
    output logic [9:0] product_o
);
  localparam logic [99:0] Matrix = nvl_fec_pkg::product_matrix(Factor);

  for (genvar n = 0; n < 10; n++) begin : gen_bits
    assign product_o[n] = ^(symbol_i & Matrix[n*10+:10]);
  end
endmodule
