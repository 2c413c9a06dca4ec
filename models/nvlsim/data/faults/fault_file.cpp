#include <algorithm>
#include <map>
#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/toml_file.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/topology/place.h"
#include "nvlsim/data/faults/fault.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostFaults = 2000;
constexpr double kMostRecurrences = 20'000;
/// Of the conditions of one direction. Each takes a few hundred bytes.
constexpr double kMostChanges = 500'000;
constexpr std::int64_t kLargestSkewUi = 1000;
constexpr double kLowestRampBer = 1e-20;

/// What a kind's target may be.
enum class Reach : std::uint8_t { Any, OneLane, WholeLinks, Switches, Gpus };
/// A standing fault may begin and end like a timed one, but is there from boot unless told otherwise.
enum class Timing : std::uint8_t { Timed, Standing, Wiring, ByPacket };

struct Grammar {
  Reach reach;
  Timing timing;
  std::vector<std::string> keys;
};

Grammar grammar_of(FaultKind kind) {
  using enum FaultKind;
  using enum Reach;
  using enum Timing;
  switch (kind) {
    case Ber: return {Any, Timed, {"ber", "burst", "ramp_to", "ramp_time"}};
    case LaneDown: return {OneLane, Timed};
    case LaneStuck: return {OneLane, Timed, {"value"}};
    case BitFlip: return {WholeLinks, ByPacket, {"packet", "bits"}};
    case Skew: return {Any, Wiring, {"ui"}};
    case Polarity: return {Any, Wiring};
    case Reversal: return {WholeLinks, Wiring};
    case RateLimit: return {WholeLinks, Wiring, {"gbps"}};
    case NoLock: return {WholeLinks, Standing};
    case SwitchDown: return {Switches, Timed, {"linger"}};
    case GpuDown: return {Gpus, Timed, {"linger"}};
    case Seating: return {Any, Standing, {"gap_mm"}};
    case Cable: return {WholeLinks, Wiring, {"length_m"}};
    case Cooling: return {WholeLinks, Standing, {"efficiency", "coolant_c"}};
    default: return {WholeLinks, Timed};
  }
}

template <class Number>
auto within(Number (*parse)(std::string_view), std::type_identity_t<Number> least,
            std::type_identity_t<Number> most) {
  return [=](std::string_view text) { return require_in_range(parse(text), least, most); };
}

Time parse_start(std::string_view text) { return canonical(text) == "boot" ? kBoot : parse_time(text); }

Time parse_duration(std::string_view text) {
  const Time duration = parse_time(text);
  if (duration == 0) throw InputError("found 0; leave it out for a fault that stays");
  return duration;
}

Time parse_period(std::string_view text) {
  const Time period = parse_time(text);
  if (period == 0) throw InputError("found 0; expected a time such as 10ms");
  return period;
}

double parse_mtbf(std::string_view text) {
  const double mean_ps = parse_mean_time_ps(text);
  return mean_ps > 0 ? mean_ps : static_cast<double>(parse_period(text));
}

void read_noise(const TomlValue& table, Fault& fault) {
  const bool ramps = table.find("ramp_to") != nullptr || table.find("ramp_time") != nullptr;
  // A ramp multiplies, and so cannot start or end at 0.
  const auto parse_ber = within(parse_number, ramps ? kLowestRampBer : 0, kHighestBer);
  fault.ber = table.at("ber").read(parse_ber);
  fault.burst = table.read_or("burst", within(parse_number, 0, 0.99), 0);
  if (!ramps) return;
  fault.ramp_to = table.at("ramp_to").read(parse_ber);
  fault.ramp_time = fault.duration == kNever ? table.at("ramp_time").read(parse_period)
                                             : table.read_or("ramp_time", parse_period, fault.duration);
}

DirectedError read_flip(const TomlValue& table) {
  DirectedError flip{.packet = table.at("packet").read(within(parse_integer, 1, kLargestSize))};
  for (const TomlValue& bit : table.at("bits").items())
    flip.bits.push_back(
        static_cast<int>(bit.read(within(parse_integer, 0, kMaxPacketFlits * kFlitBits - 1))));
  return flip;
}

void read_values(const TomlValue& table, Fault& fault) {
  using enum FaultKind;
  switch (fault.kind) {
    case Ber: read_noise(table, fault); break;
    case LaneStuck: fault.stuck_at_one = table.read_or("value", within(parse_integer, 0, 1), 0) == 1; break;
    case BitFlip: fault.flip = read_flip(table); break;
    case Skew:
      fault.skew_ui = static_cast<int>(table.at("ui").read(within(parse_integer, 0, kLargestSkewUi)));
      break;
    case RateLimit: fault.max_rate_gbps = table.at("gbps").read(within(parse_number, 0, 1000)); break;
    case Seating: fault.gap_mm = table.at("gap_mm").read(within(parse_number, 0, 10)); break;
    case Cable: fault.cable_m = table.at("length_m").read(within(parse_number, 0.01, 100)); break;
    case Cooling:
      fault.efficiency = table.read_or("efficiency", within(parse_number, 0.05, 1), 1);
      fault.coolant_c = table.read_or("coolant_c", within(parse_number, 1, 100), 0);
      break;
    default: fault.linger = table.read_or("linger", parse_time, 0);
  }
}

