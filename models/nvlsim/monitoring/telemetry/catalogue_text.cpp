#include "nvlsim/monitoring/telemetry/catalogue_text.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/telemetry/clearing.h"
#include "nvlsim/monitoring/telemetry/dcgm_fields.h"
#include "nvlsim/monitoring/telemetry/kernel_codes.h"

namespace nvlsim {
namespace {

constexpr std::array<std::string_view, 3> kEndNames{"sender", "receiver", "both"};
constexpr std::array<std::string_view, 4> kFamilyTitles{"Every GPU", "GPUs of generations 1 to 4",
                                                        "Generation 5", "Switches of generations 2 to 4"};
constexpr int kFirstSwitchGeneration = 2;

CounterGroup group_of(const Counter& row) {
  return row.source.empty() ? CounterGroup::Errors : counter_specs()[*row.source_position()].shown_in.group;
}

/// The generations, by the bits of the register there; under 0 are those that lack it.
std::map<int, std::vector<int>> generations_by_bits(const Counter& row, Generations generations) {
  std::map<int, std::vector<int>> by_bits;
  const bool on_switch = row.family == CounterFamily::Switch;
  for (const Parameters& each : generations) {
    const bool exists = !on_switch || each.link.generation >= kFirstSwitchGeneration;
    by_bits[exists ? row.bits_on({&each.link, on_switch, each.counters}) : 0].push_back(each.link.generation);
  }
  return by_bits;
}

std::string widths_text(const Counter& row, Generations generations) {
  if (row.is_ber()) return "12";
  if (!row.is_by_link()) return "";
  std::map<int, std::vector<int>> by_bits = generations_by_bits(row, generations);
  by_bits.erase(0);
  std::vector<std::string> widths;
  widths.reserve(by_bits.size());
  for (const auto& [bits, where] : by_bits)
    widths.push_back(by_bits.size() == 1 ? std::to_string(bits)
                                         : fmt::format("{} on {}", bits, as_ranges(where)));
  return join(widths, "; ");
}

std::string overflow_text(const Counter& row) {
  if (row.is_ber() || !row.is_by_link()) return "";
  return group_of(row) == CounterGroup::Throughput ? "wraps" : "sticks";
}

std::string clearing_text(const Counter& row) {
  if (!row.is_by_link()) return "";
  const bool on_switch = row.family == CounterFamily::Switch;
  if (clears(ClearCommand::Errors, group_of(row), on_switch)) return "errors, all";
  return clears(ClearCommand::Throughput, group_of(row), on_switch) ? "throughput, all" : "all";
}

std::string nvml_text(const Counter& row) {
  const auto [field, error_counter, older] = row.nvml;
  const int elements = row.elements(kMaxLanes);
  std::vector<std::string> parts;
  if (field != 0)
    parts.push_back(elements == 1 ? std::to_string(field)
                                  : fmt::format("{}-{}", field, field + elements - 1));
  if (error_counter >= 0) parts.push_back(fmt::format("error counter {}", error_counter));
  if (older.total != 0) {
    parts.push_back(fmt::format("older {}-{},{}-{}, total {}", older.of_link(0), older.of_link(5),
                                older.of_link(6), older.of_link(11), older.total));
  }
  return join(parts, "; ");
}

std::string dcgm_text(const Counter& row) {
  const DcgmNames& names = row.dcgm;
  const bool has_elements = row.elements(kMaxLanes) > 1;
  std::vector<std::string> parts;
  if (names.id != 0)
    parts.push_back(fmt::format("{} {}{}",
                                has_elements ? std::string(names.other_ids) : std::to_string(names.id),
                                kDcgmPrefix, names.name));
  if (names.older_id != 0)
    parts.push_back(fmt::format("older {} {}{}", names.older_id, kDcgmPrefix, names.older_name));
  if (!has_elements && !names.other_ids.empty()) parts.push_back(fmt::format("by link {}", names.other_ids));
  return join(parts, "; ");
}

std::string with_n(std::string_view pattern) { return fmt::format(fmt::runtime(pattern), 'N'); }

/// The names that stand for a counter, in canonical form.
std::vector<std::string> names_of(const Counter& row) {
  std::vector<std::string> names{std::string(row.name), std::string(row.source)};
  const auto add_id = [&](std::string_view tool, int id) {
    if (id != 0) names.insert(names.end(), {std::to_string(id), fmt::format("{}:{}", tool, id)});
  };
  for (int element = 0; element < row.elements(kMaxLanes); ++element) {
    names.push_back(slot_name({row.id, element}));
    for (const std::string_view label : {row.smi_label, row.dcgmi_label})
      names.push_back(canonical(with_element(label, element)));
    if (row.nvml.field != 0) add_id("nvml", row.nvml.field + element);
  }
  for (int link = 0; link < OlderNvmlFields::kLinks && row.nvml.older.total != 0; ++link)
    add_id("nvml", row.nvml.older.of_link(link));
  add_id("nvml", row.nvml.older.total);
  add_id("dcgm", row.dcgm.id);
  add_id("dcgm", row.dcgm.older_id);
  for (const int id : numbers_in(row.dcgm.other_ids, kMaxEndpointPorts).value_or(std::vector<int>()))
    add_id("dcgm", id);
  std::erase(names, "");
  return names;
}

/// A counter's own name is for it alone, although a register may go by the same.
std::vector<const Counter*> counters_called(std::string_view name) {
  const std::string wanted = canonical(name);
  const auto own = std::ranges::find(catalogue(), wanted, &Counter::name);
  if (own != catalogue().end()) return {&*own};
  if (const std::optional<DcgmField> field = dcgm_field_named(name)) return {&counter(field->slot.id)};
  std::vector<const Counter*> found;
  for (const Counter& row : catalogue()) {
    if (std::ranges::count(names_of(row), wanted) > 0) found.push_back(&row);
  }
  return found;
}

std::string explain_row(const Counter& row, Generations generations) {
  std::string text;
  for (const auto& [heading, fact] : facts_about(row, generations)) {
    if (!fact.empty()) text += fmt::format("{:<16}{}\n", heading, fact);
  }
  return text;
}

std::string markdown_row(const std::vector<std::string>& cells) {
  return fmt::format("| {} |\n", join(cells, " | "));
}

std::string markdown_head(const std::vector<std::string>& titles) {
  return markdown_row(titles) + markdown_row(std::vector<std::string>(titles.size(), "---"));
}

std::string family_as_markdown(CounterFamily family, Generations generations) {
  std::string meanings =
      markdown_head({"Name", "Counts", "End", "Unit", "Bits", "When full", "Cleared by", "Basis"});
  std::string names = markdown_head({"Name", "nvidia-smi", "dcgmi", "NVML", "DCGM"});
  for (const Counter& row : catalogue()) {
    if (row.family != family) continue;
    const CounterFacts facts = facts_about(row, generations);
    std::map<std::string_view, std::string> fact(facts.begin(), facts.end());
    const std::string name = fmt::format("`{}`", row.name);
    meanings += markdown_row({name, fact["meaning"], fact["end"], fact["unit"], fact["bits"],
                              fact["overflow"], fact["cleared_by"], fact["basis"]});
    names += markdown_row({name, fact["nvidia_smi"], fact["dcgmi"], fact["nvml"], fact["dcgm"]});
  }
  return fmt::format("### {}\n\n{}\n{}\n", kFamilyTitles[index(family)], meanings, names);
}

std::string counts_as_markdown() {
  constexpr auto kNeeds =
      std::to_array<std::string_view>({"all", "NVLink", "packet replay", "codeword retry", "FEC",
                                       "Reed-Solomon", "switch", "another framing"});
  static_assert(kNeeds.size() == index(Needs::OwnFraming) + 1);
  std::string text = "### The counts of a result\n\n" +
                     markdown_head({"Name", "Unit", "Exists with", "In `counters`", "Basis", "Counts"});
  for (const CounterSpec& spec : counter_specs()) {
    const CounterRegister& shown = spec.shown_in;
    text += markdown_row({fmt::format("`{}`", spec.name), std::string(spec.unit),
                          std::string(kNeeds[index(spec.needs)]),
                          shown.group == CounterGroup::TruthOnly ? "no"
                          : shown.gpu == 0                       ? "on generation 5"
                                                                 : "yes",
                          basis_names()[index(spec.basis)], std::string(spec.meaning)});
  }
  return text;
}

}  // namespace

CounterFacts facts_about(const Counter& row, Generations generations) {
  std::map<int, std::vector<int>> by_bits = generations_by_bits(row, generations);
  const std::vector<int> lacking = by_bits[0];
  std::vector<int> having;
  for (const Parameters& each : generations) {
    if (std::ranges::count(lacking, each.link.generation) == 0) having.push_back(each.link.generation);
  }
  const bool is_hidden_on_hopper = row.dcgm.older_id != 0;
  return {{"name", std::string(row.name)},
          {"meaning", std::string(row.meaning)},
          {"device", row.family == CounterFamily::Switch ? "switch" : "GPU"},
          {"generations", as_ranges(having)},
          {"unsupported",
           (lacking.empty() ? "" : "on generation " + as_ranges(lacking)) +
               (is_hidden_on_hopper ? "; its older fields on 4, by counters.hopper_older_fields" : "")},
          {"end", row.form == CounterForm::LastCode ? "" : std::string(kEndNames[index(row.end)])},
          {"unit", std::string(row.unit)},
          {"bits", widths_text(row, generations)},
          {"overflow", overflow_text(row)},
          {"cleared_by", clearing_text(row)},
          {"basis", basis_names()[index(row.basis)]},
          {"nvidia_smi", with_n(row.smi_label)},
          {"dcgmi", std::string(row.dcgmi_label)},
          {"nvml", nvml_text(row)},
          {"dcgm", with_n(dcgm_text(row))},
          {"dcgm_4_6", with_n(renamed_fields_text(row))},
          {"dmon", with_n(dmon_columns_text(row))},
          {"result_key", std::string(row.source)}};
}

std::string list_counters(Generations generations) {
  constexpr std::string_view kRow = "{:<20} {:<11} {:<9} {:<13} {:<17} {:>4} {:>5}  {}\n";
  const auto id_text = [](int id) { return id == 0 ? "-" : std::to_string(id); };
  std::string text = fmt::format(kRow, "name", "on", "end", "unit", "bits", "NVML", "DCGM", "counts");
  for (const Counter& row : catalogue()) {
    const CounterFacts facts = facts_about(row, generations);
    std::map<std::string_view, std::string> fact(facts.begin(), facts.end());
    text += fmt::format(kRow, row.name, fact["device"] + " " + fact["generations"], fact["end"], row.unit,
                        fact["bits"], id_text(row.nvml.field != 0 ? row.nvml.field : row.nvml.older.total),
                        id_text(row.dcgm.id != 0 ? row.dcgm.id : row.dcgm.older_id), row.meaning);
  }
  return text;
}

std::string counters_as_markdown(Generations generations) {
  std::string text;
  for (std::size_t family = 0; family < kFamilyTitles.size(); ++family)
    text += family_as_markdown(static_cast<CounterFamily>(family), generations);
  return text + counts_as_markdown();
}

std::vector<CounterSlot> slots_called(std::string_view name) {
  if (const std::optional<DcgmField> field = dcgm_field_named(name)) return {field->slot};
  std::string wanted = canonical(name);
  // As a result spells a bin or a lane.
  std::optional<int> element;
  if (const std::size_t open = wanted.find('['); open != std::string::npos && wanted.ends_with(']')) {
    element = number_in<int>(std::string_view(wanted).substr(open + 1, wanted.size() - open - 2));
    if (element) wanted.resize(open);
  }
  std::vector<CounterSlot> all;
  std::vector<CounterSlot> named;
  for (const Counter* row : counters_called(wanted)) {
    // Of those that are read from one register, each family's first is the plain count.
    if (std::ranges::any_of(all, [&](CounterSlot slot) { return counter(slot.id).family == row->family; }))
      continue;
    for (int each = 0; each < row->elements(kMaxLanes); ++each) {
      all.push_back({row->id, each});
      if (element
              ? each == element
              : wanted == slot_name(all.back()) || wanted == canonical(with_element(row->smi_label, each)))
        named.push_back(all.back());
    }
  }
  if (!named.empty() || (!all.empty() && !element)) return named.empty() ? all : named;
  std::vector<std::string> known;
  for (const Counter& row : catalogue()) known.emplace_back(row.name);
  throw unknown_name("counter that a tool can read", name, known);
}

std::string explain_counter(std::string_view name, Generations generations) {
  std::vector<std::string> explained;
  for (const Counter* row : counters_called(name)) explained.push_back(explain_row(*row, generations));
  if (!explained.empty()) return join(explained, "\n");
  if (const std::optional<std::string> code = explain_kernel_code(name)) return *code;
  std::vector<std::string> known;
  for (const CounterSpec& spec : counter_specs()) {
    if (spec.name == canonical(name))
      return fmt::format("{} ({}) is in a result, and no tool shows it: {}\n", spec.name, spec.unit,
                         spec.meaning);
    known.emplace_back(spec.name);
  }
  for (const Counter& row : catalogue()) known.emplace_back(row.name);
  throw unknown_name("counter", name, known);
}

}  // namespace nvlsim
