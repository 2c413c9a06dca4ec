#include "nvlsim/engine/probes/sampler.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/engine/probes/error_spread.h"

namespace nvlsim {
namespace {

template <class Operation>
PortCounts slot_by_slot(const PortCounts& left, const PortCounts& right, Operation operation) {
  auto row = std::bit_cast<CountRow>(left);
  std::ranges::transform(row, std::bit_cast<CountRow>(right), row.begin(), operation);
  return std::bit_cast<PortCounts>(row);
}

Count scaled(Count whole, double share) { return std::llround(static_cast<double>(whole) * share); }

void note_phase(std::vector<PortPhase>& phases, std::size_t sample, const PortStatus& status) {
  const bool goes_on = !phases.empty() && phases.back().state == status.state &&
                       phases.back().active_lanes == status.active_lanes &&
                       phases.back().lane_rate_gbps == status.lane_rate_gbps;
  if (!goes_on) phases.push_back({sample, status.state, status.active_lanes, status.lane_rate_gbps});
}

/// Leaves in the history's counters only those that ever differ from the truth.
void drop_truthful_counters(PortHistory& history, const CounterView& counters) {
  for (const Series& truth : history.truth) {
    const auto read = std::ranges::lower_bound(history.counters, truth.slot, {}, &Series::slot);
    if (read != history.counters.end() && read->slot == truth.slot) {
      if (*read == truth) history.counters.erase(read);
    } else if (counters.present[count_slots()[truth.slot].spec]) {
      history.counters.insert(read, {truth.slot, {0}});
    }
  }
}

}  // namespace

/// One port's samples. Errors on idle flits and the flow level's replays are drawn later than the samples
/// that they precede, so the parts are kept apart until the end.
class Sampler::PortLog final : public IdleErrorObserver {
 public:
  PortLog(Fabric& fabric, PortId port, Random random) : fabric_(fabric), port_(port), random_(random) {
    if (NvLinkPort* nvlink = fabric.nvlink_port(port)) nvlink->rx().channel().set_idle_observer(*this);
  }

  void read(std::size_t sample, Time now) {
    reading_ = read_at_.size();
    const PortStatus status = fabric_.status_of(port_, now);
    reading_.reset();
    note_phase(phases_, sample, status);
    record(counted_, read_at_.size(), status.counts);
    read_at_.push_back(sample);
  }

  /// The times of its readings before the end.
  std::vector<Time> times_among(std::span<const Time> times) const {
    std::vector<Time> own;
    for (const std::size_t sample : read_at_) {
      if (sample < times.size()) own.push_back(times[sample]);
    }
    return own;
  }

  /// For the reading that comes next.
  void note_flows(const PortCounts& counts, Links::Expected expected) {
    record(moved_, read_at_.size(), counts);
    if (expected.failures + expected.timeouts == 0) return;
    expected_.resize(read_at_.size());
    expected_.push_back(expected);
  }

  /// Deals out the `rewinds` that the flow level has drawn for this sender. Each follows a timeout, or one of
  /// the failures that the `receiver` counted in the same interval. The last note is the end's.
  void spread_rewinds(Count rewinds, const PortLog& receiver, Count all_failures) {
    if (rewinds == 0 || expected_.empty()) return;
    std::vector<ErrorStretch> stretches;
    Links::Expected before;
    Count failures = 0;
    for (const Links::Expected& now : expected_) {
      const Count so_far = &now == &expected_.back() ? all_failures : receiver.failures_at(stretches.size());
      const Count added = std::clamp(so_far, failures, all_failures) - failures;
      const double expected = now.failures - before.failures;
      stretches.push_back({added, expected > 0 ? (now.replays - before.replays) / expected : 0});
      failures += added;
      before = now;
    }
    const auto timeouts_at = [&](std::size_t reading) { return scaled(1, expected_[reading].timeouts); };
    for (const Count replays :
         spread_replays(rewinds - timeouts_at(expected_.size() - 1), stretches, random_)) {
      const Count so_far = replays + timeouts_at(replay_shares_.size());
      replay_shares_.push_back(static_cast<double>(so_far) / static_cast<double>(rewinds));
    }
  }

  /// Replays that chance has crowded into one interval cannot resend more than its wire holds, so their flits
  /// spill into the next, or at the end into those before. `room` has each interval's, as a share of them
  /// all.
  void spread_resent_flits(std::span<const double> room) {
    if (replay_shares_.empty()) return;
    flit_shares_.assign(room.size() + 1, 0);
    for (std::size_t n = 1; n < room.size(); ++n)
      flit_shares_[n] = std::min(replay_shares_[n], flit_shares_[n - 1] + room[n - 1]);
    flit_shares_.back() = 1;
    for (std::size_t n = room.size(); n-- > 1;)
      flit_shares_[n] = std::max(flit_shares_[n], flit_shares_[n + 1] - room[n]);
  }

