// Link training as data: the codes and rows of link/training_table.cpp.
package nvl_training_pkg;
  // A block uses only some of these.
  /* verilator lint_off UNUSEDPARAM */

  typedef logic [3:0] state_t;
  localparam logic [3:0] StOff = 0, StDetect = 1, StSyncPeer = 2, StSafe = 3, StTrain = 4, StLocked = 5;
  localparam logic [3:0] StPending = 6, StActive = 7, StSingleLane = 8, StWidening = 9, StRecovery = 10;
  localparam logic [3:0] StRecoveryLocked = 11, StRecoveryPending = 12, StSleep = 13, StWake = 14;
  localparam logic [3:0] StFault = 15;

  // The triggers up to GiveUp are the partner's messages.
  typedef logic [4:0] trigger_t;
  localparam logic [4:0] None = 0, Hello = 1, Peer = 2, Offer = 3, Pattern = 4, Locked = 5, Ready = 6, Up = 7;
  localparam logic [4:0] Retrain = 8, Sleep = 9, GiveUp = 10, TimeUp = 11, LanesLocked = 12, LockFailed = 13;
  localparam logic [4:0] Timeout = 14, ReplayLimit = 15, LockLost = 16, IdleToSleep = 17, IdleToNarrow = 18;
  localparam logic [4:0] Traffic = 19, Exhausted = 20, Command = 22;

  /* verilator lint_on UNUSEDPARAM */

  function automatic logic carries_traffic(input logic [3:0] state);
    carries_traffic = state == StActive || state == StSingleLane || state == StWidening;
  endfunction

  // What a state sends on entry, and again from time to time in case it was lost.
  function automatic logic [4:0] announcement(input logic [3:0] state);
    case (state)
      StDetect:                     announcement = Hello;
      StSyncPeer:                   announcement = Peer;
      StSafe:                       announcement = Offer;
      StTrain:                      announcement = Pattern;
      StLocked, StRecoveryLocked:   announcement = Locked;
      StPending, StRecoveryPending: announcement = Ready;
      StActive:                     announcement = Up;
      StRecovery, StWake:           announcement = Retrain;
      StSleep:                      announcement = Sleep;
      StFault:                      announcement = GiveUp;
      default:                      announcement = None;
    endcase
  endfunction

  // No row leads to StOff, so it stands for a trigger that the state ignores.
  function automatic logic [3:0] next_state(input logic phy_manager, input logic [3:0] state, input logic [4:0] on);
    logic [3:0] to;
    to = StOff;
    case (state)
      StOff: if (on == TimeUp) to = StDetect;
      StDetect: begin
        if (on == Hello || on == Offer || on == Peer && phy_manager) to = phy_manager ? StSyncPeer : StSafe;
        if (on == Timeout) to = StDetect;
        if (on == Exhausted) to = StFault;
      end
      StSyncPeer: begin
        if (on == Peer || on == Offer) to = StSafe;
        if (on == Timeout) to = StDetect;
      end
      StSafe: begin
        if (on == Offer || on == Pattern || on == Locked) to = StTrain;
        if (on == Timeout) to = StDetect;
      end
      StTrain: begin
        if (on == LanesLocked) to = StLocked;
        if (on == LockFailed) to = StDetect;
      end
      StLocked: begin
        if (on == Locked || on == Ready) to = StPending;
        if (on == Timeout) to = StDetect;
      end
      StPending, StRecoveryPending: begin
        if (on == Ready || on == Up) to = StActive;
        if (on == Retrain || on == Pattern) to = StRecovery;
        if (on == Timeout) to = state == StPending ? StDetect : StRecovery;
      end
      StActive: begin
        if (on == Ready) to = StActive;
        if (on == IdleToNarrow && !phy_manager) to = StSingleLane;
        if (on == IdleToSleep) to = StSleep;
      end
      StSingleLane: if (on == Traffic) to = StWidening;
      StWidening: if (on == TimeUp) to = StActive;
      StRecovery, StWake: begin
        if (on == LanesLocked) to = StRecoveryLocked;
        if (on == LockFailed) to = StRecovery;
        if (on == Exhausted && state == StRecovery) to = StFault;
      end
      StRecoveryLocked: begin
        if (on == Locked || on == Ready) to = StRecoveryPending;
        if (on == Timeout) to = StRecovery;
      end
      StSleep: if (on == Traffic || on == Retrain || on == Pattern || on == Locked || on == Ready) to = StWake;
      default: ;
    endcase
    if (carries_traffic(state)) begin
      if (on == ReplayLimit || on == LockLost || on == Retrain || on == Pattern || on == Locked) to = StRecovery;
      if (on == Sleep) to = StSleep;
    end
    // The partner has started afresh, or has given up.
    if (state != StOff && state != StFault) begin
      if ((on == Hello || on == Peer && phy_manager) && state >= StTrain) to = StDetect;
      if (on == Offer && state >= StPending) to = StDetect;
      if (on == GiveUp) to = StFault;
    end
    next_state = to;
  endfunction
endpackage
