#include "nvlsim/tools/report/sweep_layout.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim::report {
namespace {

/// A key with more values than this was drawn at random, and makes no curves of its own.
constexpr std::size_t kMostCurveValues = 12;
constexpr std::size_t kMostTicks = 24;
/// Values that span this factor get a logarithmic axis.
constexpr double kWideSettings = 12;

/// Listed points can move several keys in step, such as a system with its number of GPUs.
bool follows(const StudyTable& table, const SweepKey& key, const SweepKey& x) {
  std::map<std::string_view, std::string_view> values;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view value = table.cell(row, key.name);
    if (values.try_emplace(table.cell(row, x.name), value).first->second != value) return false;
  }
  return key.name == x.name || key.places.size() <= kMostCurveValues;
}

}  // namespace

std::optional<double> magnitude_of(std::string_view text) {
  for (const auto parse : {+[](std::string_view typed) { return parse_number(typed); },
                           +[](std::string_view typed) { return in_units(parse_time(typed), kNanosecond); },
                           +[](std::string_view typed) { return static_cast<double>(parse_size(typed)); }}) {
    try {
      return parse(text);
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

std::string setting_of(const StudyTable& table, std::size_t row, const std::vector<std::string>& keys) {
  std::vector<std::string> values;
  for (const std::string& key : keys) {
    if (!table.cell(row, key).empty()) values.push_back(fmt::format("{} {}", key, table.cell(row, key)));
  }
  return join(values, ", ");
}

SweepKey::SweepKey(const StudyTable& table, std::string key) : name(std::move(key)) {
  for (std::size_t row = 0; row < table.rows(); ++row)
    places.try_emplace(table.cell(row, name), static_cast<double>(places.size()));
  is_numeric =
      std::ranges::all_of(places, [](const auto& place) { return magnitude_of(place.first).has_value(); });
  if (!is_numeric) return;
  for (auto& [text, place] : places) place = *magnitude_of(text);
}

Axis SweepKey::axis() const {
  Axis axis{name};
  for (const auto& [text, place] : places)
    axis.ticks.push_back({place, text.empty() ? "default" : std::string(text)});
  std::ranges::sort(axis.ticks, {}, &Tick::value);
  axis.logarithmic =
      is_numeric && axis.ticks[0].value > 0 && axis.ticks.back().value >= kWideSettings * axis.ticks[0].value;
  // Of very many values, round numbers show plain ones best, and a few of themselves those with a unit.
  if (is_numeric && axis.ticks.size() > kMostTicks &&
      std::isdigit(static_cast<unsigned char>(axis.ticks.back().label.back())) != 0)
    axis.ticks.clear();
  return axis;
}

SweepLayout::SweepLayout(const StudyTable& table) : x(table, "seed"), searched(table.searched_key()) {
  std::vector<SweepKey> keys;
  for (const std::string& name : table.varied_keys()) {
    if (name != searched) keys.emplace_back(table, name);
  }
  const auto fitness = [](const SweepKey& key) {
    return std::tuple(key.places.size() > 1, key.is_numeric, key.places.size());
  };
  if (!keys.empty()) x = *std::ranges::max_element(keys, {}, fitness);
  for (const SweepKey& key : keys) {
    if (follows(table, key, x)) continue;
    if (key.places.size() <= kMostCurveValues) curve_keys.push_back(key.name);
    is_scattered |= key.places.size() > kMostCurveValues;
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, "status") != "completed") continue;
    std::vector<std::string> values;
    values.reserve(curve_keys.size());
    for (const std::string& key : curve_keys)
      values.emplace_back(table.cell(row, key).empty() ? "default" : table.cell(row, key));
    const std::string label = join(values, ", ");
    auto curve = std::ranges::find(curves, label, &Curve::label);
    if (curve == curves.end()) curve = curves.insert(curve, {label});
    curve->rows[x.places.at(table.cell(row, x.name))].push_back(row);
    ++completed;
  }
}

}  // namespace nvlsim::report
