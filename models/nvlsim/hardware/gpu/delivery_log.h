// What an endpoint notes for the scoreboard in a window. The model never reads it, nor the labels that it
// puts on packets.
#pragma once

#include "nvlsim/base/core/ring.h"
#include "nvlsim/hardware/gpu/access.h"
#include "nvlsim/hardware/kernel/device.h"

namespace nvlsim {

struct DeliveryRecords {
  struct Issue {
    Time offered;
    std::uint32_t digest;
    std::uint16_t label;  // for the traffic's meter
    std::uint16_t deliveries : 15;
    bool checks_content : 1;
  };
  struct Delivery {
    Tracer tracer;
    Time time;
    std::uint32_t digest;
    Opcode opcode;
    std::uint16_t flits;
  };
  struct Answer {
    Tracer tracer;
    std::uint32_t digest;
  };

  bool empty() const { return issues.empty() && deliveries.empty() && answers.empty(); }
  void clear() {
    issues.clear();
    deliveries.clear();
    answers.clear();
  }

  Ring<Issue> issues;  // in the order of their serial numbers
  Ring<Delivery> deliveries;
  Ring<Answer> answers;
};

class DeliveryObserver {
 public:
  virtual ~DeliveryObserver() = default;
  /// It has had the records of all earlier windows, from every endpoint. It leaves `records` empty.
  virtual void take(DeviceId endpoint, DeliveryRecords& records) = 0;
};

class DeliveryLog final : public MessageQueue {
 public:
  DeliveryLog(DeviceId endpoint, const MulticastGroups& groups, DeliveryObserver& observer)
      : endpoint_(endpoint), groups_(groups), observer_(observer) {}

  /// Labels the request.
  void on_issue(Packet& request, Time offered, std::uint16_t label = 0) {
    request.tracer = {.serial = issued_++ & Tracer::kSerialMask,
                      .origin = index(endpoint_) & (kMaxEndpoints - 1),
                      .watched = true};
    records_.issues.append() = {offered, digest_of(request), label, 0,
                                request.opcode != Opcode::ReducingRead};
    records_.issues.back().deliveries = deliveries_of(request) & 0x7FFF;
  }
  /// A request that is about to be served for the first time, or a response with data that was awaited.
  void on_delivery(const Packet& packet, Time now) {
    if (!packet.tracer.watched) return;
    DeliveryRecords::Delivery& delivery = records_.deliveries.append();
    delivery.tracer = packet.tracer;
    delivery.time = now;
    delivery.digest = digest_of(packet);
    delivery.opcode = packet.opcode;
    delivery.flits = static_cast<std::uint16_t>(packet.buffer_flits());
  }
  void on_answer(const Packet& response) {
    if (response.tracer.watched) records_.answers.push({response.tracer, digest_of(response)});
  }

  void deliver() override {
    if (!records_.empty()) observer_.take(endpoint_, records_);
  }

 private:
  static std::uint32_t digest_of(const Packet& packet) {
    constexpr std::uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
    const std::uint64_t fields = std::uint64_t{packet.tag} | std::uint64_t{packet.bytes} << 16 |
                                 index(packet.source) << 32 | index(packet.target) << 44 |
                                 index(packet.opcode) << 56;
    std::uint64_t digest = fields * kOddMultiplier ^ packet.address;
    if (packet.payload) [[unlikely]]
      digest += digest_of_payload(packet);
    return static_cast<std::uint32_t>(digest ^ digest >> 32);
  }
  [[gnu::noinline]] static std::uint64_t digest_of_payload(const Packet& packet);

  std::uint16_t deliveries_of(const Packet& request) const {
    using enum Opcode;
    if (request.opcode == Write || request.opcode == PostedWrite || request.opcode == ReducingRead) return 1;
    // What an endpoint answers with data is delivered twice: there and back.
    return request.opcode == MulticastWrite
               ? static_cast<std::uint16_t>(groups_[index(request.target)].size())
               : 2;
  }

  DeliveryRecords records_;
  std::uint32_t issued_ = 0;
  DeviceId endpoint_;
  const MulticastGroups& groups_;
  DeliveryObserver& observer_;
};

}  // namespace nvlsim
