#include <algorithm>
#include <memory>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/json_output.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/system_options.h"
#include "nvlsim/tools/reliability/rare_events.h"

namespace nvlsim {
namespace {

struct MttfOptions {
  SystemOptions system;
  std::vector<std::string> bers;
  std::string burst = "0";
  std::string payload = "256";
  std::string samples = "10000";
  std::string seed = "1";
  bool json = false;
};

struct MttfRow {
  double ber;
  std::string event;
  std::string unit;
  RareRate rate;

  /// Each link fails in both its directions.
  Interval mttf_s(double links) const {
    const double each_s = 1 / (2 * links * rate.chances_per_s);
    return {each_s / rate.chance.value, each_s / rate.chance.high, each_s / rate.chance.low};
  }
  std::string_view method() const { return std::array{"sampled", "by_weight", "bound"}[index(rate.method)]; }
};

double links_per_rack(const System& system) {
  const Topology& topology = system.topology;
  const int links = topology.count(LinkKind::NvLink) + topology.count(LinkKind::Trunk);
  if (links == 0) throw InputError("{} has no NVLink", printable(system.name));
  return links / (1.0 + std::ranges::max(topology.devices, {}, &Device::rack).rack);
}

std::vector<double> read_bers(const MttfOptions& options, const LinkParameters& link) {
  std::vector<double> bers(options.bers.size());
  std::ranges::transform(options.bers, bers.begin(), [](const std::string& text) {
    return read_option("--ber", text, parse_number, kLowestRareBer, kHighestRareBer);
  });
  if (!bers.empty()) return bers;
  if (link.ber == 0) throw InputError("link.ber is 0, so nothing ever fails; give a rate such as --ber 1e-6");
  return {require_in_range(link.ber, kLowestRareBer, kHighestRareBer, "link.ber")};
}

/// Far beyond what a Time can hold.
std::string readable_span(double seconds) {
  constexpr double kDay = 86400;
  if (!std::isfinite(seconds)) return "no end";
  if (seconds >= 365.25 * kDay) return fmt::format("{:.3g} years", seconds / (365.25 * kDay));
  if (seconds >= 2 * kDay) return fmt::format("{:.3g} days", seconds / kDay);
  if (seconds >= 3600) return fmt::format("{:.3g} h", seconds / 3600);
  return readable_time(std::llround(seconds * kSecond));
}

std::string mttf_text(const MttfRow& row, double rack_links) {
  const bool is_bound = row.rate.method == RareMethod::Bound;
  std::string text = fmt::format("\n{} at BER {:g} ({})\n", row.event, row.ber, row.method());
  if (row.rate.chance.value == 0) return text + "  none among the samples\n";
  const auto add = [&](const std::string& label, const Interval& figure, std::string_view bound, auto show) {
    text += is_bound ? fmt::format("  {:<29}{} {}\n", label, bound, show(figure.value))
                     : fmt::format("  {:<29}{:<18}{} to {}\n", label, show(figure.value), show(figure.low),
                                   show(figure.high));
  };
  add("chance for each " + row.unit, row.rate.chance, "at most",
      [](double chance) { return fmt::format("{:.3g}", chance); });
  add("MTTF of a link", row.mttf_s(1), "at least", readable_span);
  add("MTTF of a rack", row.mttf_s(rack_links), "at least", readable_span);
  return text;
}

Json mttf_json(const std::vector<MttfRow>& rows, double rack_links) {
  Json events = Json::array();
  for (const MttfRow& row : rows) {
    events.push_back({{"ber", row.ber},
                      {"event", row.event},
                      {"per", row.unit},
                      {"method", row.method()},
                      {"chance", interval_json(row.rate.chance)},
                      {"link_mttf_s", interval_json(row.mttf_s(1))},
                      {"rack_mttf_s", interval_json(row.mttf_s(rack_links))}});
  }
  return events;
}

void estimate_mttf(const MttfOptions& options) {
  const System system = options.system.load();
  const LinkParameters& link = system.parameters.values().link;
  require_nvlink_format(link, "mttf");
  if (!system.wires.empty())
    throw InputError("{}: mttf takes one kind of link, and this wire has keys of its own",
                     system.wires.begin()->second.where);
  const double rack_links = links_per_rack(system);
  tell_notes(
      notes_on_unread_settings(system, features_of(system) | Features{Feature::Errors, Feature::Packets}));
  const double burst = read_option("--burst", options.burst, parse_number, 0, 0.99);
  const auto payload =
      static_cast<int>(read_option("--payload", options.payload, parse_size, 1, kMaxPayloadBytes));
  RareEvents events(link, 1 + (payload + kFlitBytes - 1) / kFlitBytes,
                    {.samples = read_option("--samples", options.samples, parse_integer, 100, 10'000'000),
                     .seed = read_seed(options.seed)});
  std::vector<MttfRow> rows;
  for (const double ber : read_bers(options, link)) {
    const LaneCondition lanes{.ber = ber, .burst = burst};
    if (link.fec.code != FecCode::None)
      rows.push_back({ber, "uncorrectable_codeword", "codeword", events.uncorrectable(lanes)});
    rows.push_back({ber, "crc_escape", "packet", events.crc_escape(lanes)});
  }
  if (options.json) {
    print_text(json_text({{"schema", "nvlsim.mttf/1"},
                          {"system", system.name},
                          {"links_per_rack", rack_links},
                          {"burst", burst},
                          {"payload_bytes", payload},
                          {"events", mttf_json(rows, rack_links)}}));
    return;
  }
  print_text(fmt::format("{}: {:g} links in a rack, full both ways with {}-byte packets; {}; 95% intervals\n",
                         printable(system.name), rack_links, payload,
                         burst > 0 ? fmt::format("bursts of {}", burst) : "independent errors"));
  for (const MttfRow& row : rows) print_text(mttf_text(row, rack_links));
  if (rows.back().rate.method == RareMethod::ByWeight && (burst > 0 || link.fec.code != FecCode::None)) {
    print_text(
        "\nby_weight takes wrong bits to lie anywhere in a packet. FEC and bursts cluster them, so read\n"
        "those figures as orders of magnitude: their intervals cover only the sampling.\n");
  }
}

}  // namespace

void add_mttf_command(Command program) {
  auto options = std::make_shared<MttfOptions>();
  Command command =
      program.subcommand("mttf", "Estimate the time to an uncorrectable codeword or a CRC escape");
  options->system.declare(command);
  command.repeated_option("--ber", "RATE", options->bers,
                          "Of every lane, before FEC; link.ber if none is given");
  command.option("--burst", "CHANCE", options->burst, "That a wrong symbol is followed by another");
  command.option("--payload", "BYTES", options->payload, "In each packet");
  command.option("--samples", "N", options->samples, "Error patterns for each amount of damage");
  command.option("--seed", "N", options->seed, "Seeds the patterns");
  command.flag("--json", options->json, "Print JSON");
  command.action([options] {
    estimate_mttf(*options);
    return ExitStatus::Done;
  });
}

}  // namespace nvlsim
