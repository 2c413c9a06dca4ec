// Two training machines. Any message may be lost, any timer may run out, any lanes may lock, and either end may
// lose its lock, rest, or be ordered to recover, give up or begin afresh.
`include "proof.svh"

module training_proof #(
    parameter bit PhyManager = 0
) (
    input logic        clk_i,
    input logic        is_late_i,
    input logic [1:0]  loses_i,
    input logic [1:0]  lock_done_i,
    input logic [7:0]  lockable_i,
    input logic [5:0]  event_i,
    input logic [1:0]  progress_i
);
  `RESET

  // Time jumps between 0 and 2, and every wait ends at 1. So a running timer can run out in any cycle.
  nvl_pkg::time_t now, duration;
  nvl_pkg::training_settings_t settings;

  assign now = is_late_i ? 2 : 0;
  assign duration = 1 - now;

  always_comb begin
    settings = '0;
    {settings.detect_time, settings.lock_time, settings.recovery_time, settings.wake_time} = {4{duration}};
    {settings.detect_timeout, settings.lock_timeout, settings.recovery_timeout} = {3{duration}};
    settings.retries = 2;
    settings.recovery_limit = 2;
    settings.rate_steps = 2;
    settings.all_lanes = 8'h0F;
    settings.reduce_width = 1'b1;
    settings.phy_manager = PhyManager;
  end

  // Each end's, as it sends them.
  logic [9:0] messages;
  logic [15:0] locked;
  logic [3:0] rates;

  for (genvar side = 0; side < 2; side++) begin : gen_ends
    nvl_training_pkg::trigger_t message, trigger;
    nvl_training_pkg::state_t state;
    logic [7:0] tx_lanes;
    logic [2:0] happens;
    logic recovered;

    assign message = loses_i[side] ? nvl_training_pkg::None : messages[(1-side)*5+:5];
    // It may repeat its message in any cycle, which covers the timer for that.
    assign messages[side*5+:5] = nvl_training_pkg::announcement(state);
    assign happens = event_i[side*3+:3];
    assign trigger = happens == 1 ? nvl_training_pkg::LockLost : happens == 2 ? nvl_training_pkg::IdleToSleep
                   : happens == 3 ? nvl_training_pkg::IdleToNarrow : happens == 4 ? nvl_training_pkg::Traffic
                   : nvl_training_pkg::None;

    nvl_training u_training (
        .clk_i, .rst_ni, .settings_i(settings), .now_i(now), .trigger_i(trigger),
        .command_i(happens > 4 && message == nvl_training_pkg::None),
        .command_state_i(happens == 5 ? nvl_training_pkg::StRecovery
                       : happens == 6 ? nvl_training_pkg::StFault : nvl_training_pkg::StOff),
        .message_i(message), .message_lanes_i(locked[(1-side)*8+:8]), .message_rate_step_i(rates[(1-side)*2+:2]),
        .locked_lanes_o(locked[side*8+:8]), .rate_step_o(rates[side*2+:2]),
        .lock_done_i(lock_done_i[side]), .lock_lanes_i(8'(lockable_i[side*4+:4])),
        .acknowledged_i(progress_i[side]), .drained_i(1'b0), .state_o(state), .tx_lanes_o(tx_lanes),
        .recovered_o(recovered)
    );
  end

  logic both_carry, both_active;
  logic [3:0] width, other_width;

  assign both_carry = nvl_training_pkg::carries_traffic(gen_ends[0].state)
                   && nvl_training_pkg::carries_traffic(gen_ends[1].state);
  assign both_active = gen_ends[0].state == nvl_training_pkg::StActive && gen_ends[1].state == nvl_training_pkg::StActive;
  assign width = nvl_pkg::count_lanes(gen_ends[0].tx_lanes);
  assign other_width = nvl_pkg::count_lanes(gen_ends[1].tx_lanes);

  `PROVE(OneRate, !both_carry || rates[1:0] == rates[3:2])
  // An end that rests on a single lane narrows its own direction alone.
  `PROVE(OneWidth, !both_active || width == other_width)
  `PROVE(OnlyLockedLanes, !both_carry || (gen_ends[0].tx_lanes & ~locked[15:8]) == '0)

  `COVER(UpAtALowerRate, both_active && rates[1:0] == 1)
  `COVER(RecoversOnFewerLanes, gen_ends[0].recovered && gen_ends[1].state == nvl_training_pkg::StActive && width == 2)
endmodule
