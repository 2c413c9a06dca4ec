// Counters that stick at the highest value that their registers hold, or wrap. Twin: software_view().
`include "nvl_assert.svh"

module nvl_counter_bank #(
    parameter int N = 4,
    parameter logic [N*8-1:0] Widths = {8'd20, 8'd16, 8'd10, 8'd8},  // 1 to 64 bits each
    parameter logic [N-1:0] Wraps = 4'b1000
) (
    input  logic                 clk_i,
    input  logic                 rst_ni,
    input  logic [N*64-1:0]      increments_i,
    input  logic [N-1:0]         clear_i,       // what is counted in the same cycle is kept
    input  logic [$clog2(N)-1:0] address_i,
    output logic [63:0]          value_o
);
  logic [63:0] values[N];

  for (genvar n = 0; n < N; n++) begin : gen_counters
    localparam int Width = 32'(Widths[n*8+:8]);
    logic [Width-1:0] count_q;
    logic [63:0] kept, increment;
    logic sticks;

    assign kept = clear_i[n] ? '0 : 64'(count_q);
    assign increment = increments_i[n*64+:64];
    assign sticks = !Wraps[n] && increment > 64'({Width{1'b1}}) - kept;
    assign values[n] = 64'(count_q);

    always_ff @(posedge clk_i) begin
      if (!rst_ni) count_q <= '0;
      else count_q <= sticks ? '1 : Width'(kept + increment);
    end

    `NVL_ASSERT(OnlyAClearBringsItDown_A, !Wraps[n] && !clear_i[n] |=> count_q >= $past(count_q))
  end

  assign value_o = values[address_i];
endmodule
