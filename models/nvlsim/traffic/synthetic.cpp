#include "nvlsim/traffic/synthetic.h"

#include <numeric>

#include "nvlsim/core/random.h"
#include "nvlsim/protocol/line_format.h"

namespace nvlsim {
namespace {

constexpr int kMostOpenReads = 8192;

/// Sattolo's shuffle: one cycle through all GPUs, so none is left with itself.
std::vector<int> random_cycle(int gpus, std::uint64_t seed) {
  Random random(seed, "permutation");
  std::vector<int> partners(gpus);
  std::iota(partners.begin(), partners.end(), 0);
  for (int gpu = gpus - 1; gpu > 0; --gpu) std::swap(partners[gpu], partners[random.below(gpu)]);
  return partners;
}

}  // namespace

double flits_per_ps(const System& system, DeviceId gpu) {
  const Parameters& parameters = system.parameters.values();
  const auto links = std::ranges::count_if(system.topology[gpu].ports, [&](PortId port) {
    return system.topology[port].kind == LinkKind::NvLink &&
           system.topology[system.topology.across(port)].kind != DeviceKind::Cpu;
  });
  if (links == 0) return 1 / (kFlitBytes * pcie_byte_time_ps(parameters.pcie));
  return static_cast<double>(links) / flit_time_ps(parameters.link, full_format(parameters.link));
}

class SyntheticDriver::Generator final : private Pacer, private Sender, private AccessListener {
 public:
  Generator(SyntheticDriver& driver, const Scenario& scenario, Endpoint& gpu, int partner, bool offers)
      : driver_(driver),
        traffic_(driver.traffic_),
        gpu_(gpu),
        gpus_(scenario.system.topology.gpu_count()),
        partner_(partner),
        address_stride_(std::bit_ceil(static_cast<unsigned>(std::max(kFlitBytes, traffic_.payload_bytes)))),
        random_(scenario.seed, std::string(gpu.name()) + ".traffic"),
        offers_(offers) {
    next_.source = gpu.config().id;
    next_.opcode = Opcode::PostedWrite;
    next_.set_span(0, traffic_.payload_bytes);
    slot_ps_ = next_.buffer_flits() / flits_per_ps(scenario.system, next_.source);
    gpu.pace(*this);
  }

  void start(Time time) {
    end_ = time + traffic_.duration;
    slots_ = SlotClock(time + static_cast<Time>(random_.uniform() * slot_ps_), slot_ps_);
    end_slot_ = slots_.first_slot_from(end_);
    draw_next();
    due = offered_;
    gpu_.expect(due);
  }

 private:
  [[gnu::flatten]] void tick(Time now) override {
    due = kNever;
    if (now >= end_) return driver_.settle(now);
    for (; offered_ <= now; draw_next()) {
      if (!(is_read_ ? try_read(now) : try_write(now))) return;
      ++driver_.unsettled_;
    }
    due = offered_;
  }

  void resume(Time now) override { tick(now); }

  void on_access_done(std::uint64_t /*cookie*/, Time now) override {
    --open_reads_;
    driver_.settle(now);
    if (std::exchange(awaits_read_, false)) tick(now);
  }

  void draw_next() {
    slot_ += 1 + (offers_ ? driver_.idle_slots_(random_) : Geometric::kEndless);
    offered_ = slot_ < end_slot_ ? slots_.start_of(slot_) : end_;
    next_.target = static_cast<DeviceId>(draw_target());
    next_.address = (next_.address + address_stride_) % kPageBytes;
    is_read_ = traffic_.read_share > 0 && random_.chance(traffic_.read_share);
  }

  int draw_target() {
    const int self = static_cast<int>(next_.source);
    if (traffic_.pattern == Pattern::Hotspot && self != 0 && random_.chance(traffic_.hot_share)) return 0;
    if (traffic_.pattern != Pattern::Uniform && traffic_.pattern != Pattern::Hotspot) return partner_;
    const int other = static_cast<int>(random_.below(gpus_ - 1));
    return other + (other >= self ? 1 : 0);
  }

