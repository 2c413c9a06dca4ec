#include <algorithm>
#include <set>

#include "nvlsim/core/text.h"
#include "nvlsim/core/toml_file.h"
#include "nvlsim/core/units.h"
#include "nvlsim/faults/fault.h"
#include "nvlsim/protocol/packet.h"
#include "nvlsim/topology/place.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostFaults = 2000;
constexpr std::int64_t kLargestSkewUi = 1000;

template <class Number>
auto within(Number (*parse)(std::string_view), std::type_identity_t<Number> least,
            std::type_identity_t<Number> most) {
  return [=](std::string_view text) {
    const Number value = parse(text);
    if (value < least || value > most) throw InputError("found {}; expected {} to {}", value, least, most);
    return value;
  };
}

Time parse_start(std::string_view text) { return canonical(text) == "boot" ? kBoot : parse_time(text); }

Time parse_duration(std::string_view text) {
  const Time duration = parse_time(text);
  if (duration == 0) throw InputError("found 0; leave it out for a fault that stays");
  return duration;
}

/// The keys that a kind takes beside `kind` and `target`.
std::vector<std::string> keys_of(FaultKind kind) {
  switch (kind) {
    case FaultKind::Ber: return {"ber", "burst", "at", "duration"};
    case FaultKind::LaneStuck: return {"value", "at", "duration"};
    case FaultKind::LaneDown:
    case FaultKind::LinkDown: return {"at", "duration"};
    case FaultKind::BitFlip: return {"packet", "bits"};
    case FaultKind::Skew: return {"ui", "at"};
    case FaultKind::RateLimit: return {"gbps", "at"};
    default: return {"at"};
  }
}

void read_values(const TomlValue& table, Fault& fault) {
  if (fault.kind == FaultKind::Ber) {
    fault.ber = table.at("ber").read(within(parse_number, 0, 0.5));
    fault.burst = table.read_or("burst", within(parse_number, 0, 0.99), 0);
  } else if (fault.kind == FaultKind::LaneStuck) {
    fault.stuck_at_one = table.read_or("value", within(parse_integer, 0, 1), 0) == 1;
  } else if (fault.kind == FaultKind::BitFlip) {
    fault.flip.packet = table.at("packet").read(within(parse_integer, 1, kLargestSize));
    for (const TomlValue& bit : table.at("bits").items()) {
      fault.flip.bits.push_back(
          static_cast<int>(bit.read(within(parse_integer, 0, kMaxPacketFlits * kFlitBits - 1))));
    }
  } else if (fault.kind == FaultKind::Skew) {
    fault.skew_ui = static_cast<int>(table.at("ui").read(within(parse_integer, 0, kLargestSkewUi)));
  } else if (fault.kind == FaultKind::RateLimit) {
    fault.max_rate_gbps = table.at("gbps").read(within(parse_number, 0, 1000));
  }
}

void place_fault(Fault& fault, const Topology& topology, const LinkParameters& link) {
  using enum FaultKind;
  const Place place = find_place(topology, fault.target);
  const std::string& kind = fault_kind_names()[index(fault.kind)];
  if (place.lane >= link.lanes) {
    throw InputError("found lane{}; these links have lanes 0 to {}", *place.lane, link.lanes - 1);
  }
  if (!place.lane && (fault.kind == LaneDown || fault.kind == LaneStuck)) {
    throw InputError("{} needs one lane, such as gpu0.link0.rx.lane0; link_down takes a whole link", kind);
  }
  if (place.lane && (fault.kind == LinkDown || fault.kind == BitFlip || fault.kind == Reversal ||
                     fault.kind == RateLimit)) {
    throw InputError("{} takes a link or one of its directions, not a lane", kind);
  }
  fault.lane = place.lane;
  std::set<PortId> channels;
  for (const PortId port : place.ports) {
    if (place.rx) channels.insert(port);
    if (place.tx) channels.insert(topology[port].peer);
  }
  fault.channels.assign(channels.begin(), channels.end());
}

Fault read_fault(const TomlValue& table, const Topology& topology, const LinkParameters& link) {
  const auto parse_kind = [](std::string_view text) {
    return FaultKind(choose("fault kind", text, fault_kind_names()));
  };
  Fault fault{.kind = table.at("kind").read(parse_kind)};
  std::vector<std::string> keys = keys_of(fault.kind);
  keys.insert(keys.begin(), {"kind", "target"});
  table.allow_only(keys);

  fault.target = trim(table.at("target").text());
  with_context(table.at("target").where(), [&] { place_fault(fault, topology, link); });
  const bool is_wiring = fault.kind >= FaultKind::Skew;
  fault.at = table.read_or("at", parse_start, is_wiring ? kBoot : 0);
  if (is_wiring && fault.at != kBoot)
    throw InputError("{}: wiring is fixed; expected \"boot\"", table.at("at").where());
  fault.duration = table.read_or("duration", parse_duration, kNever);
  read_values(table, fault);
  return fault;
}

}  // namespace

std::vector<Fault> read_fault_file(const std::string& path, const Topology& topology,
                                   const LinkParameters& link) {
  const TomlValue file = read_toml_file(path);
  file.allow_only({"fault"});
  const auto tables = file.at("fault").items();
  if (tables.size() > kMostFaults)
    throw InputError("{} holds {} faults; the limit is {}", printable(path), tables.size(), kMostFaults);
  std::vector<Fault> faults;
  faults.reserve(tables.size());
  for (const TomlValue& table : tables) faults.push_back(read_fault(table, topology, link));
  return faults;
}

}  // namespace nvlsim