  /// `moved` is what the flow level knew before it drew the replays, and `added` after.
  PortHistory history(std::size_t last_sample, PortStatus last, const PortCounts& moved,
                      const PortCounts& added, const PortLog& peer) {
    const PortCounts drawn = slot_by_slot(added, moved, std::minus());
    PortHistory history;
    PortCounts flowed{};
    std::size_t reading = 0;
    for (; reading < read_at_.size() && read_at_[reading] < last_sample; ++reading) {
      // The flow level deals its bytes out afresh each time, and rounding must not make a count fall.
      flowed =
          slot_by_slot(flowed, counts_at(moved_, reading), [](Count a, Count b) { return std::max(a, b); });
      flowed = slot_by_slot(flowed, moved, [](Count a, Count b) { return std::min(a, b); });
      PortCounts counts = slot_by_slot(counts_at(counted_, reading), counts_at(idle_, reading), std::plus());
      counts = slot_by_slot(counts, flowed, std::plus());
      if (!replay_shares_.empty() || !peer.replay_shares_.empty()) counts += replays_at(reading, drawn, peer);
      const PortPhase& phase =
          *std::prev(std::ranges::upper_bound(phases_, read_at_[reading], {}, &PortPhase::first_sample));
      append(history, read_at_[reading], {phase.state, phase.active_lanes, phase.lane_rate_gbps, counts});
    }
    last.counts += added;
    drop_truthful_counters(history, append(history, last_sample, last).counters);
    if (reading == last_sample) history.read_at.clear();
    counted_ = idle_ = moved_ = {};
    return history;
  }

 private:
  /// A reading that fell into a stretch of idle codewords, and after how many of them.
  struct Undrawn {
    std::size_t reading;
    Count codewords;
  };

  bool defers_draw(Count idle_codewords) override {
    if (!reading_) return false;
    // A frame that is arriving has been counted to its end, so the idle codewords can seem to be fewer.
    undrawn_.push_back(
        {*reading_, std::max(idle_codewords, undrawn_.empty() ? 0 : undrawn_.back().codewords)});
    return true;
  }

  void on_drawn(Count idle_codewords, const PortCounts& before, const PortCounts& after) override {
    if (undrawn_.empty()) return;
    const PortCounts errors = slot_by_slot(after, before, std::minus());
    const Count clean =
        idle_codewords -
        std::accumulate(errors.fec_histogram.begin(), errors.fec_histogram.end(), errors.fec_uncorrectable);
    ErrorSpread spread(errors);
    for (const auto [reading, codewords] : undrawn_) {
      const double share =
          std::min(1.0, static_cast<double>(codewords) / static_cast<double>(idle_codewords));
      PortCounts so_far = spread.until(share, random_);
      so_far.fec_histogram[0] = std::min(clean, scaled(clean, share));
      record(idle_, reading, so_far);
    }
    // From the next reading on, the channel's own counts hold them.
    record(idle_, undrawn_.back().reading + 1, {});
    undrawn_.clear();
  }

  Count failures_at(std::size_t reading) const {
    return counts_at(counted_, reading).crc_flit_errors + counts_at(idle_, reading).crc_flit_errors;
  }

  double replay_share(std::size_t reading) const {
    return replay_shares_.empty() ? 0 : replay_shares_[reading];
  }

  PortCounts replays_at(std::size_t reading, const PortCounts& drawn, const PortLog& peer) const {
    PortCounts counts =
        slot_by_slot(drawn, {}, [&](Count total, Count) { return scaled(total, replay_share(reading)); });
    counts.replays_rx = scaled(drawn.replays_rx, peer.replay_share(reading));
    for (const auto resent : {&PortCounts::replayed_flits_tx, &PortCounts::plr_resent_codewords})
      counts.*resent = flit_shares_.empty() ? 0 : scaled(drawn.*resent, flit_shares_[reading]);
    return counts;
  }

  PortRecord append(PortHistory& history, std::size_t sample, const PortStatus& status) {
    PortRecord port = fabric_.record_of(port_, status);
    note_phase(history.phases, sample, status);
    record(history.truth, history.read_at.size(), port.truth.values);
    record(history.counters, history.read_at.size(), port.counters.values);
    history.read_at.push_back(sample);
    return port;
  }

