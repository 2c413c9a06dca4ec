// Any requests of a crossbar's inputs.
`include "proof.svh"

module matching_proof #(
    parameter int Ports = 5,
    parameter bit Slip = 1
) (
    input logic                   clk_i,
    input logic [Ports*Ports-1:0] requests_i
);
  `RESET

  logic [Ports*Ports-1:0] matched;
  logic [Ports-1:0] shared_outputs, shared_inputs, busy_outputs;

  nvl_islip_arbiter #(.Ports(Ports), .Slip(Slip)) u_arbiter (.clk_i, .rst_ni, .requests_i, .matches_o(matched));

  for (genvar port = 0; port < Ports; port++) begin : gen_ports
    logic [Ports-1:0] row, column;

    assign row = matched[port*Ports+:Ports];
    for (genvar out = 0; out < Ports; out++) begin : gen_column
      assign column[out] = matched[out*Ports+port];
    end
    assign shared_outputs[port] = (row & row - 1'b1) != '0;
    assign shared_inputs[port] = (column & column - 1'b1) != '0;
    assign busy_outputs[port] = row != '0;
  end

  `PROVE(OnlyRequestsAreMatched, (matched & ~requests_i) == '0 && |matched == |requests_i)
  `PROVE(NoPortIsMatchedTwice, shared_outputs == '0 && shared_inputs == '0)

  `COVER(EveryPortIsMatched, &busy_outputs)
endmodule
