// Holds every packet until it is acknowledged, and resends from the oldest: go-back-N. Sequence numbers are
// implicit; both ends count packets. Within a cycle, sending or rewinding comes before the ACK.
// Twin: ReplayBuffer.
`include "nvl_assert.svh"

module nvl_replay_buffer #(
    parameter int DepthFlits = 512  // a power of two, up to 4096
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    output logic [11:0]        flits_o,          // held; 0 when empty
    // A packet goes out with add_i or resend_i at its header, and then body_i at each further flit.
    input  logic               add_i,
    input  nvl_pkg::length_t   add_flits_i,
    input  logic               resend_i,
    input  logic               in_body_i,        // flit_o is a further flit, and no header
    input  logic               body_i,
    input  nvl_pkg::time_t     gone_at_i,        // when its last flit will have left
    input  nvl_pkg::flit_t     flit_i,           // of a new packet
    output nvl_pkg::flit_t     flit_o,           // of a resent one
    input  logic               stomp_i,          // voids the newest packet of earlier cycles
    input  logic               void_all_i,       // voids all that is held
    output logic               stomped_o,        // the next to be resent is void
    input  logic               rewind_i,
    output logic               has_unsent_o,
    output nvl_pkg::sequence_t oldest_o,
    output nvl_pkg::sequence_t next_o,
    output nvl_pkg::time_t     waiting_since_o,  // Never if no ACK is awaited
    input  logic               ack_i,
    input  nvl_pkg::sequence_t ack_total_i,
    output logic               progress_o,
    output logic               drained_o,        // nothing is held after this cycle
    output logic               beyond_replay_o   // it covers packets that the replay has not reached
);
  localparam int IndexW = $clog2(DepthFlits);

  logic [127:0] flits[DepthFlits];
  // By sequence number; a packet may be a single flit.
  logic [IndexW:0] starts[DepthFlits];
  logic [63:0] gone_at[DepthFlits];
  logic stomped[DepthFlits];

  nvl_pkg::sequence_t oldest_q, next_q, end_q, next_d, end_d, covered;
  nvl_pkg::sequence_t voided_q;  // how many of the oldest packets
  logic [IndexW:0] tail_q;
  logic [IndexW-1:0] cursor_q, address, newest;
  logic writing_q;

  assign flits_o = oldest_q == end_q ? '0 : 12'((IndexW + 1)'(tail_q - starts[oldest_q[IndexW-1:0]]));
  assign has_unsent_o = next_q != end_q;
  assign oldest_o = oldest_q;
  assign next_o = next_q;
  assign waiting_since_o = next_q == oldest_q ? nvl_pkg::Never : gone_at[oldest_q[IndexW-1:0]];

  assign address = in_body_i ? cursor_q : has_unsent_o ? IndexW'(starts[next_q[IndexW-1:0]]) : tail_q[IndexW-1:0];
  assign flit_o = flits[address];
  assign stomped_o = stomped[next_q[IndexW-1:0]] || next_q - oldest_q < voided_q;
  assign newest = end_q[IndexW-1:0] - 1'b1;

  assign end_d = end_q + 12'(add_i);
  assign next_d = rewind_i ? oldest_q : next_q + 12'(add_i || resend_i);
  assign covered = ack_total_i - oldest_q;
  // An ACK for more than is held can only come from damage that escaped the CRC.
  assign progress_o = ack_i && covered != '0 && covered <= end_d - oldest_q;
  assign drained_o = (progress_o ? ack_total_i : oldest_q) == end_d;
  assign beyond_replay_o = progress_o && covered > next_d - oldest_q;

  always_ff @(posedge clk_i) begin
    if (add_i || body_i && writing_q) flits[address] <= flit_i;
    if (add_i) starts[end_q[IndexW-1:0]] <= tail_q;
    if (add_i || resend_i) gone_at[next_q[IndexW-1:0]] <= gone_at_i;
    if (add_i) stomped[end_q[IndexW-1:0]] <= 1'b0;
    if (stomp_i) stomped[newest] <= 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (add_i || resend_i || body_i) cursor_q <= address + 1'b1;
    if (add_i || resend_i) writing_q <= add_i;
    if (add_i) tail_q <= tail_q + (IndexW + 1)'(add_flits_i);
    if (progress_o) oldest_q <= ack_total_i;
    if (progress_o) voided_q <= voided_q > covered ? voided_q - covered : '0;
    if (void_all_i) voided_q <= end_q - oldest_q;
    next_q <= beyond_replay_o ? ack_total_i : next_d;
    end_q  <= end_d;
    if (!rst_ni) {oldest_q, next_q, end_q, tail_q, voided_q, writing_q} <= '0;
  end

  `NVL_ASSERT(NeverOverflows_A, add_i |-> 32'(flits_o) + 32'(add_flits_i) <= DepthFlits)
  `NVL_ASSERT(NewPacketsWaitForTheReplay_A, add_i |-> !has_unsent_o)
  `NVL_ASSERT(ResendsOnlyWhatItHolds_A, resend_i |-> has_unsent_o)
  `NVL_ASSERT(SendsOneFlitAtATime_A, $onehot0({add_i, resend_i, body_i}))
  `NVL_ASSERT(VoidsOnlyWhileTheLinkIsDown_A, void_all_i |-> !add_i && !ack_i)
  `NVL_ASSERT(NextLiesWithinWhatIsHeld_A, next_q - oldest_q <= end_q - oldest_q)
endmodule
