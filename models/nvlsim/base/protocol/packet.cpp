#include "nvlsim/base/protocol/packet.h"

#include <fmt/core.h>

#include <array>

namespace nvlsim {

void intrusive_ptr_add_ref(Payload* payload) { payload->references.fetch_add(1, std::memory_order_relaxed); }

void intrusive_ptr_release(Payload* payload) {
  if (--payload->references == 0) delete payload;
}

std::string describe(const Packet& packet) {
  constexpr std::array<const char*, kOpcodes> kNames{
      "write",         "posted_write", "atomic_add", "multicast_write", "read",
      "reducing_read", "probe",        "response",   "data_response",   "sum"};
  return fmt::format("{} {}>{} tag {} addr {:#x} {}B vc{}{}{}{}", kNames[index(packet.opcode)],
                     index(packet.source), index(packet.target), packet.tag, packet.address, packet.bytes,
                     packet.vc, packet.has_address_extension ? " +AE" : "",
                     packet.has_byte_enables ? " +BE" : "", packet.poisoned ? " poisoned" : "");
}

}  // namespace nvlsim
