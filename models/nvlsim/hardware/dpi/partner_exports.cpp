#include <cstdio>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/dpi/exports.h"
#include "nvlsim/hardware/dpi/link_partner.h"
#include "nvlsim/hardware/dpi/vectors.h"

namespace {

nvlsim::LinkPartner& partner_at(void* handle) { return *static_cast<nvlsim::LinkPartner*>(handle); }

}  // namespace

void* nvlsim_partner_open(const char* settings, std::uint32_t seed) {
  try {
    const std::vector<std::string_view> words = nvlsim::words_of(settings);
    return new nvlsim::LinkPartner(
        nvlsim::load_resolved_system("pair", {words.begin(), words.end()}).parameters.values().link, seed);
  } catch (const nvlsim::InputError& error) {
    std::fprintf(stderr, "nvlsim_partner_open: %s\n", error.what());
    return nullptr;
  }
}

void nvlsim_partner_close(void* partner) { delete static_cast<nvlsim::LinkPartner*>(partner); }

std::uint8_t nvlsim_partner_write(void* partner, std::uint16_t tag, int bytes, const std::uint32_t* data) {
  using nvlsim::kSectorBytes;
  if (bytes < kSectorBytes || bytes > nvlsim::kMaxPayloadBytes || bytes % kSectorBytes != 0) return 0;
  nvlsim::Packet packet{.tag = tag, .opcode = nvlsim::Opcode::PostedWrite};
  packet.set_span(0, bytes);
  packet.payload = new nvlsim::Payload;
  std::memcpy(packet.payload->bytes.data(), data, bytes);
  return partner_at(partner).send(packet) ? 1 : 0;
}

std::uint8_t nvlsim_partner_read(void* partner, std::uint16_t* tag, int* bytes, std::uint32_t* data) {
  const std::optional<nvlsim::Packet> packet = partner_at(partner).take();
  *tag = packet ? packet->tag : 0;
  *bytes = packet ? packet->data_flits * nvlsim::kFlitBytes : 0;
  std::memset(data, 0, nvlsim::kMaxPayloadBytes);
  if (*bytes > 0) std::memcpy(data, packet->payload->bytes.data(), *bytes);
  return packet ? 1 : 0;
}

void nvlsim_partner_transmit(void* partner, std::uint8_t* sync, std::uint8_t* valid, std::uint8_t* header,
                             int* length, std::uint32_t* flit) {
  using Kind = nvlsim::LineSlot::Kind;
  const nvlsim::LineSlot slot = partner_at(partner).transmit();
  *sync = slot.kind == Kind::Sync ? 1 : 0;
  *valid = slot.kind >= Kind::Header ? 1 : 0;
  *header = slot.kind == Kind::Header ? 1 : 0;
  *length = slot.length_flits;
  nvlsim::put_flit(slot.flit, flit);
}

void nvlsim_partner_receive(void* partner, std::uint8_t sync, std::uint8_t valid, std::uint8_t header,
                            const std::uint32_t* flit) {
  using enum nvlsim::LineSlot::Kind;
  const auto kind = sync != 0 ? Sync : valid == 0 ? Idle : header != 0 ? Header : Body;
  partner_at(partner).receive({kind, nvlsim::flit_in(flit)});
}

void nvlsim_partner_set_errors(void* partner, double to_design, double from_design) {
  partner_at(partner).set_errors(to_design, from_design);
}

void nvlsim_partner_set_up(void* partner, std::uint8_t up) { partner_at(partner).set_up(up != 0); }

const char* nvlsim_partner_broken_rule(void* partner) { return partner_at(partner).rules().broken().c_str(); }

const char* nvlsim_partner_test_points(void* partner) {
  thread_local std::string report;
  report = partner_at(partner).rules().test_points().report();
  return report.c_str();
}
