// The arithmetic of the two codes. coding/reed_solomon.cpp and coding/fec.cpp are the model's.
package nvl_fec_pkg;
  // A block uses only some of these.
  /* verilator lint_off UNUSEDPARAM */

  // RS(544,514) over GF(2^10) with x^10 + x^3 + 1. The generator's roots are alpha^0 to alpha^29.
  localparam int RsSymbols = 544;
  localparam int RsParity = 30;

  /* verilator lint_on UNUSEDPARAM */

  function automatic logic [9:0] times_alpha(input logic [9:0] symbol);
    times_alpha = {symbol[8:3], symbol[2] ^ symbol[9], symbol[1:0], symbol[9]};
  endfunction

  function automatic logic [9:0] alpha_to(input integer power);
    alpha_to = 10'd1;
    for (int n = 0; n < power; n++) alpha_to = times_alpha(alpha_to);
  endfunction

  // The product with a constant is linear. Row n of this matrix picks the bits that add up to its bit n.
  function automatic logic [99:0] product_matrix(input logic [9:0] factor);
    logic [9:0] column;
    column = factor;
    for (int in = 0; in < 10; in++) begin
      for (int out = 0; out < 10; out++) product_matrix[out*10+in] = column[out];
      column = times_alpha(column);
    end
  endfunction

  // Its coefficients of x^0 to x^29; that of x^30 is 1.
  function automatic logic [299:0] rs_generator(input integer roots);
    logic [309:0] so_far, product;
    logic [9:0] term;
    product = 310'd1;
    for (int root = 0; root < roots; root++) begin
      so_far = product;
      product = so_far << 10;
      for (int n = 0; n <= root; n++) begin
        term = so_far[n*10+:10];
        for (int k = 0; k < root; k++) term = times_alpha(term);
        product[n*10+:10] = product[n*10+:10] ^ term;
      end
    end
    rs_generator = product[299:0];
  endfunction

  // Generation 4's (72,64) code. Data bit n has the n-th byte with three ones as its column, and after those
  // the bytes with five.
  function automatic logic [511:0] ecc_columns(input integer data_bits);
    integer next, ones;
    next = 0;
    ecc_columns = '0;
    for (int weight = 3; weight <= 5; weight = weight + 2) begin
      for (int column = 0; column < 256; column++) begin
        ones = 0;
        for (int n = 0; n < 8; n++) ones = ones + (column >> n & 1);
        if (ones == weight && next < data_bits) begin
          ecc_columns[next*8+:8] = column[7:0];
          next = next + 1;
        end
      end
    end
  endfunction
endpackage
