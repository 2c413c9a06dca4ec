#include "nvlsim/traffic/scoreboard.h"

#include <bit>
#include <cstring>

#include "nvlsim/core/random.h"

namespace nvlsim {
namespace {

constexpr std::uint32_t kSerialMask = (1U << Tracer::kSerialBits) - 1;
/// A request that this many later ones have passed is given up, so that serial numbers stay unique.
constexpr std::uint32_t kMostOpen = kSerialMask / 2;
constexpr std::uint32_t kIssuesPerTidy = 32;
constexpr std::size_t kPathSlots = 1024;
constexpr std::uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;

std::uint32_t digest_of(const Packet& packet) {
  const std::uint64_t fields = std::uint64_t{packet.tag} | std::uint64_t{packet.bytes} << 16 |
                               index(packet.source) << 32 | index(packet.target) << 44 |
                               index(packet.opcode) << 56;
  std::uint64_t digest = (fields * kOddMultiplier ^ packet.address);
  if (packet.payload) [[unlikely]] {
    digest += static_cast<std::uint64_t>(packet.payload->holes) +
              mix(static_cast<std::uint64_t>(packet.payload->holes >> 64));
    const std::uint8_t* data = &packet.payload->bytes[packet.offset_in_flit()];
    for (int byte = 0; byte < packet.bytes; byte += sizeof digest) {
      std::uint64_t word = 0;
      packet.bytes - byte >= 8 ? std::memcpy(&word, data + byte, 8)
                               : std::memcpy(&word, data + byte, packet.bytes - byte);
      digest += mix(word + byte);
    }
  }
  return static_cast<std::uint32_t>(digest ^ digest >> 32);
}

}  // namespace

void LatencyHistogram::add(Time latency) {
  const auto value = static_cast<std::uint64_t>(latency);
  const int shift = std::max(0, static_cast<int>(std::bit_width(value)) - kMantissaBits);
  const std::size_t bin = (std::size_t{1} << kMantissaBits) * shift + (value >> shift);
  if (bin >= bins_.size()) [[unlikely]]
    make_bins(bin + 1);
  ++bins_[bin];
  ++count_;
  sum_ += value;
}

void LatencyHistogram::make_bins(std::size_t count) { bins_.resize(count); }

std::optional<Latency> LatencyHistogram::summary() const {
  if (count_ == 0) return std::nullopt;
  return Latency{in_units(static_cast<Time>(sum_ / count_), kNanosecond), quantile_ns(0.5),
                 quantile_ns(0.99)};
}

double LatencyHistogram::quantile_ns(double share) const {
  Count seen = 0;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    seen += bins_[bin];
    if (static_cast<double>(seen) < share * static_cast<double>(count_)) continue;
    const auto doubled_middle = static_cast<Time>(2 * (bin % (1 << kMantissaBits)) + 1)
                                << (bin >> kMantissaBits);
    return in_units(doubled_middle / 2, kNanosecond);
  }
  return 0;
}

Scoreboard::Scoreboard(int endpoints, const MulticastGroups& groups) : groups_(groups), origins_(endpoints) {}

void Scoreboard::measure_between(Time from, Time until) {
  measure_from_ = from;
  measure_until_ = until;
}

[[gnu::flatten]] void Scoreboard::on_issue(Packet& request, Time offered) {
  Origin& origin = origins_[index(request.source)];
  origin.open.prefetch_back<1, 8>();
  if (origin.open.size() >= origin.tidy_at_size) [[unlikely]]
    tidy(origin);
  request.tracer = {.serial = (origin.oldest_serial + origin.open.size()) & kSerialMask,
                    .origin = index(request.source) & (kMaxEndpoints - 1),
                    .watched = true};

  // What is answered with data is delivered twice: there and back. The switches answer a reducing read.
  std::size_t deliveries = 2;
  if (request.opcode == Opcode::Write || request.opcode == Opcode::PostedWrite ||
      request.opcode == Opcode::ReducingRead)
    deliveries = 1;
  if (request.opcode == Opcode::MulticastWrite) deliveries = groups_[index(request.target)].size();
  origin.open.push({offered, digest_of(request), static_cast<std::uint16_t>(deliveries),
                    request.opcode != Opcode::ReducingRead});
}

