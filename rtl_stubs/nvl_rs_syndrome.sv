// The syndromes of RS(544,514): a received word's values at the generator's roots, which are all zero for a
// codeword. A corrector would start from them. Twin: the Fec `rs544`.
module nvl_rs_syndrome #(
    parameter int Symbols = 4  // in a cycle; it divides 544
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  restart_i,  // the next symbols begin a codeword
    input  logic                  valid_i,
    input  logic [Symbols*10-1:0] symbols_i,  // the highest first
    // From the cycle after a word's last symbols until the next word's first have come:
    output logic                  whole_o,
    output logic                  damaged_o,
    input  logic [4:0]            root_i,
    output logic [9:0]            syndrome_o
);
  localparam int Roots = nvl_fec_pkg::RsParity;

  logic [Roots*10-1:0] syndromes_d, syndromes_q;
  logic [9:0] position_q;
  logic is_last;

  // Horner's rule.
  for (genvar root = 0; root < Roots; root++) begin : gen_roots
    localparam logic [9:0] Root = nvl_fec_pkg::alpha_to(root);
    for (genvar step = 0; step < Symbols; step++) begin : gen_steps
      logic [9:0] so_far, scaled, sum;

      if (step == 0) begin : gen_first
        assign so_far = position_q == '0 ? '0 : syndromes_q[root*10+:10];
      end else begin : gen_later
        assign so_far = gen_steps[step-1].sum;
      end
      nvl_gf_scaler #(.Factor(Root)) u_scale (.symbol_i(so_far), .product_o(scaled));
      assign sum = scaled ^ symbols_i[(Symbols-1-step)*10+:10];
    end
    assign syndromes_d[root*10+:10] = gen_steps[Symbols-1].sum;
  end

  assign is_last = 32'(position_q) + Symbols == nvl_fec_pkg::RsSymbols;
  assign damaged_o = whole_o && syndromes_q != '0;
  assign syndrome_o = syndromes_q[root_i*10+:10];

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      syndromes_q <= syndromes_d;
      position_q <= is_last ? '0 : position_q + 10'(Symbols);
      whole_o <= is_last;
    end
    if (!rst_ni || restart_i) {position_q, whole_o} <= '0;
  end
endmodule