  Fabric& fabric_;
  PortId port_;
  Random random_;
  std::optional<std::size_t> reading_;  // that is being taken
  std::vector<std::size_t> read_at_;
  std::vector<PortPhase> phases_;
  CountLog counted_;  // by the port itself
  CountLog idle_;     // errors that it had yet to draw
  CountLog moved_;    // by the flow level
  std::vector<Undrawn> undrawn_;
  // By reading:
  std::vector<Links::Expected> expected_;
  std::vector<double> replay_shares_;
  std::vector<double> flit_shares_;
};

Sampler::Sampler(const Scenario& scenario, Fabric& fabric, const FluidModel* flows)
    : scenario_(scenario), fabric_(fabric), flows_(flows) {
  const std::vector<Port>& ports = scenario.system.topology.ports;
  if (reads_only_changes(scenario)) plan_.emplace(scenario, fabric);
  for (std::size_t id = 0; id < ports.size(); ++id) {
    logs_.push_back(std::make_unique<PortLog>(fabric, static_cast<PortId>(id),
                                              Random(scenario.seed, ports[id].name + ".samples")));
  }
  Timebase& timebase = fabric.timebase();
  fabric.manager().on_start([&timebase](Time start) { timebase.pause = start; });
  timebase.on_pause = [this, &timebase] {
    if (timebase.pause < fabric_.manager().end_time()) {
      if (take()) return;
      sc_core::sc_pause();
    }
    timebase.pause = kNever;
  };
}

Sampler::~Sampler() = default;

bool Sampler::take() {
  const Time now = fabric_.timebase().pause;
  const Time time = now - fabric_.manager().start_time();
  const FluidModel::CountSnapshot snapshot =
      flows_ != nullptr ? flows_->snapshot(now) : FluidModel::CountSnapshot{};
  const std::vector<bool> wanted = plan_ ? plan_->links_to_read(time, flows_ != nullptr ? &snapshot : nullptr)
                                         : std::vector(logs_.size(), true);
  // One of each port is kept for the end.
  readings_ += std::ranges::count(wanted, true);
  overrun_ = readings_ + std::ssize(logs_) > kMostPortReadings;
  if (overrun_) return false;
  for (std::size_t id = 0; id < logs_.size(); ++id) {
    if (!wanted[id]) continue;
    if (flows_ != nullptr) logs_[id]->note_flows(snapshot.ports[id], snapshot.expected[id]);
    logs_[id]->read(times_.size(), now);
  }
  times_.push_back(time);
  if (snapshot.steps) steps_.push_back(*snapshot.steps);
  fabric_.timebase().pause = later_by(now, scenario_.sample_interval);
  return true;
}

void Sampler::refuse_overrun() const {
  if (!overrun_) return;
  const Time interval = scenario_.sample_interval;
  if (!plan_) check_sample_count(logs_.size(), interval, std::ssize(times_) * interval + 1);
  throw InputError(
      "--sample-every is {}, and the ports that change fill a result's {} readings in {}; expected a longer "
      "interval",
      exact_time(interval), kMostPortReadings, readable_time(times_.back()));
}

void Sampler::catch_up() {
  const FabricManager& manager = fabric_.manager();
  if (manager.end_time() <= manager.start_time()) return;
  if (!plan_)
    check_sample_count(logs_.size(), scenario_.sample_interval, manager.end_time() - manager.start_time());
  while (fabric_.timebase().pause < manager.end_time()) {
    if (!take()) refuse_overrun();
  }
}

std::vector<double> Sampler::room_for(Count flits, PortId port, std::span<const Time> times, Time end) const {
  std::vector<double> room(times.size());
  if (flits == 0) return room;
  const LinkParameters& link = scenario_.link(port);
  const double all_ps = static_cast<double>(flits) * flit_time_ps(link, full_format(link));
  for (std::size_t n = 0; n < times.size(); ++n)
    room[n] = static_cast<double>((n + 1 < times.size() ? times[n + 1] : end) - times[n]) / all_ps;
  return room;
}

Samples Sampler::finish(Time reading_time, std::span<const PortCounts> added) {
  const Topology& topology = scenario_.system.topology;
  std::vector<PortCounts> moved(logs_.size());
  std::optional<double> all_steps;
  if (flows_ != nullptr) {
    FluidModel::CountSnapshot snapshot = flows_->snapshot(reading_time);
    all_steps = snapshot.steps;
    moved = std::move(snapshot.ports);
    for (std::size_t id = 0; id < logs_.size(); ++id) {
      logs_[id]->note_flows(moved[id], snapshot.expected[id]);
      const PortId receiver = topology.ports[id].peer;
      logs_[id]->spread_rewinds(added[id].replays_tx + added[id].plr_retries, *logs_[index(receiver)],
                                fabric_.status_of(receiver, reading_time).counts.crc_flit_errors);
    }
  }
  // The end may have become known only after some later samples were taken.
  const Time length = std::max<Time>(0, fabric_.manager().end_time() - fabric_.manager().start_time());
  Samples samples{.times = {times_.begin(), std::ranges::lower_bound(times_, length)}};
  for (std::size_t id = 0; id < added.size(); ++id)
    logs_[id]->spread_resent_flits(room_for(added[id].replayed_flits_tx, static_cast<PortId>(id),
                                            logs_[id]->times_among(samples.times), length));
  for (std::size_t id = 0; id < logs_.size(); ++id) {
    const Port& port = topology.ports[id];
    (is_nvlink(port.kind) ? samples.ports : samples.host_ports)
        .push_back(logs_[id]->history(samples.times.size(),
                                      fabric_.status_of(static_cast<PortId>(id), reading_time), moved[id],
                                      added.empty() ? PortCounts{} : added[id], *logs_[index(port.peer)]));
  }
  if (all_steps) {
    samples.steps.assign(steps_.begin(), steps_.begin() + std::ssize(samples.times));
    samples.steps.push_back(*all_steps);
  }
  samples.times.push_back(length);
  return samples;
}

}  // namespace nvlsim
