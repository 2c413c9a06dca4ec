// Gathers flits from aligned lanes; the inverse of nvl_striper. Twin: unstripe().
`include "nvl_assert.svh"

module nvl_unstriper #(
    parameter int Lanes = 4
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             restart_i,  // a flit starts in the next cycle, on used_i
    input  logic [Lanes-1:0] used_i,
    input  logic [127:0]     lanes_i,
    output logic             whole_o,    // these words complete flit_o
    output nvl_pkg::flit_t   flit_o
);
  localparam int WordW = 128 / Lanes;

  logic [Lanes-1:0] used_q;
  logic [3:0] width, words_taken_q;
  logic [127:0] by_position, fresh, gathered_q;

  assign width = nvl_pkg::count_lanes(8'(used_q));

  always_comb begin
    by_position = '0;
    for (int lane = Lanes - 1; lane >= 0; lane--) begin
      if (used_q[lane]) by_position = by_position << WordW | 128'(lanes_i[lane*WordW+:WordW]);
    end
  end

  always_comb begin
    fresh = '0;
    for (int w = 1; w <= Lanes; w = 2 * w) begin
      if (width == 4'(w)) begin
        for (int n = 0; n < w * WordW; n++) fresh[w*WordW-1-n] = by_position[(n%w+1)*WordW-1-n/w];
      end
    end
  end

  assign flit_o  = gathered_q << width * WordW | fresh;
  assign whole_o = words_taken_q + width == 4'(Lanes);

  always_ff @(posedge clk_i) begin
    gathered_q <= flit_o;
    words_taken_q <= whole_o ? 0 : words_taken_q + width;
    if (!rst_ni || restart_i) begin
      words_taken_q <= 0;
      used_q <= rst_ni ? used_i : '1;
    end
  end

  `NVL_ASSERT(WidthIsAPowerOfTwo_A, $onehot(width))
endmodule
