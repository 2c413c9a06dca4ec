// Learns from the training markers at which pin each lane arrives, with which polarity and how late, and
// undoes all that. Every lane leaves Latency cycles after one without skew came in. Twin: Aligner.
`include "nvl_assert.svh"

module nvl_deskew #(
    parameter int Lanes = 4,
    parameter int MaxSkew = 64  // in bit times
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             train_i,  // a marker without skew would start in this word
    input  logic [127:0]     pins_i,
    output logic [Lanes-1:0] found_o,  // the lanes whose last marker was found
    output logic [127:0]     lanes_o
);
  localparam int WordW = 128 / Lanes;
  localparam int Latency = nvl_pkg::deskew_latency(Lanes, MaxSkew);
  localparam int HistoryW = Latency * WordW;

  // {found, inverted, the lane's number, skew} of the earliest marker in a pin's history.
  function automatic logic [12:0] search(input logic [HistoryW-1:0] history);
    logic [63:0] seen;
    search = '0;
    for (int skew = MaxSkew; skew >= 0; skew--) begin
      seen = history[HistoryW-1-skew-:64];
      if (seen[63:3] == nvl_pkg::MarkerPattern) search = {2'b10, seen[2:0], 8'(skew)};
      if (~seen[63:3] == nvl_pkg::MarkerPattern) search = {2'b11, ~seen[2:0], 8'(skew)};
    end
  endfunction

  logic [Latency-1:0] training_q;  // one bit travels along with the marker's first word
  logic window_is_full;
  logic [Lanes*13-1:0] sightings;
  logic [Lanes*HistoryW-1:0] histories_q;  // a pin's oldest bit is its highest

  assign window_is_full = training_q[Latency-1];

  always_ff @(posedge clk_i) begin
    training_q <= rst_ni ? Latency'({training_q, train_i}) : '0;
    for (int pin = 0; pin < Lanes; pin++) begin
      histories_q[pin*HistoryW+:HistoryW] <= HistoryW'({histories_q[pin*HistoryW+:HistoryW],
                                                        pins_i[pin*WordW+:WordW]});
    end
  end

  always_comb begin
    sightings = '0;
    for (int pin = 0; pin < Lanes; pin++) begin
      if (window_is_full) sightings[pin*13+:13] = search(histories_q[pin*HistoryW+:HistoryW]);
    end
  end

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lanes
    logic found_q, inverted_q;
    logic [2:0] pin_q;
    logic [7:0] skew_q;
    logic [HistoryW-1:0] history;

    always_ff @(posedge clk_i) begin
      if (window_is_full) found_q <= 1'b0;
      for (int pin = 0; pin < Lanes; pin++) begin
        if (sightings[pin*13+12] && sightings[pin*13+8+:3] == lane) begin
          {found_q, inverted_q, pin_q, skew_q} <= {1'b1, sightings[pin*13+11], 3'(pin), sightings[pin*13+:8]};
        end
      end
      if (!rst_ni) {found_q, inverted_q, pin_q, skew_q} <= '0;
    end

    always_comb begin
      history = '0;
      for (int pin = 0; pin < Lanes; pin++) begin
        if (pin_q == 3'(pin)) history = histories_q[pin*HistoryW+:HistoryW];
      end
    end
    assign found_o[lane] = found_q;
    assign lanes_o[lane*WordW+:WordW] = WordW'(history << skew_q >> HistoryW - WordW) ^ {WordW{inverted_q}};

    `NVL_ASSERT(SkewIsWithinReach_A, 32'(skew_q) <= MaxSkew)
  end
endmodule
