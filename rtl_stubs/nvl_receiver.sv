// Accepts packets once and in order. A packet is passed on as it comes, and its verdict follows with the next
// header, which brings its CRC. After a failed CRC or a rejected codeword nobody knows how many packets were
// lost, so all are discarded until a marker restarts the count. Twin: Receiver.
`include "nvl_assert.svh"

module nvl_receiver #(
    parameter logic [25:0] Polynomial = nvl_pkg::CrcPolynomial
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    input  logic               up_i,
    // The line and the core; nvl_link_layer describes these.
    input  logic               rx_sync_i,
    input  logic               rx_valid_i,
    input  logic               rx_header_i,
    input  nvl_pkg::length_t   rx_length_i,
    input  nvl_pkg::flit_t     rx_flit_i,
    input  logic               rx_rejected_i,
    output logic               arrive_header_o,
    output logic               arrive_body_o,
    output nvl_pkg::flit_t     arrive_flit_o,
    output logic [1:0]         arrive_verdict_o,
    output nvl_pkg::page_t     arrive_page_o,
    // The transmitter. It takes ACKs and credits from good headers even while packets are discarded.
    output logic               heard_o,
    output logic               missed_o,
    output logic               first_miss_o,  // since the last marker
    output logic               rejected_o,    // the miss is for a codeword, and not for the CRC
    output logic               accepted_o,
    output nvl_pkg::sequence_t accepted_total_o,
    // To count:
    output logic               crc_error_o,
    output logic               replay_marker_o,
    output nvl_pkg::length_t   accepted_flits_o,
    output nvl_pkg::length_t   accepted_data_flits_o
);
  nvl_pkg::packet_header_t packet, stripped;
  nvl_pkg::control_header_t control;
  nvl_pkg::length_t data_flits, open_flits_q, open_data_flits_q;
  nvl_pkg::sequence_t accepted_d, accepted_q, duplicates_ahead_q;
  nvl_pkg::page_t page_q, page_before_q;
  logic is_packet, is_marker, well_formed, crc_failed, loses_track, in_body, unused_fields;
  logic discarding_q, open_q, extension_next_q, body_rejected_q;

  nvl_crc_checker #(.Polynomial(Polynomial)) u_crc (
      .clk_i,
      .rst_ni,
      .restart_i(rx_sync_i),
      .valid_i(rx_valid_i),
      .header_i(rx_header_i),
      .flit_i(rx_flit_i),
      .failed_o(crc_failed)
  );

  assign rejected_o = rx_valid_i && rx_header_i && (rx_rejected_i || body_rejected_q);
  assign crc_error_o = crc_failed && !rejected_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || rx_sync_i) body_rejected_q <= 1'b0;
    else if (rx_valid_i) body_rejected_q <= !rx_header_i && (body_rejected_q || rx_rejected_i);
  end

  assign packet = rx_flit_i;
  assign control = rx_flit_i;
  assign unused_fields = ^control;
  assign is_packet = packet.kind == nvl_pkg::KindPacket;
  assign is_marker = packet.kind == nvl_pkg::KindMarker;
  assign data_flits = nvl_pkg::data_flits(packet.opcode, packet.length);

  // Only damage that escapes the CRC can fail this.
  always_comb begin
    well_formed = rx_length_i == 1;
    if (is_packet) begin
      well_formed = 32'(packet.length) <= nvl_pkg::MaxDataFlits
          && rx_length_i == nvl_pkg::wire_flits(packet.has_extension, packet.has_enables, data_flits)
          && !(nvl_pkg::is_write(packet.opcode) && (packet.length[0] || packet.odd_flit))
          && !(packet.has_enables && (packet.length == '0 || 32'(packet.length) > nvl_pkg::MaxMaskedFlits));
    end
  end

  assign heard_o = up_i && rx_valid_i && rx_header_i && !crc_failed && !rejected_o && well_formed;
  assign missed_o = up_i && rx_valid_i && rx_header_i && !heard_o;
  assign first_miss_o = missed_o && !discarding_q;
  assign loses_track = missed_o || !up_i;
  assign replay_marker_o = heard_o && is_marker && control.is_replay;

  // A stomped packet is acknowledged like any other.
  assign accepted_o = open_q && heard_o;
  assign accepted_d = accepted_q + 12'(accepted_o);
  assign accepted_total_o = accepted_q;
  assign arrive_verdict_o = open_q && loses_track ? nvl_pkg::Rejected
                          : !accepted_o ? nvl_pkg::NoVerdict
                          : packet.stomp ? nvl_pkg::Stomped : nvl_pkg::Accepted;
  assign accepted_flits_o = accepted_o ? open_flits_q : '0;
  assign accepted_data_flits_o = arrive_verdict_o == nvl_pkg::Accepted ? open_data_flits_q : '0;

  always_comb begin
    stripped = packet;
    stripped.has_extension = 1'b0;
    stripped.freed = '0;
    stripped.pool = '0;
    stripped.ack = '0;
    stripped.stomp = 1'b0;
    stripped.crc = '0;
  end

  assign in_body = up_i && open_q && rx_valid_i && !rx_header_i;
  assign arrive_header_o = heard_o && is_packet && !discarding_q && duplicates_ahead_q == '0;
  assign arrive_body_o = in_body && !extension_next_q;
  assign arrive_flit_o = rx_header_i ? stripped : rx_flit_i;
  assign arrive_page_o = page_q;

  always_ff @(posedge clk_i) begin
    accepted_q <= accepted_d;
    if (heard_o) open_q <= arrive_header_o;
    if (arrive_header_o) begin
      {open_flits_q, open_data_flits_q} <= {rx_length_i, data_flits};
      extension_next_q <= packet.has_extension;
      page_before_q <= page_q;
    end
    if (in_body && extension_next_q) {page_q, extension_next_q} <= {rx_flit_i[36:0], 1'b0};
    if (heard_o && is_packet && duplicates_ahead_q != '0) duplicates_ahead_q <= duplicates_ahead_q - 1'b1;
    if (heard_o && is_marker) begin
      discarding_q <= 1'b0;
      duplicates_ahead_q <= accepted_d - control.next_sequence;
    end
    if (loses_track) {discarding_q, open_q} <= 2'b10;
    if (arrive_verdict_o == nvl_pkg::Rejected) page_q <= page_before_q;
    if (!rst_ni) begin
      discarding_q <= 1'b1;
      {open_q, accepted_q, duplicates_ahead_q, page_q} <= '0;
    end
  end

  `NVL_ASSERT(NothingIsOpenWhileDiscarding_A, discarding_q |-> !open_q)
  `NVL_ASSERT(EveryPacketGetsAVerdict_A, arrive_header_o && open_q |-> arrive_verdict_o != nvl_pkg::NoVerdict)
  `NVL_ASSERT(NothingPassesABadCrc_A, crc_error_o |-> !accepted_o && !arrive_header_o)
endmodule
