// One sound policy of each kind but the arbiter, which is an example, and some that break the rules.
#include <nvlsim/plugin.h>

#include <filesystem>
#include <stdexcept>

namespace {

using namespace nvlsim;

enum class Flaw : std::uint8_t { Unasked, Twice, NoSuchPort, Nothing, Throws };

template <Flaw flaw>
struct BadArbiter final : Arbiter {
  explicit BadArbiter(const Config& /*config*/) {}
  void match(const Requests& requests, std::vector<Match>& matches) override {
    const int output = requests.outputs.first();
    if (flaw == Flaw::Unasked) matches.push_back({output, output});
    if (flaw == Flaw::Twice) matches.assign(2, {requests.inputs[output].first(), output});
    if (flaw == Flaw::NoSuchPort) matches.push_back({-1, 4000});
    if (flaw == Flaw::Throws) throw std::logic_error("out of ideas");
  }
};

template <int kLink>
struct OneLink final : Spray {
  explicit OneLink(const Config& /*config*/) {}
  int choose(const Packet& /*packet*/, Links& /*links*/) override { return kLink; }
};

template <int kWay>
struct OneWay final : Router {
  explicit OneWay(const Config& /*config*/) {}
  int choose(const Packet& /*packet*/, Ways& /*ways*/) override { return kWay; }
};

/// Evenly spaced errors, at the lane's rate.
template <int kSign>
struct Periodic final : ErrorProcess {
  explicit Periodic(const Config& /*config*/) {}
  std::int64_t start(const Noise& noise) override {
    return gap_bits = kSign * static_cast<std::int64_t>(1 / noise.ber - 0.5);
  }
  std::int64_t next_gap_bits() override { return gap_bits; }

  std::int64_t gap_bits = 0;
};

template <int kDistance>
struct Shift final : TrafficPattern {
  explicit Shift(const Config& config) : target((config.gpu + kDistance) % config.gpus) {}
  int next_target(Random& /*random*/) override { return target; }

  int target;
};

struct Loner final : Spray {
  explicit Loner(const Config& /*config*/) {}
  int choose(const Packet& packet, Links& links) override {
    const std::filesystem::directory_iterator threads("/proc/self/task");
    if (packet.number == 0 && std::distance(begin(threads), end(threads)) > 1)
      throw std::logic_error("not alone");
    return static_cast<int>(packet.number % links.count);
  }
};

}  // namespace

NVLSIM_PLUGIN(registry) {
  registry.add<BadArbiter<Flaw::Unasked>>("unasked");
  registry.add<BadArbiter<Flaw::Twice>>("twice");
  registry.add<BadArbiter<Flaw::NoSuchPort>>("no_such_port");
  registry.add<BadArbiter<Flaw::Nothing>>("nothing");
  registry.add<BadArbiter<Flaw::Throws>>("throws");
  registry.add<OneLink<1>>("second_link");
  registry.add<OneLink<99>>("no_such_link");
  registry.add<Loner>("loner");
  registry.add<Loner>("sociable_loner", Threads::Any);
  registry.add<OneWay<1>>("second_way");
  registry.add<OneWay<99>>("no_such_way");
  registry.add<Periodic<1>>("periodic");
  registry.add<Periodic<-1>>("backwards");
  registry.add<Shift<1>>("neighbour");
  registry.add<Shift<0>>("itself");
}
