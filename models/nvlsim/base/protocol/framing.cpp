#include "nvlsim/base/protocol/framing.h"

#include <algorithm>
#include <cmath>

#include "nvlsim/base/protocol/flit_codec.h"

namespace nvlsim {
namespace {

constexpr std::int64_t rounded_up(std::int64_t value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace

std::string_view key_outside_nvlink_format(const LinkParameters& link) {
  const FramingParameters& sizes = link.framing;
  const auto is_a_flit = [](int bytes) { return bytes == kFlitBytes || bytes == kAuto; };
  const std::initializer_list<std::pair<std::string_view, bool>> conditions{
      {"link.protocol", link.protocol == LinkProtocol::NvLink},
      {"link.flit_bytes", is_a_flit(sizes.flit_bytes)},
      {"link.flit_overhead_bytes", sizes.flit_overhead_bytes == 0},
      {"link.header_bytes", is_a_flit(sizes.header_bytes)},
      {"link.response_bytes", is_a_flit(sizes.response_bytes)},
      {"link.address_extension_bytes", is_a_flit(sizes.address_extension_bytes)},
      {"link.byte_enable_bytes", is_a_flit(sizes.byte_enable_bytes)},
      {"link.pad_bytes", is_a_flit(sizes.pad_bytes)},
      {"link.max_payload_bytes", sizes.max_payload_bytes <= kMaxPayloadBytes},
      {"link.packing", sizes.packing == Packing::None},
      {"link.feedback", sizes.feedback == FeedbackPath::Headers},
      {"link.control_bytes", is_a_flit(sizes.control_bytes)},
      {"link.replay.scheme", link.replay.scheme == RetryScheme::GoBackN},
      {"link.crc.polynomial", link.crc_polynomial >> (kCrcFieldBits + 1) == 0}};
  for (const auto& [key, holds] : conditions) {
    if (!holds) return key;
  }
  return {};
}

int Framing::laid_out_bytes(const Packet& packet) const {
  const int data_bytes = packet.data_flits * kFlitBytes;
  const auto padded_bytes = static_cast<int>(rounded_up(data_bytes, sizes_.pad_bytes));
  const bool is_masked = packet.has_byte_enables || padded_bytes != data_bytes;
  return (is_response(packet.opcode) ? sizes_.response_bytes : sizes_.header_bytes) +
         (packet.has_address_extension ? sizes_.address_extension_bytes : 0) +
         (is_masked ? sizes_.byte_enable_bytes : 0) + padded_bytes;
}

int Framing::longest_packet_bytes() const {
  // A masked packet is a short one, unless padding has masked it.
  const int masked_bytes = sizes_.pad_bytes > kFlitBytes
                               ? sizes_.max_payload_bytes
                               : std::min(kMaxMaskedBytes, sizes_.max_payload_bytes);
  return std::max(sizes_.header_bytes, sizes_.response_bytes) + sizes_.address_extension_bytes +
         std::max(sizes_.max_payload_bytes, masked_bytes + sizes_.byte_enable_bytes);
}

double Framing::stream_bytes(const Packet& packet) const {
  const int bytes = packet_bytes(packet);
  const double flit_factor = static_cast<double>(sizes_.flit_bytes) / usable_bytes();
  if (sizes_.packing != Packing::Frames)
    return flit_factor *
           static_cast<double>(sizes_.packing == Packing::Flits ? bytes : rounded_up(bytes, usable_bytes()));
  const FrameParameters& frame = sizes_.frame;
  const int packets = std::clamp(frame.max_bytes / bytes, 1, frame.data_packets);
  return flit_factor * std::max(frame.min_bytes, frame.overhead_bytes + packets * bytes) / packets;
}

int Framing::longest_burst_bytes() const {
  const FrameParameters& frame = sizes_.frame;
  const int around = sizes_.packing == Packing::Frames ? frame.overhead_bytes + frame.min_bytes : 0;
  return static_cast<int>(rounded_up(longest_packet_bytes() + around, usable_bytes())) / usable_bytes() *
         sizes_.flit_bytes;
}

int Framing::shared_bytes() const {
  if (sizes_.packing != Packing::Frames) return sizes_.packing == Packing::Flits ? sizes_.flit_bytes : 0;
  return static_cast<int>(rounded_up(sizes_.frame.overhead_bytes + sizes_.frame.max_bytes, usable_bytes())) /
         usable_bytes() * sizes_.flit_bytes;
}

/// A flit's own header and CRC are taken to lie at its end.
std::int64_t Framing::end_of(std::int64_t first, const Packet* packet, bool shares_frame) const {
  const bool opens_frame = sizes_.packing == Packing::Frames && packet != nullptr && !shares_frame;
  const std::int64_t filled = first % sizes_.flit_bytes + (opens_frame ? sizes_.frame.overhead_bytes : 0) +
                              (packet != nullptr ? laid_out_bytes(*packet) : sizes_.control_bytes);
  const std::int64_t end =
      (first / sizes_.flit_bytes + filled / usable_bytes()) * sizes_.flit_bytes + filled % usable_bytes();
  return sizes_.packing == Packing::None ? rounded_up(end, sizes_.flit_bytes) : end;
}

std::int64_t Framing::first_free(std::int64_t slot) const {
  const bool has_room = sizes_.packing == Packing::Flits && slot % sizes_.flit_bytes < usable_bytes();
  return has_room ? slot : rounded_up(slot, sizes_.flit_bytes);
}

SlotRange Framing::whole_flits(SlotRange slots) const {
  return {slots.first - slots.first % sizes_.flit_bytes, rounded_up(slots.end, sizes_.flit_bytes)};
}

}  // namespace nvlsim
