// Timeouts that may come at any time, so that a proof holds for every setting.
module nvl_replay_timer (
    input  logic           clk_i, rst_ni, up_i, check_i, holds_packets_i, arm_poll_i, starved_i,
    input  logic           heard_totals_i, progress_i, retry_i,
    input  nvl_pkg::time_t now_i, timeout_i, waiting_since_i,
    input  logic [9:0]     limit_i,
    output nvl_pkg::time_t due_o,
    output logic           replay_o, poll_o, gives_up_o, stuck_o
);
  // Undriven, which leaves them to the solver.
  /* verilator lint_off UNDRIVEN */
  logic replay_is_due, poll_is_due, is_over_limit;
  /* verilator lint_on UNDRIVEN */
  logic unused;

  assign unused = ^{clk_i, rst_ni, up_i, arm_poll_i, heard_totals_i, progress_i, retry_i, now_i, timeout_i, limit_i};
  assign due_o = '0;
  assign replay_o = check_i && replay_is_due && waiting_since_i != nvl_pkg::Never;
  assign poll_o = check_i && poll_is_due && starved_i && !holds_packets_i;
  assign gives_up_o = is_over_limit;
  assign stuck_o = 1'b0;
endmodule
