// Any requests, and any weights from 1 to 3, which may even change.
`include "proof.svh"

module round_robin_proof (
    input logic       clk_i,
    input logic [3:0] requests_i,
    input logic [7:0] weights_i,
    input logic [1:0] choice_i
);
  localparam logic [3:0] LongestWait = 3 * 3;  // the others' weights

  `RESET

  logic [7:0] weights;
  logic [3:0] grant, waited_q;
  logic [1:0] watched_q;

  for (genvar n = 0; n < 4; n++) begin : gen_weights
    assign weights[2*n+:2] = weights_i[2*n+:2] == '0 ? 2'd1 : weights_i[2*n+:2];
  end

  nvl_rr_arbiter #(.N(4), .WeightW(2)) u_arbiter (.clk_i, .rst_ni, .weights_i(weights), .requests_i, .grant_o(grant));

  always_ff @(posedge clk_i) begin
    if (!rst_ni) watched_q <= choice_i;
    waited_q <= rst_ni && requests_i[watched_q] && !grant[watched_q] ? waited_q + 1'b1 : '0;
  end

  `PROVE(OneRequestIsGranted, (grant & grant - 1'b1) == '0 && (grant & ~requests_i) == '0 && |grant == |requests_i)
  `PROVE(TheWaitIsBounded, waited_q <= LongestWait)

  `COVER(TheBoundIsMet, waited_q == LongestWait)
endmodule
