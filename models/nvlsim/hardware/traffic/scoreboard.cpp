#include "nvlsim/hardware/traffic/scoreboard.h"

namespace nvlsim {
namespace {

/// A request that this many later ones have passed is given up, so that serial numbers stay unique.
constexpr std::uint32_t kMostOpen = Tracer::kSerialMask / 2;
constexpr std::size_t kPathSlots = 1024;

}  // namespace

void Scoreboard::take(DeviceId endpoint, DeliveryRecords& records) {
  Inbox& inbox = unchecked_.append();
  inbox.endpoint = endpoint;
  std::swap(inbox.records, records);
  records.clear();
}

void Scoreboard::catch_up() {
  for (std::uint32_t n = 0; n < unchecked_.size(); ++n)
    check_all(unchecked_[n].endpoint, unchecked_[n].records);
  unchecked_.clear();
}

[[gnu::flatten]] void Scoreboard::check_all(DeviceId endpoint, const DeliveryRecords& records) {
  const Ring<Delivery>& deliveries = records.deliveries;
  constexpr std::uint32_t kAhead = 8;
  for (std::uint32_t n = 0; n < std::min(kAhead, deliveries.size()); ++n) prefetch_for(deliveries[n].tracer);
  add_issues(origins_[index(endpoint)], records.issues);
  for (std::uint32_t n = 0; n < deliveries.size(); ++n) {
    if (n + kAhead < deliveries.size()) prefetch_for(deliveries[n + kAhead].tracer);
    check(endpoint, deliveries[n]);
  }
  for (std::uint32_t n = 0; n < records.answers.size(); ++n) {
    const auto& [tracer, digest] = records.answers[n];
    Entry* entry = find(tracer);
    if (entry == nullptr) continue;
    entry->digest = digest;
    // Of two answers, either may arrive first, and memory may have changed between them.
    if (tracer.reissued) entry->checks_content = false;
  }
}

/// Also forgets the oldest requests, as far as they are done with.
void Scoreboard::add_issues(Origin& origin, const Ring<Entry>& issues) {
  if (issues.empty()) return;
  if (origin.paths.empty()) origin.paths.resize(kPathSlots);
  Ring<Entry>& open = origin.open;
  for (; !open.empty() && (open.front().deliveries == 0 || open.size() >= kMostOpen); open.pop()) {
    found_.lost += open.front().deliveries > 0 ? 1 : 0;
    ++origin.oldest_serial;
  }
  for (std::uint32_t n = 0; n < issues.size(); ++n) open.push(issues[n]);
}

void Scoreboard::prefetch_for(const Tracer& tracer) const {
  const Origin& origin = origins_[tracer.origin];
  origin.open.prefetch_at(static_cast<std::uint32_t>(tracer.serial - origin.oldest_serial));
  prefetch<1>(&origin.paths[tracer.path % kPathSlots]);
}

void Scoreboard::check(DeviceId at, const Delivery& delivery) {
  ++delivered_;
  last_delivery_ = std::max(last_delivery_, delivery.time);
  delivered_flits_ += delivery.flits;
  if (meter_ != nullptr) meter_->add_delivery(delivery.time, delivery.flits);

  Entry* entry = find(delivery.tracer);
  if (entry == nullptr || entry->deliveries == 0) [[unlikely]] {
    ++found_.duplicated;
    return;
  }
  if (delivery.tracer.tainted || (entry->checks_content && entry->digest != delivery.digest)) [[unlikely]]
    ++found_.corrupted;
  if (!is_response(delivery.opcode) && !delivery.tracer.reissued) check_order(at, delivery);
  // A read's latency runs until its answer is back; each copy of a multicast has its own.
  if (--entry->deliveries > 0 && delivery.opcode != Opcode::MulticastWrite) return;
  if (meter_ == nullptr || meter_->add_latency(entry->label, entry->offered, delivery.time))
    latencies_.add(delivery.time - entry->offered);
}

Scoreboard::Entry* Scoreboard::find(const Tracer& tracer) {
  Origin& origin = origins_[tracer.origin];
  const auto position =
      static_cast<std::uint32_t>(tracer.serial - origin.oldest_serial) & Tracer::kSerialMask;
  return position < origin.open.size() ? &origin.open[position] : nullptr;
}

/// Sprayed packets may pass each other, but those that took the same ports may not.
void Scoreboard::check_order(DeviceId at, const Delivery& delivery) {
  const Tracer& tracer = delivery.tracer;
  Origin& origin = origins_[tracer.origin];
  const std::uint64_t ports = tracer.path;
  const PathSlot arrived{
      .path = (ports * kMaxEndpoints + index(at)) * 2 + (delivery.opcode == Opcode::MulticastWrite ? 1 : 0),
      .serial = origin.oldest_serial + ((tracer.serial - origin.oldest_serial) & Tracer::kSerialMask)};
  PathSlot& slot = origin.paths[ports % kPathSlots];
  if (slot.serial > arrived.serial && slot.path == arrived.path) [[unlikely]] {
    ++found_.reordered;
  } else {
    slot = arrived;
  }
}

Integrity Scoreboard::integrity() const {
  Integrity integrity = found_;
  for (const Origin& origin : origins_) {
    for (std::uint32_t n = 0; n < origin.open.size(); ++n)
      integrity.lost += origin.open[n].deliveries > 0 ? 1 : 0;
  }
  return integrity;
}

TrafficRecord Scoreboard::traffic() const {
  return {.packets_delivered = delivered_, .latency = latencies_.summary()};
}

}  // namespace nvlsim
