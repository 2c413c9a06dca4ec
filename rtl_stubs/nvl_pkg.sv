// What the blocks share: the layout of a header, and the settings.
//
// The blocks keep to the SystemVerilog that Yosys 0.23 reads, which has no import, no return and no packed
// arrays of vectors. Element n of a flat array of W-bit values is [n*W +: W].
`ifndef NVL_SEQUENCE_BITS
// The proofs narrow the running totals, so that they wrap within a few packets.
`define NVL_SEQUENCE_BITS 12
`define NVL_CREDIT_BITS 13
`endif

package nvl_pkg;
  // A block uses only some of these.
  /* verilator lint_off UNUSEDPARAM */

  localparam int Vcs = 4;
  localparam int Pools = 2 * Vcs;  // header credits and data credits: vc * 2 + is_data
  localparam int MaxDataFlits = 16;
  localparam int MaxMaskedFlits = 8;  // in a packet with byte enables
  localparam logic [25:0] CrcPolynomial = 26'h3C260A7;

  // Time comes from a counter that runs while the clock is stopped. The fabric's counts picoseconds.
  typedef logic [63:0] time_t;
  localparam logic [63:0] Never = {64{1'b1}};

  typedef logic [127:0] flit_t;  // sent from its highest bit down
  typedef logic [4:0] length_t;  // in flits
  typedef logic [`NVL_SEQUENCE_BITS-1:0] sequence_t;
  typedef logic [`NVL_CREDIT_BITS-1:0] credits_t;
  typedef logic [36:0] page_t;  // the address bits that a header has no room for

  localparam logic [1:0] KindIdle = 0, KindPacket = 1, KindMarker = 2, KindNack = 3;

  typedef struct packed {
    logic [21:0] sector;  // within the page
    logic        odd_flit;  // the data begin in the second half of that sector
    logic [36:0] route;  // tag, target and source, which mean nothing to a link
    logic        has_enables;
    logic        has_extension;
    logic        vc_set;
    logic [3:0]  opcode;
    logic [12:0] freed;
    logic [2:0]  pool;
    logic [11:0] ack;
    logic [4:0]  length;  // the flits of data that it carries or asks for
    logic        stomp;  // the packet before this header is void
    logic [1:0]  kind;
    logic [24:0] crc;
  } packet_header_t;

  // The header of an idle flit, a marker or a NACK. From `freed` down it is laid out as a packet's.
  typedef struct packed {
    logic [37:0] reserved;
    logic        is_replay;
    logic [11:0] next_sequence;
    logic [12:0] second_freed;
    logic [2:0]  second_pool;
    logic [12:0] freed;
    logic [2:0]  pool;
    logic [11:0] ack;
    logic [4:0]  length;
    logic        stomp;
    logic [1:0]  kind;
    logic [24:0] crc;
  } control_header_t;

  localparam logic [1:0] NoVerdict = 0, Accepted = 1, Stomped = 2, Rejected = 3;

  localparam logic [1:0] StayActive = 0, NarrowWhenIdle = 1, SleepWhenIdle = 2;

  // Each setting is the parameter of that name under `link.`. rtl/settings.cpp packs them in this order.
  typedef struct packed {
    logic [63:0] flit_time;  // in the present format
    logic [63:0] replay_timeout;  // likewise
    logic [63:0] ack_delay;
    logic [11:0] replay_depth_flits;
    logic [9:0]  replay_limit;
    logic [12:0] header_credits;
    logic [12:0] data_credits;
    logic        shared_credits;
    logic [6:0]  request_weight;
    logic [6:0]  response_weight;
    logic        nacks_bad_crc;  // these two follow from replay.trigger
    logic        nacks_codewords;
  } tx_settings_t;

  typedef struct packed {
    logic [63:0] detect_time;
    logic [63:0] detect_timeout;
    logic [63:0] lock_time;
    logic [63:0] lock_timeout;
    logic [63:0] recovery_time;
    logic [63:0] recovery_timeout;  // at the present rate
    logic [63:0] wake_time;
    logic [6:0]  retries;
    logic [9:0]  recovery_limit;
    logic [1:0]  rate_steps;
    logic [7:0]  all_lanes;
    logic        reduce_width;
    logic        phy_manager;  // the states of generation 5
  } training_settings_t;

  typedef struct packed {
    logic [63:0] idle_threshold;
    logic [1:0]  when_idle;
  } power_settings_t;

  localparam int Counters = 17;

  // In training a lane sends this pattern, which resembles no shift of itself, and then its number.
  localparam logic [60:0] MarkerPattern = 61'h1A4F_C2D7_9B31_68E5;

  // What goes beside the lanes with each word. Like the model, the stubs take it to arrive without errors.
  typedef struct packed {
    logic [4:0] message;
    logic [7:0] locked_lanes;
    logic [7:0] lanes;  // in use, with Up
    logic [1:0] rate_step;
    logic       flit;  // this word starts one, other than a plain idle flit
    logic       header;
    logic [4:0] length;
  } framing_t;

  /* verilator lint_on UNUSEDPARAM */

  // Opcodes 4 to 7 ask for data, or answer a write.
  function automatic logic [4:0] data_flits(input logic [3:0] opcode, input logic [4:0] length);
    data_flits = opcode >= 4 && opcode <= 7 ? 5'd0 : length;
  endfunction

  // Writes of three kinds, sound or poisoned. They carry whole sectors, of two flits.
  function automatic logic is_write(input logic [3:0] opcode);
    is_write = opcode == 0 || opcode == 1 || opcode == 3 || opcode == 10 || opcode == 11 || opcode == 13;
  endfunction

  function automatic logic [4:0] wire_flits(input logic has_extension, input logic has_enables,
                                            input logic [4:0] data);
    wire_flits = 5'd1 + {4'd0, has_extension} + {4'd0, has_enables} + data;
  endfunction

  function automatic logic [3:0] count_lanes(input logic [7:0] lanes);
    count_lanes = 0;
    for (int lane = 0; lane < 8; lane++) count_lanes = count_lanes + {3'd0, lanes[lane]};
  endfunction

  // The words that hold a marker, or one word, however late it comes.
  function automatic integer deskew_latency(input integer lanes, input integer max_skew);
    deskew_latency = ((max_skew + (lanes == 1 ? 128 : 64)) * lanes + 127) / 128;
  endfunction

  function automatic logic [63:0] earlier(input logic [63:0] a, input logic [63:0] b);
    earlier = a < b ? a : b;
  endfunction
endpackage
