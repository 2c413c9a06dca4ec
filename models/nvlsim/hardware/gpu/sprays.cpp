#include "nvlsim/hardware/gpu/sprays.h"

#include <utility>

#include "nvlsim/base/protocol/spray.h"

namespace nvlsim {
namespace {

int in_turn(const Spray::Packet& packet, const Spray::Links& links) {
  return static_cast<int>(packet.number % static_cast<std::uint32_t>(links.count));
}

class HashSpray final : public Spray {
 public:
  explicit HashSpray(const Config& /*config*/) {}

  int choose(const Packet& packet, Links& links) override {
    if (!packet.has_address) return in_turn(packet, links);
    return static_cast<int>(source_spray(spray_block(packet.address, packet.bytes),
                                         static_cast<DeviceId>(packet.target), links.count));
  }
};

class RoundRobinSpray final : public Spray {
 public:
  explicit RoundRobinSpray(const Config& /*config*/) {}

  int choose(const Packet& packet, Links& links) override { return in_turn(packet, links); }
};

/// The emptiest link, or if all are full, the one that moved last.
class AdaptiveSpray final : public Spray {
 public:
  explicit AdaptiveSpray(const Config& /*config*/) {}

  int choose(const Packet& packet, Links& links) override {
    const auto merit = [&](int link) {
      const int room = links.room_flits(link);
      return room >= packet.flits ? std::pair(room, Time{0}) : std::pair(0, links.last_unblocked_ps(link));
    };
    int best = in_turn(packet, links);
    auto best_merit = merit(best);
    for (int link = 0; link < links.count; ++link) {
      if (const auto other = merit(link); other > best_merit)
        std::tie(best, best_merit) = std::pair(link, other);
    }
    return best;
  }
};

}  // namespace

PolicyCatalog<Spray>& sprays() {
  static PolicyCatalog<Spray> catalog("gpu.spray", {{"hash", factory_of<HashSpray>()},
                                                    {"round_robin", factory_of<RoundRobinSpray>()},
                                                    {"adaptive", factory_of<AdaptiveSpray>()}});
  return catalog;
}

}  // namespace nvlsim