void read_timing(const TomlValue& table, Timing timing, Time horizon, Fault& fault) {
  fault.every = table.read_or("every", parse_period, kNever);
  fault.mtbf_ps = table.read_or("mtbf", parse_mtbf, 0);
  const bool recurs = fault.every != kNever || fault.mtbf_ps > 0;
  const bool from_boot = timing == Timing::Wiring || (timing == Timing::Standing && !recurs);
  fault.at = table.read_or("at", parse_start, from_boot ? kBoot : 0);
  fault.duration = table.read_or("duration", parse_duration, kNever);
  fault.recurs_until = table.read_or("until", parse_time, horizon);

  const auto refuse_if = [&](bool wrong, const char* key, const char* why) {
    if (wrong) throw InputError("{}: {}", table.at(key).where(), why);
  };
  refuse_if(timing == Timing::Wiring && fault.at != kBoot, "at", "wiring is fixed; expected \"boot\"");
  refuse_if(recurs && fault.at == kBoot, "at",
            "a fault that comes again counts from the workload; expected a time");
  refuse_if(fault.every != kNever && fault.mtbf_ps > 0, "mtbf", "expected every or mtbf, not both");
  refuse_if(fault.every != kNever && fault.duration >= fault.every, "every",
            "expected a shorter duration beside it");
  if (table.find("until") == nullptr) return;
  refuse_if(!recurs, "until", "it ends every or mtbf; a single fault takes a duration");
  refuse_if(fault.recurs_until <= fault.at, "until", "expected a time after at");
}

/// Puts a fault on the channels and devices that its target names.
class Placer {
 public:
  Placer(Fault& fault, const Topology& topology)
      : fault_(fault),
        topology_(topology),
        kind_(fault_kind_names()[index(fault.kind)]),
        place_(find_place(topology, fault.target)) {}

  void place(Reach reach, const Parameters& parameters) {
    check_lane(reach, parameters);
    if (reach == Reach::Switches) keep_whole(DeviceKind::NvSwitch, "switch2 or switch_tray4");
    if (reach == Reach::Gpus) keep_whole(DeviceKind::Gpu, "gpu3 or node4");
    FaultSite whole = site_of(fault_.target, place_.ports);
    fault_.lane = place_.lane;
    fault_.channels = std::move(whole.channels);
    fault_.devices = std::move(whole.devices);
    if (fault_.mtbf_ps > 0) divide_into_sites();
  }

 private:
  void check_lane(Reach reach, const Parameters& parameters) const {
    int lanes = kMaxLanes;
    for (const PortId port : place_.ports)
      lanes = std::min(lanes, parameters.links[topology_[port].link_class].lanes);
    if (place_.lane >= lanes)
      throw InputError("found lane{}; these links have lanes 0 to {}", *place_.lane, lanes - 1);
    if (!place_.lane && reach == Reach::OneLane)
      throw InputError("{} needs one lane, such as gpu0.link0.rx.lane0; link_down takes a whole link", kind_);
    if (place_.lane && reach == Reach::WholeLinks)
      throw InputError("{} takes a link or one of its directions, not a lane", kind_);
  }

  bool names_whole_units() const { return !contains(fault_.target, "."); }

  void keep_whole(DeviceKind kind, std::string_view examples) {
    kills_devices_ = true;
    std::erase_if(place_.ports, [&](PortId port) { return topology_[topology_[port].device].kind != kind; });
    if (place_.ports.empty() || !names_whole_units())
      throw InputError("found {}; {} takes whole devices, such as {}", in_quotes(fault_.target), kind_,
                       examples);
  }

  FaultSite site_of(std::string name, const std::vector<PortId>& ports) const {
    std::set<PortId> channels;
    std::set<DeviceId> devices;
    for (const PortId port : ports) {
      if (place_.rx) channels.insert(port);
      if (place_.tx) channels.insert(topology_[port].peer);
      if (kills_devices_) devices.insert(topology_[port].device);
    }
    return {std::move(name), {channels.begin(), channels.end()}, {devices.begin(), devices.end()}};
  }

