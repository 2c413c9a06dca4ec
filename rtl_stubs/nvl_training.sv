// One end's training state machine. It takes one event in a cycle: a command or a message, else trigger_i,
// else a timer that has run out. Its timers are deadlines, so the clock may stop until due_o. Twin: Training.
`include "nvl_assert.svh"

module nvl_training (
    input  logic                        clk_i,
    input  logic                        rst_ni,
    input  nvl_pkg::training_settings_t settings_i,
    input  nvl_pkg::time_t              now_i,
    output nvl_pkg::time_t              due_o,
    input  nvl_training_pkg::trigger_t  trigger_i,
    // Software may order StRecovery for a link that is up, StFault, or StOff to begin afresh.
    input  logic                        command_i,
    input  nvl_training_pkg::state_t    command_state_i,
    // The partner:
    input  nvl_training_pkg::trigger_t  message_i,
    input  logic [7:0]                  message_lanes_i,  // that it has locked
    input  logic [1:0]                  message_rate_step_i,
    output nvl_training_pkg::trigger_t  message_o,
    output logic [7:0]                  locked_lanes_o,
    output logic [1:0]                  rate_step_o,
    // The receiver is asked which lanes it has locked, until it answers.
    output logic                        lock_request_o,
    input  logic                        lock_done_i,
    input  logic [7:0]                  lock_lanes_i,
    // A recovery has done some good if a packet has been acknowledged since, or none was waiting.
    input  logic                        acknowledged_i,
    input  logic                        drained_i,
    output nvl_training_pkg::state_t    state_o,
    output nvl_training_pkg::trigger_t  cause_o,  // of a transition at the last edge
    output logic [7:0]                  tx_lanes_o,
    // To count:
    output logic                        recovered_o,
    output logic                        recovery_failed_o,
    output logic                        rests_o
);
  localparam int Announcements = 16;  // before a state times out

  nvl_training_pkg::state_t target, state_d, state_q;
  nvl_training_pkg::trigger_t trigger;
  nvl_pkg::time_t work, limit, work_done_q, resend_due_q, limit_q;
  logic [7:0] partner_lanes_q, attempts, attempts_q;
  logic [10:0] recoveries, recoveries_q;
  logic recovering_q, acknowledged_q;

  // This cycle's event.

  logic timers_run, work_is_done, works_on_lock, lock_answered, lock_holds, times_out, repeats;

  assign due_o = nvl_pkg::earlier(work_done_q, nvl_pkg::earlier(resend_due_q, limit_q));
  assign timers_run = !command_i && message_i == nvl_training_pkg::None && trigger_i == nvl_training_pkg::None;
  assign work_is_done = timers_run && now_i >= work_done_q;
  assign times_out = timers_run && !work_is_done && now_i >= limit_q;
  assign repeats = timers_run && !work_is_done && !times_out && now_i >= resend_due_q;

  assign works_on_lock = state_q != nvl_training_pkg::StOff && state_q != nvl_training_pkg::StWidening;
  assign lock_request_o = work_is_done && works_on_lock;
  assign lock_answered = lock_request_o && lock_done_i;
  assign lock_holds = lock_lanes_i == settings_i.all_lanes || lock_lanes_i != '0 && settings_i.reduce_width;

  always_comb begin
    trigger = message_i != nvl_training_pkg::None ? message_i : trigger_i;
    if (work_is_done && !works_on_lock) trigger = nvl_training_pkg::TimeUp;
    if (lock_answered) trigger = lock_holds ? nvl_training_pkg::LanesLocked : nvl_training_pkg::LockFailed;
    if (times_out) trigger = nvl_training_pkg::Timeout;
    if (command_i) trigger = nvl_training_pkg::Command;
  end

  // Where it leads. An attempt that is over its limit never starts, and ends in StFault at once.

  logic obeys, restarts, moves, to_active, to_start, to_recovery, first_recovery, exhausted;

  assign obeys = command_i && command_state_i != state_q
              && (command_state_i != nvl_training_pkg::StRecovery || nvl_training_pkg::carries_traffic(state_q));
  assign restarts = obeys && command_state_i == nvl_training_pkg::StOff;
  assign target = obeys ? command_state_i : nvl_training_pkg::next_state(settings_i.phy_manager, state_q, trigger);
  assign moves = restarts || target != nvl_training_pkg::StOff;
  assign to_active = target == nvl_training_pkg::StActive;
  assign to_start = target == nvl_training_pkg::StDetect || target == nvl_training_pkg::StFault;
  assign to_recovery = target == nvl_training_pkg::StRecovery;
  assign first_recovery = to_recovery && !recovering_q;

  assign attempts = to_active ? '0 : attempts_q + 8'(to_start);
  assign recoveries = first_recovery && (acknowledged_q || drained_i) ? 11'd1 : recoveries_q + 11'(to_recovery);
  assign exhausted = target == nvl_training_pkg::StDetect && attempts > 8'(settings_i.retries) + 8'd1
                  || to_recovery && recoveries > 11'(settings_i.recovery_limit);
  assign state_d = exhausted ? nvl_training_pkg::StFault : moves ? target : state_q;

  assign recovered_o = to_active && recovering_q;
  assign recovery_failed_o = (to_start || restarts) && recovering_q || to_recovery && (recovering_q || exhausted);
  assign rests_o = target == nvl_training_pkg::StSleep || target == nvl_training_pkg::StSingleLane;

  // How long the state works, and when it times out; 0 for never.
  always_comb begin
    case (state_d)
      nvl_training_pkg::StDetect, nvl_training_pkg::StSyncPeer, nvl_training_pkg::StSafe, nvl_training_pkg::StPending:
        {work, limit} = {64'd0, settings_i.detect_timeout};
      nvl_training_pkg::StTrain: {work, limit} = {settings_i.lock_time, settings_i.lock_timeout};
      nvl_training_pkg::StLocked: {work, limit} = {64'd0, settings_i.lock_timeout};
      nvl_training_pkg::StOff: {work, limit} = {settings_i.detect_time, 64'd0};
      nvl_training_pkg::StActive, nvl_training_pkg::StSingleLane: {work, limit} = '0;
      nvl_training_pkg::StWidening: {work, limit} = {settings_i.wake_time, 64'd0};
      nvl_training_pkg::StRecovery: {work, limit} = {settings_i.recovery_time, settings_i.recovery_timeout};
      nvl_training_pkg::StWake: {work, limit} = {settings_i.wake_time, settings_i.recovery_timeout};
      default: {work, limit} = {64'd0, settings_i.recovery_timeout};
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q <= state_d;
    cause_o <= exhausted ? nvl_training_pkg::Exhausted : moves ? trigger : nvl_training_pkg::None;
    message_o <= moves || repeats ? nvl_training_pkg::announcement(state_d) : nvl_training_pkg::None;

    if (times_out) {limit_q, resend_due_q} <= {nvl_pkg::Never, nvl_pkg::Never};
    if (moves) work_done_q <= work == '0 ? nvl_pkg::Never : now_i + work;
    if (moves) limit_q <= limit == '0 ? nvl_pkg::Never : now_i + limit;
    if (moves || repeats) resend_due_q <= limit == '0 ? nvl_pkg::Never : now_i + limit / 64'(Announcements);

    attempts_q <= attempts;
    recoveries_q <= recoveries;
    if (to_active || to_start || to_recovery) recovering_q <= to_recovery && !exhausted;
    acknowledged_q <= acknowledged_q && !first_recovery || acknowledged_i;

    if (message_i != nvl_training_pkg::None && message_rate_step_i > rate_step_o) rate_step_o <= message_rate_step_i;
    // Up tells them too, as all else that the partner said since they changed may have been lost.
    if (message_i >= nvl_training_pkg::Locked && message_i <= nvl_training_pkg::Up) begin
      partner_lanes_q <= message_lanes_i;
    end
    if (lock_answered && lock_holds) locked_lanes_o <= lock_lanes_i;
    if (lock_answered && !lock_holds && state_q == nvl_training_pkg::StTrain) begin
      if (rate_step_o + 2'd1 < settings_i.rate_steps) rate_step_o <= rate_step_o + 2'd1;
    end

    if (!rst_ni || restarts) begin
      {rate_step_o, attempts_q, recoveries_q, recovering_q} <= '0;
      {locked_lanes_o, partner_lanes_q} <= {settings_i.all_lanes, settings_i.all_lanes};
    end
    if (!rst_ni) begin
      {state_q, cause_o, message_o, acknowledged_q} <= '0;
      {work_done_q, limit_q, resend_due_q} <= {now_i + settings_i.detect_time, nvl_pkg::Never, nvl_pkg::Never};
    end
  end

  // Both directions take the largest power of two that the worse one has locked.

  logic [3:0] usable, width;
  logic narrowed;

  assign narrowed = state_q == nvl_training_pkg::StSingleLane || state_q == nvl_training_pkg::StWidening;
  assign usable = nvl_pkg::count_lanes(locked_lanes_o) < nvl_pkg::count_lanes(partner_lanes_q)
                ? nvl_pkg::count_lanes(locked_lanes_o) : nvl_pkg::count_lanes(partner_lanes_q);
  assign width = narrowed || usable < 2 ? 4'd1 : usable < 4 ? 4'd2 : usable < 8 ? 4'd4 : 4'd8;
  for (genvar lane = 0; lane < 8; lane++) begin : gen_lanes
    assign tx_lanes_o[lane] = partner_lanes_q[lane] && nvl_pkg::count_lanes(partner_lanes_q << 8 - lane) < width;
  end
  assign state_o = state_q;

  `NVL_ASSERT(ACommandComesAlone_A, command_i |-> message_i == nvl_training_pkg::None)
  `NVL_ASSERT(SendsOnAPowerOfTwo_A, $countones(tx_lanes_o) == 32'(width))
  `NVL_ASSERT(BringUpNeverWaitsForEver_A, state_q < nvl_training_pkg::StActive |-> due_o != nvl_pkg::Never)
  `NVL_ASSERT(ActiveEndsARecovery_A, state_q == nvl_training_pkg::StActive |-> !recovering_q)
endmodule
