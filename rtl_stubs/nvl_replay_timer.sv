// The sender's two timeouts. A packet without an ACK starts a replay. A sender that is out of credits and has
// lost a header polls for the totals. Either counts its attempts that got no answer. Part of nvl_transmitter.
`include "nvl_assert.svh"

module nvl_replay_timer (
    input  logic           clk_i,
    input  logic           rst_ni,
    input  logic           up_i,
    input  nvl_pkg::time_t now_i,
    input  nvl_pkg::time_t timeout_i,
    input  logic [9:0]     limit_i,
    output nvl_pkg::time_t due_o,
    input  logic           check_i,          // a frame may start, so a timeout may take effect
    input  nvl_pkg::time_t waiting_since_i,  // for an ACK
    input  logic           holds_packets_i,
    output logic           replay_o,
    input  logic           arm_poll_i,
    input  logic           starved_i,        // still out of credits, and in doubt
    output logic           poll_o,
    input  logic           heard_totals_i,
    input  logic           progress_i,
    input  logic           retry_i,          // a NACK has begun a replay, which is an attempt too
    output logic           gives_up_o,       // an attempt is over the limit, this cycle's included
    output logic           stuck_o           // the same, a cycle later
);
  nvl_pkg::time_t replay_due, poll_due_q;
  logic [10:0] replays, replays_q, polls, polls_q;
  logic poll_expires, poll_is_armed;

  assign replay_due = waiting_since_i == nvl_pkg::Never ? nvl_pkg::Never : waiting_since_i + timeout_i;
  assign due_o = nvl_pkg::earlier(replay_due, poll_due_q);
  assign replay_o = check_i && now_i >= replay_due;

  assign poll_expires = check_i && now_i >= poll_due_q;
  assign poll_is_armed = poll_due_q != nvl_pkg::Never && !poll_expires;
  // While packets await their ACK, either that or their replay brings the totals.
  assign poll_o = poll_expires && starved_i && !holds_packets_i;

  assign replays = replays_q + 11'(replay_o);
  assign polls = polls_q + 11'(poll_o);
  assign gives_up_o = replays > 11'(limit_i) || polls > 11'(limit_i);
  assign stuck_o = replays_q > 11'(limit_i) || polls_q > 11'(limit_i);

  always_ff @(posedge clk_i) begin
    replays_q <= (progress_i ? '0 : replays) + 11'(retry_i);
    polls_q   <= heard_totals_i ? '0 : polls;
    if (!poll_is_armed) poll_due_q <= arm_poll_i || poll_expires && starved_i ? now_i + timeout_i : nvl_pkg::Never;
    if (!rst_ni || !up_i) {replays_q, polls_q, poll_due_q} <= {22'd0, nvl_pkg::Never};
  end

  `NVL_ASSERT(ReplaysOnlyWhatIsHeld_A, replay_o |-> holds_packets_i)
endmodule