  std::string link_of(PortId port) const {
    const PortId peer = topology_[port].peer;
    const bool both_ways = place_.rx && place_.tx;
    const bool named_by_peer = both_ways && peer < port && std::ranges::binary_search(place_.ports, peer);
    std::string name = topology_[named_by_peer ? peer : port].name;
    if (!both_ways) name += place_.rx ? ".rx" : ".tx";
    return place_.lane ? fmt::format("{}.lane{}", name, *place_.lane) : name;
  }

  /// Each link, or each device, tray or rack, fails at times of its own.
  void divide_into_sites() {
    const bool by_unit = kills_devices_ || (fault_.kind == FaultKind::Cooling && names_whole_units());
    std::map<std::string, std::vector<PortId>> parts;
    for (const PortId port : place_.ports) {
      const Device& device = topology_[topology_[port].device];
      parts[by_unit ? unit_of(device, fault_.target) : link_of(port)].push_back(port);
    }
    for (const auto& [name, ports] : parts) fault_.sites.push_back(site_of(name, ports));
  }

  Fault& fault_;
  const Topology& topology_;
  const std::string& kind_;
  Place place_;
  bool kills_devices_ = false;
};

Fault read_fault(const TomlValue& table, const Topology& topology, const Parameters& parameters,
                 Time horizon) {
  const auto parse_kind = [](std::string_view text) {
    return FaultKind(choose("fault kind", text, fault_kind_names()));
  };
  Fault fault{.kind = table.at("kind").read(parse_kind)};
  Grammar grammar = grammar_of(fault.kind);
  std::vector<std::string>& keys = grammar.keys;
  keys.insert(keys.begin(), {"kind", "target"});
  if (grammar.timing != Timing::ByPacket) keys.emplace_back("at");
  if (grammar.timing == Timing::Timed || grammar.timing == Timing::Standing)
    keys.insert(keys.end(), {"duration", "every", "mtbf", "until"});
  table.allow_only(keys);

  read_timing(table, grammar.timing, horizon, fault);
  fault.target = trim(table.at("target").text());
  with_context(table.at("target").where(), [&] { Placer(fault, topology).place(grammar.reach, parameters); });
  read_values(table, fault);
  if (fault.linger > 0 && fault.at == kBoot)
    throw InputError("{}: a device that is dead at boot has no links to keep up", table.at("linger").where());
  return fault;
}

/// Keeps faults that ramp or come again within what a run can hold.
class Allowance {
 public:
  explicit Allowance(Time horizon) : horizon_(horizon) {}

  void charge(const Fault& fault, const TomlValue& table) {
    const bool is_random = fault.mtbf_ps > 0;
    if (!is_random && fault.every == kNever && fault.ramp_time == 0) return;
    const double period_ps = fault.mtbf_ps + static_cast<double>(is_random ? fault.duration : fault.every);
    const Time span = std::max<Time>(0, fault.recurs_until - std::max<Time>(0, fault.at));
    const double times = 1 + static_cast<double>(span) / period_ps;
    recurrences_ += (times - 1) * static_cast<double>(std::max<std::size_t>(1, fault.sites.size()));
    changes_ += times * (2 + fault.ramp_steps()) * static_cast<double>(fault.channels.size());
    if (recurrences_ > kMostRecurrences) {
      throw InputError(
          "{}: the faults would come about {:.0f} times, and the limit is {:.0f}; set until, which is {} "
          "unless given",
          table.line(), recurrences_, kMostRecurrences,
          horizon_ % kHour == 0 ? fmt::format("{}h", horizon_ / kHour) : exact_time(horizon_));
    }
    if (changes_ > kMostChanges) {
      throw InputError(
          "{}: the faults would change links about {:.0f} times, and the limit is {:.0f}; narrow the target "
          "or set until",
          table.line(), changes_, kMostChanges);
    }
  }

 private:
  Time horizon_;
  double recurrences_ = 0;
  double changes_ = 0;
};

}  // namespace

std::vector<Fault> read_faults(const TomlValue& file, const Topology& topology, const Parameters& parameters,
                               Time horizon) {
  file.allow_only({"fault"});
  const auto tables = file.at("fault").items();
  if (tables.size() > kMostFaults)
    throw InputError("{}: there are {} faults; the limit is {}", tables[kMostFaults].line(), tables.size(),
                     kMostFaults);
  std::vector<Fault> faults;
  faults.reserve(tables.size());
  Allowance allowance(horizon);
  for (const TomlValue& table : tables)
    allowance.charge(faults.emplace_back(read_fault(table, topology, parameters, horizon)), table);
  return faults;
}

std::vector<Fault> read_fault_file(const std::string& path, const Topology& topology,
                                   const Parameters& parameters, Time horizon) {
  return read_faults(read_toml_file(path), topology, parameters, horizon);
}

}  // namespace nvlsim
