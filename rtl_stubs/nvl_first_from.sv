// The first request from from_i on, going round if there is none; 0 without requests.
// Twin: PortMask::first_from.
module nvl_first_from #(
    parameter int N = 4
) (
    input  logic [N-1:0]         requests_i,
    input  logic [$clog2(N)-1:0] from_i,
    output logic [$clog2(N)-1:0] index_o
);
  localparam int IndexW = $clog2(N);

  logic [N-1:0] later, candidates;

  assign later = requests_i & {N{1'b1}} << from_i;
  assign candidates = later != '0 ? later : requests_i;

  always_comb begin
    index_o = '0;
    for (int n = N - 1; n >= 0; n--) begin
      if (candidates[n]) index_o = IndexW'(n);
    end
  end
endmodule
