// The sender's view of the far end's buffers. A packet takes one header credit, and one data credit for each
// data flit; the far end reports running totals of what it has freed. Twin: CreditGate.
`include "nvl_assert.svh"

module nvl_credit_gate #(
    parameter int Vcs = nvl_pkg::Vcs
) (
    input  logic                clk_i,
    input  logic                rst_ni,
    input  nvl_pkg::credits_t   headers_i,     // the size of each channel's buffer
    input  nvl_pkg::credits_t   data_flits_i,
    input  logic                shared_i,      // the channels pool their buffers
    // Each channel's next packet:
    input  logic [Vcs*5-1:0]    wanted_flits_i,
    output logic [Vcs-1:0]      admits_o,
    input  logic [Vcs-1:0]      take_i,
    // A header has two places for reports:
    input  logic [1:0]          report_i,
    input  logic [2*3-1:0]      pools_i,
    input  logic [2*13-1:0]     freed_i,
    output logic                relieved_o,    // they brought credits back
    input  logic                doubt_i,       // a header was lost, and with it perhaps any pool's last report
    output logic                in_doubt_o,
    output logic [2*Vcs*13-1:0] in_use_o
);
  localparam int Pools = 2 * Vcs;

  logic [Pools-1:0] fits, relieved, doubtful;
  logic [Pools*16-1:0] claims;

  for (genvar pool = 0; pool < Pools; pool++) begin : gen_pools
    localparam bit IsData = pool % 2 == 1;
    // In a shared buffer room for one packet is held back for every channel, so that none shuts another out.
    localparam logic [15:0] Reserved = IsData ? 16'(nvl_pkg::MaxDataFlits) : 16'd1;

    nvl_pkg::credits_t in_use_d, in_use_q, freed_d, freed_q, returned;
    logic doubtful_d, doubtful_q, relief;
    logic [15:0] size, needed, claimed;

    assign size = IsData ? 16'(data_flits_i) : 16'(headers_i);
    assign needed = 16'(in_use_q) + (IsData ? 16'(wanted_flits_i[pool/2*5+:5]) : 16'd1);
    assign claims[pool*16+:16] = 16'(in_use_q) > Reserved ? 16'(in_use_q) : Reserved;

    always_comb begin
      claimed = needed > Reserved ? needed : Reserved;
      for (int other = pool % 2; other < Pools; other = other + 2) begin
        claimed = claimed + (other == pool ? '0 : claims[other*16+:16]);
      end
    end
    assign fits[pool] = shared_i ? claimed <= 16'(Vcs) * size : needed <= size;

    always_comb begin
      in_use_d = take_i[pool/2] ? needed[12:0] : in_use_q;
      freed_d = freed_q;
      doubtful_d = doubtful_q;
      relief = 1'b0;
      for (int place = 0; place < 2; place++) begin
        returned = freed_i[place*13+:13] - freed_d;
        if (report_i[place] && pools_i[place*3+:3] == pool) begin
          doubtful_d = 1'b0;
          // More than is out can only come from damage that escaped the CRC.
          if (returned <= in_use_d) begin
            freed_d  = freed_i[place*13+:13];
            in_use_d = in_use_d - returned;
            relief   = relief || returned != '0;
          end
        end
      end
    end

    always_ff @(posedge clk_i) begin
      if (!rst_ni) {in_use_q, freed_q, doubtful_q} <= '0;
      else {in_use_q, freed_q, doubtful_q} <= {in_use_d, freed_d, doubtful_d || doubt_i};
    end

    assign relieved[pool] = relief;
    assign doubtful[pool] = doubtful_q;
    assign in_use_o[pool*13+:13] = in_use_q;

    `NVL_ASSERT(NeverOverdrawn_A, 16'(in_use_q) <= (shared_i ? 16'(Vcs) * size : size))
  end

  for (genvar vc = 0; vc < Vcs; vc++) begin : gen_vcs
    assign admits_o[vc] = &fits[2*vc+:2];
  end
  assign relieved_o = relieved != '0;
  assign in_doubt_o = doubtful != '0;

  `NVL_ASSERT(TakesOneAdmittedPacket_A, $onehot0(take_i) && (take_i & ~admits_o) == '0)
endmodule
