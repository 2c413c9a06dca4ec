// Weighted round robin: a requester keeps its turn for as many grants as its weight. Twin: VcScheduler.
`include "nvl_assert.svh"

module nvl_rr_arbiter #(
    parameter int N = 4,
    parameter int WeightW = 7
) (
    input  logic                 clk_i,
    input  logic                 rst_ni,
    input  logic [N*WeightW-1:0] weights_i,
    input  logic [N-1:0]         requests_i,
    output logic [N-1:0]         grant_o,
    output logic [$clog2(N)-1:0] index_o
);
  logic [$clog2(N)-1:0] current_q, successor;
  logic [WeightW-1:0] turns_left_q;
  logic keeps_turn;

  nvl_first_from #(.N(N)) u_successor (.requests_i, .from_i(current_q + 1'b1), .index_o(successor));

  assign keeps_turn = turns_left_q != '0 && requests_i[current_q];
  assign index_o = keeps_turn ? current_q : successor;
  assign grant_o = requests_i & N'(1) << index_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      current_q <= '0;
      turns_left_q <= '0;
    end else if (requests_i != '0) begin
      current_q <= index_o;
      turns_left_q <= (keeps_turn ? turns_left_q : weights_i[index_o*WeightW+:WeightW]) - 1'b1;
    end
  end

  `NVL_ASSERT(OneRequestIsGranted_A, requests_i != '0 |-> $onehot(grant_o))
endmodule
