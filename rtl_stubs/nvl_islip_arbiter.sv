// Matches a crossbar's inputs with its outputs in one cycle. In each iteration every open output grants one
// request, and every input accepts one grant. Twins: the arbiters `islip` and `round_robin`.
`include "nvl_assert.svh"

module nvl_islip_arbiter #(
    parameter int Ports = 5,
    parameter int Iterations = 2,
    // iSLIP moves a pointer only past a grant that was accepted in the first iteration. Without Slip this is
    // plain round-robin matching, whose pointers move past every choice.
    parameter bit Slip = 1
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic [Ports*Ports-1:0] requests_i,  // bit output * Ports + input
    output logic [Ports*Ports-1:0] matches_o    // likewise
);
  localparam int IndexW = $clog2(Ports);

  logic [Ports*IndexW-1:0] next_input_q, next_output_q;  // by output, and by input

  for (genvar round = 0; round < Iterations; round++) begin : gen_rounds
    localparam bit AcceptMoves = !Slip || round == 0;
    logic [Ports*Ports-1:0] open_before, open_after, matched_before, matched_after, grants, accepts;
    logic [Ports*IndexW-1:0] input_before, input_after, output_before, output_after;
    logic [Ports-1:0] taken_inputs;

    if (round == 0) begin : gen_first
      assign {open_before, matched_before} = {requests_i, {Ports * Ports{1'b0}}};
      assign {input_before, output_before} = {next_input_q, next_output_q};
    end else begin : gen_later
      assign {open_before, matched_before} = {gen_rounds[round-1].open_after, gen_rounds[round-1].matched_after};
      assign {input_before, output_before} = {gen_rounds[round-1].input_after, gen_rounds[round-1].output_after};
    end
    assign matched_after = matched_before | accepts;

    for (genvar out = 0; out < Ports; out++) begin : gen_outputs
      logic [Ports-1:0] asking;
      logic [IndexW-1:0] pointer, choice;
      logic accepted, moves;

      assign asking  = open_before[out*Ports+:Ports];
      assign pointer = input_before[out*IndexW+:IndexW];
      nvl_first_from #(.N(Ports)) u_grant (.requests_i(asking), .from_i(pointer), .index_o(choice));
      assign grants[out*Ports+:Ports] = asking & Ports'(1) << choice;

      assign accepted = accepts[out*Ports+:Ports] != '0;
      assign moves = Slip ? AcceptMoves && accepted : asking != '0;
      assign input_after[out*IndexW+:IndexW] = moves ? choice + 1'b1 : pointer;
      assign open_after[out*Ports+:Ports] = accepted ? '0 : asking & ~taken_inputs;
    end

    for (genvar in = 0; in < Ports; in++) begin : gen_inputs
      logic [Ports-1:0] offers;
      logic [IndexW-1:0] pointer, choice;

      for (genvar out = 0; out < Ports; out++) begin : gen_column
        assign offers[out] = grants[out*Ports+in];
        assign accepts[out*Ports+in] = offers[out] && choice == out;
      end
      assign pointer = output_before[in*IndexW+:IndexW];
      nvl_first_from #(.N(Ports)) u_accept (.requests_i(offers), .from_i(pointer), .index_o(choice));
      assign taken_inputs[in] = offers != '0;
      assign output_after[in*IndexW+:IndexW] = AcceptMoves && taken_inputs[in] ? choice + 1'b1 : pointer;
    end
  end

  logic unused_leftovers;
  assign unused_leftovers = ^gen_rounds[Iterations-1].open_after;
  assign matches_o = gen_rounds[Iterations-1].matched_after;

  // A pointer past the last port goes round like one at the first.
  always_ff @(posedge clk_i) begin
    next_input_q  <= rst_ni ? gen_rounds[Iterations-1].input_after : '0;
    next_output_q <= rst_ni ? gen_rounds[Iterations-1].output_after : '0;
  end

  `NVL_ASSERT(OnlyRequestsAreMatched_A, (matches_o & ~requests_i) == '0)
  `NVL_ASSERT(SomeRequestIsMatched_A, requests_i != '0 |-> matches_o != '0)
  for (genvar port = 0; port < Ports; port++) begin : gen_promises
    `NVL_ASSERT(AnOutputHasOneInput_A, $onehot0(matches_o[port*Ports+:Ports]))
    `NVL_ASSERT(AnInputHasOneOutput_A, $onehot0(matches_o & {Ports{Ports'(1) << port}}))
  end
endmodule