  bool try_write(Time now) {
    const std::optional<LocalPort> link = gpu_.outbox().claim(next_, *this, now);
    if (!link) return false;
    if (gpu_.config().invents_data) invent_data(next_, now);
    driver_.scoreboard_.on_issue(next_, offered_);
    gpu_.outbox().send(next_, *link, now);
    return true;
  }

  [[gnu::noinline]] bool try_read(Time now) {
    awaits_read_ = open_reads_ == kMostOpenReads;
    if (awaits_read_) return false;
    ++open_reads_;
    gpu_.submit({.opcode = Opcode::Read,
                 .target = next_.target,
                 .address = next_.address,
                 .bytes = next_.bytes,
                 .packet_bytes = kMaxPayloadBytes,
                 .listener = this},
                now);
    return true;
  }

  SyntheticDriver& driver_;
  const SyntheticTraffic& traffic_;
  Endpoint& gpu_;
  int gpus_;
  int partner_;
  unsigned address_stride_;
  Random random_;
  bool offers_;
  double slot_ps_;
  SlotClock slots_;
  std::int64_t slot_ = -1;
  std::int64_t end_slot_ = 0;
  Time end_ = 0;
  Packet next_;
  Time offered_ = 0;
  bool is_read_ = false;
  bool awaits_read_ = false;
  int open_reads_ = 0;
};

SyntheticDriver::SyntheticDriver(const Scenario& scenario, std::span<Endpoint* const> endpoints,
                                 Scoreboard& scoreboard, JobControl& control)
    : traffic_(std::get<SyntheticTraffic>(scenario.work)),
      scoreboard_(scoreboard),
      control_(control),
      may_stall_(std::ranges::count(scenario.faults, FaultKind::PortStall, &Fault::kind) > 0),
      idle_slots_(traffic_.load) {
  const int gpus = scenario.system.topology.gpu_count();
  const std::vector<int> cycle = random_cycle(gpus, scenario.seed);
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const Pattern pattern = traffic_.pattern;
    const bool offers = pattern == Pattern::Incast   ? gpu != 0
                        : pattern == Pattern::Stream ? gpu == 0
                                                     : pattern != Pattern::Idle;
    const int partner = pattern == Pattern::Incast ? 0 : pattern == Pattern::Stream ? 1 : cycle[gpu];
    generators_.push_back(std::make_unique<Generator>(*this, scenario, *endpoints[gpu], partner, offers));
    endpoints[gpu]->map(0, *this);
    if (offers) offering_flits_per_ps_ += flits_per_ps(scenario.system, static_cast<DeviceId>(gpu));
  }
}

SyntheticDriver::~SyntheticDriver() = default;

void SyntheticDriver::start(Time time) {
  start_ = time;
  unsettled_ = std::ssize(generators_);
  scoreboard_.measure_between(time + warm_up(), time + traffic_.duration);
  for (const auto& generator : generators_) generator->start(time);
  // Nobody waits for a posted write, so none would time out behind a stalled port.
  if (may_stall_) control_.expect_end_after(time + traffic_.duration);
}

void SyntheticDriver::report(Time /*end*/, Result& result) const {
  const double capacity = offering_flits_per_ps_ * static_cast<double>(traffic_.duration - warm_up());
  result.traffic.accepted_load =
      capacity == 0 ? 0 : static_cast<double>(scoreboard_.measured_flits()) / capacity;
}

void SyntheticDriver::serve(const Packet& request, Completer& completer, Time now) {
  request.opcode == Opcode::PostedWrite ? settle(now) : completer.complete(request, nullptr, now);
}

void SyntheticDriver::settle(Time now) {
  last_settled_ = std::max(last_settled_, now);
  if (--unsettled_ == 0) control_.finish(last_settled_);
}

}  // namespace nvlsim
