#include "nvlsim/hardware/kernel/wayfinder.h"

#include "nvlsim/base/protocol/spray.h"

namespace nvlsim {
namespace {

/// One address keeps one path. Each device hashes differently, so its choice says nothing of the next one's.
class HashRouter : public Router {
 public:
  explicit HashRouter(Config config) : salt_(config.random()) {}

  int choose(const Packet& packet, Ways& ways) override {
    const std::uint64_t pair = static_cast<std::uint64_t>(packet.source) * kMaxEndpoints + packet.target;
    return static_cast<int>((mix(mix(salt_ + pair) + packet.block) >> 32) * ways.count >> 32);
  }

 private:
  std::uint64_t salt_;
};

/// The way with the least backlog, and among equals that of the hash.
class AdaptiveRouter final : public HashRouter {
 public:
  using HashRouter::HashRouter;

  int choose(const Packet& packet, Ways& ways) override {
    const int first = HashRouter::choose(packet, ways);
    int best = first;
    int least_flits = ways.backlog_flits(first);
    for (int step = 1; step < ways.count && least_flits > 0; ++step) {
      const int way = (first + step) % ways.count;
      if (const int flits = ways.backlog_flits(way); flits < least_flits)
        std::tie(best, least_flits) = std::pair(way, flits);
    }
    return best;
  }
};

}  // namespace

PolicyCatalog<Router>& routers() {
  static PolicyCatalog<Router> catalog("fabric.routing", {{"up_down", factory_of<HashRouter>()},
                                                          {"shortest", factory_of<HashRouter>()},
                                                          {"adaptive", factory_of<AdaptiveRouter>()}});
  return catalog;
}

class Wayfinder::Candidates final : public Router::Ways {
 public:
  Candidates(Wayfinder& finder, std::span<const LocalPort> ports, Time now)
      : finder_(finder), ports_(ports), now_(now) {
    count = static_cast<int>(ports.size());
  }

  int next_device(int way) const override { return static_cast<int>(finder_.neighbours_[at(way)].device); }
  int backlog_flits(int way) override {
    return finder_.waiting_flits_[at(way)] + finder_.ports_[at(way)]->buffers.held_flits(now_);
  }

 private:
  LocalPort at(int way) const {
    if (way < 0 || way >= std::ssize(ports_))
      throw InputError("it asked about way {}; expected 0 to {}", way, ports_.size() - 1);
    return ports_[way];
  }

  Wayfinder& finder_;
  std::span<const LocalPort> ports_;
  Time now_;
};

Wayfinder::Wayfinder(const RoutingConfig& config, std::span<DevicePort* const> ports)
    : router_(routers().make(config.policy, {static_cast<int>(config.device), config.random})),
      neighbours_(config.neighbours),
      virtual_channels_(config.virtual_channels),
      ports_(ports.begin(), ports.end()),
      waiting_flits_(ports.size()) {}

std::optional<Exit> Wayfinder::admit(const Packet& packet, int input, std::span<const LocalPort> ways,
                                     Time now) {
  LocalPort output = ways[0];
  if (ways.size() > 1) {
    Candidates candidates(*this, ways, now);
    output = ways[router_->choose(
        {.source = static_cast<int>(packet.source),
         .target = static_cast<int>(packet.target),
         .block =
             packet.opcode == Opcode::Response ? responses_++ : spray_block(packet.address, packet.bytes),
         .flits = packet.buffer_flits()},
        candidates)];
  }
  const int vc = packet.vc + (neighbours_[input].is_above && neighbours_[output].is_above ? 2 : 0);
  if (vc >= virtual_channels_) return std::nullopt;
  waiting_flits_[output] += packet.buffer_flits();
  return Exit{output, static_cast<Vc>(vc)};
}

}  // namespace nvlsim
