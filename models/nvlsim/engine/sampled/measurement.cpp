#include "nvlsim/engine/sampled/measurement.h"

#include "nvlsim/base/core/raw_bytes.h"

namespace nvlsim {
namespace {

template <class AnyMeasurement, class Visit>
void for_each_member(AnyMeasurement& measurement, Visit visit) {
  auto& [length, is_final, packets, work, integrity, escapes, streams, ports, latencies] = measurement;
  visit(length, is_final, packets, work, integrity, escapes, streams, ports, latencies);
}

}  // namespace

std::string pack(const Measurement& measurement) {
  std::string packed;
  for_each_member(measurement, [&](const auto&... members) { (append_raw(packed, members), ...); });
  return packed;
}

Measurement unpack_measurement(std::string_view& packed) {
  Measurement measurement;
  for_each_member(measurement, [&](auto&... members) { (take_raw(packed, members), ...); });
  return measurement;
}

}  // namespace nvlsim