void Scoreboard::on_answer(const Packet& response) {
  Entry* entry = response.tracer.watched ? find(response.tracer) : nullptr;
  if (entry == nullptr) return;
  entry->digest = digest_of(response);
  // Of two answers, either may arrive first, and memory may have changed between them.
  if (response.tracer.reissued) entry->checks_content = false;
}

[[gnu::flatten]] void Scoreboard::on_delivery(DeviceId at, const Packet& packet, Time now) {
  if (!packet.tracer.watched) return;
  ++delivered_;
  last_delivery_ = std::max(last_delivery_, now);
  if (now >= measure_from_ && now < measure_until_) measured_flits_ += packet.buffer_flits();

  Entry* entry = find(packet.tracer);
  if (entry == nullptr || entry->deliveries_left == 0) [[unlikely]] {
    ++found_.duplicated;
    return;
  }
  if (packet.tracer.tainted || (entry->checks_content && entry->digest != digest_of(packet))) [[unlikely]]
    ++found_.corrupted;
  Origin& origin = origins_[packet.tracer.origin];
  if (!is_response(packet.opcode) && !packet.tracer.reissued) check_order(origin, at, packet);
  // A read's latency runs until its answer is back; each copy of a multicast has its own.
  if (--entry->deliveries_left == 0 || packet.opcode == Opcode::MulticastWrite)
    latencies_.add(now - entry->offered);
}

void Scoreboard::foresee(const Packet& packet) const {
  const Origin& origin = origins_[packet.tracer.origin];
  origin.open.prefetch_at(static_cast<std::uint32_t>(packet.tracer.serial - origin.oldest_serial));
}

/// Forgets the oldest requests, as far as they are done with.
void Scoreboard::tidy(Origin& origin) {
  Ring<Entry>& open = origin.open;
  for (; !open.empty() && (open.front().deliveries_left == 0 || open.size() == kMostOpen); open.pop()) {
    found_.lost += open.front().deliveries_left > 0 ? 1 : 0;
    ++origin.oldest_serial;
  }
  origin.tidy_at_size = std::min(open.size() + kIssuesPerTidy, kMostOpen);
}

Scoreboard::Entry* Scoreboard::find(const Tracer& tracer) {
  Origin& origin = origins_[tracer.origin];
  const auto position = static_cast<std::uint32_t>(tracer.serial - origin.oldest_serial) & kSerialMask;
  return position < origin.open.size() ? &origin.open[position] : nullptr;
}

/// Sprayed packets may pass each other, but those that took the same ports may not.
void Scoreboard::check_order(Origin& origin, DeviceId at, const Packet& packet) {
  if (origin.paths.empty()) [[unlikely]]
    origin.paths.resize(kPathSlots);
  const std::uint64_t ports = packet.tracer.path;
  const std::uint64_t path =
      (ports * kMaxEndpoints + index(at)) * 2 + (packet.opcode == Opcode::MulticastWrite ? 1 : 0);
  const std::uint64_t serial =
      origin.oldest_serial + ((packet.tracer.serial - origin.oldest_serial) & kSerialMask);
  PathSlot& slot = origin.paths[ports % kPathSlots];
  // The slot is seldom in the cache, so it is asked for now and looked at with the next delivery.
  prefetch<1>(&slot);
  const OrderCheck check = std::exchange(order_check_, {&slot, {path, serial}});
  if (check.fails()) [[unlikely]] {
    ++found_.reordered;
  } else {
    *check.slot = check.arrived;
  }
}

Integrity Scoreboard::integrity() const {
  Integrity integrity = found_;
  integrity.reordered += order_check_.fails() ? 1 : 0;
  for (const Origin& origin : origins_) {
    for (std::uint32_t n = 0; n < origin.open.size(); ++n)
      integrity.lost += origin.open[n].deliveries_left > 0 ? 1 : 0;
  }
  return integrity;
}

TrafficRecord Scoreboard::traffic() const {
  return {.packets_delivered = delivered_, .latency = latencies_.summary()};
}

}  // namespace nvlsim
