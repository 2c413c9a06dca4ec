#include "nvlsim/tools/validation/held_out.h"

#include <fmt/core.h>

#include <cmath>

#include "nvlsim/tools/validation/calibration.h"

namespace nvlsim {
namespace {

using Errors = std::array<std::vector<double>, kFitNames.size()>;

/// None if that stage has no such fold.
std::optional<Assignments> values_without(const std::string& left_out, const std::string& family,
                                          const FitStage& stage) {
  Assignments values;
  for (const Fold& fold : bundled_folds()) {
    if (fold.family != family || fold.left_out != left_out) continue;
    std::ranges::copy(fold.values, back_inserter(values));
    if (fold.stage == stage.name) return values;
  }
  return std::nullopt;
}

std::vector<std::string> groups_of(const Experiment& experiment, const Reading& reading) {
  if (is_for_experts(experiment.variant.kernel)) return {experiment.name()};
  if (experiment.variant.library != Library::Auto)
    return {fmt::format("{} on {}", experiment.name(), experiment.system)};
  std::vector<std::string> groups{"NCCL"};
  if (reading.size_bytes >= kLargeBytes) groups.emplace_back("NCCL from 64 MiB");
  if (experiment.system == "a100-quad") groups.emplace_back("NCCL on a100-quad");
  if (experiment.system == "gb300-nvl72" && experiment.kind == CollectiveKind::AllToAll)
    groups.push_back(fmt::format("NCCL's alltoall on {} GB300s", experiment.gpus));
  return groups;
}

std::optional<ErrorQuantiles> error_spread(std::vector<double> errors) {
  if (errors.empty()) return std::nullopt;
  std::ranges::sort(errors, {}, [](double error) { return std::abs(error); });
  const double worst = errors.back();
  for (double& error : errors) error = std::abs(error);
  return ErrorQuantiles{static_cast<int>(errors.size()), median(errors),
                        errors[(errors.size() * 9 + 9) / 10 - 1], worst};
}

}  // namespace

std::vector<HeldOutErrors> held_out_errors(std::span<const MeasuredRow> measurements) {
  std::map<std::pair<std::string, const FitStage*>, std::vector<MeasuredRow>> by_source;
  for (const MeasuredRow& row : measurements) {
    if (stage_of(row) != nullptr &&
        std::ranges::count(bundled_folds(), family_of(row.system), &Fold::family) > 0)
      by_source[{row.source, stage_of(row)}].push_back(row);
  }
  std::map<std::string, Errors> groups;
  for (const auto& [key, rows] : by_source) {
    const auto& [source, stage] = key;
    for (Experiment& experiment : experiments_of(rows)) {
      const std::string& family = family_of(experiment.system);
      const std::array fits{std::optional(Assignments()), values_without(source, family, *stage),
                            values_without(gpus_text(experiment.gpus), family, *stage)};
      Predictor predictor(experiment);
      for (std::size_t n = 0; n < fits.size(); ++n) {
        const std::optional<Assignments>& values = fits[n];
        if (!values) continue;
        predictor.predict(Fidelity::Flow, *values);
        for (const Reading& reading : experiment.readings) {
          for (const std::string& group : groups_of(experiment, reading))
            groups[group][n].push_back(reading.error());
        }
      }
    }
  }
  std::vector<HeldOutErrors> all;
  for (const auto& [group, errors] : groups)
    std::ranges::transform(errors, all.emplace_back(HeldOutErrors{group}).by_fit.begin(), error_spread);
  return all;
}

std::string held_out_table(std::span<const HeldOutErrors> groups) {
  if (groups.empty()) return "";
  std::string text = fmt::format(
      "Error in time on A100 and later, in %: the median, the 90th percentile and the worst\n  {:32}{:>5}",
      "", "rows");
  for (const std::string_view name : kFitNames) text += fmt::format("{:>21}", name);
  for (const auto& [group, by_fit] : groups) {
    text += fmt::format("\n  {:32}{:5}", group, by_fit[0].value_or(ErrorQuantiles()).readings);
    for (const std::optional<ErrorQuantiles>& spread : by_fit) {
      text += spread ? fmt::format("{:9.1f}{:6.1f}{:+6.0f}", 100 * spread->median, 100 * spread->p90,
                                   100 * spread->worst)
                     : fmt::format("{:>21}", "-");
    }
  }
  return text + "\n\n";
}

}  // namespace nvlsim
