#include "nvlsim/tools/validation/calibration.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace nvlsim {
namespace {

// Only NCCL's cost has several valleys.
constexpr auto kStages = std::to_array<FitStage>({{"nccl", FitScope::Generation, 8},
                                                  {"inference", FitScope::Inference, 2},
                                                  {"experts", FitScope::Experts, 1},
                                                  {"grace-blackwell", FitScope::Sends, 1}});
constexpr int kMostRoundsOfFold = 3;

const FitStage* stage_for(FitScope scope) { return std::ranges::find(kStages, scope, &FitStage::scope); }

const std::vector<std::string>& calibrations(const std::string& system) {
  static std::map<std::string, std::vector<std::string>> known;
  const auto [entry, is_new] = known.try_emplace(system);
  if (is_new) entry->second = calibrations_of(load_system(system));
  return entry->second;
}

std::vector<MeasuredRow> rows_of(const std::string& family, const FitStage& stage) {
  std::vector<MeasuredRow> rows;
  std::ranges::copy_if(bundled_measurements(), back_inserter(rows), [&](const MeasuredRow& row) {
    return stage_of(row) == &stage && family_of(row.system) == family;
  });
  return rows;
}

std::vector<Experiment> stage_experiments(const std::string& family, const FitStage& stage,
                                          const std::vector<MeasuredRow>& rows) {
  std::vector<CopyMeasurement> copies;
  // A copy through the host is limited by the host, which is not modelled.
  std::ranges::copy_if(bundled_copy_measurements(), back_inserter(copies), [&](const CopyMeasurement& copy) {
    return stage.scope == FitScope::Generation && !copy.host_staged && family_of(copy.system) == family;
  });
  return experiments_of(rows, copies);
}

Fit fit_stage(const std::string& family, const FitStage& stage, const std::vector<MeasuredRow>& rows,
              const Assignments& given, int rounds) {
  std::vector<Experiment> experiments = stage_experiments(family, stage, rows);
  return fit(experiments, stage.scope, given, rounds);
}

}  // namespace

const FitStage* stage_of(const MeasuredRow& measurement) {
  const Variant& variant = measurement.variant;
  if (variant.is_superseded) return nullptr;
  if (is_for_experts(variant.kernel))
    return variant.library == Library::Trtllm ? stage_for(FitScope::Experts) : nullptr;
  if (variant.library != Library::Auto) return stage_for(FitScope::Inference);
  const FitStage* sends = stage_for(FitScope::Sends);
  const bool has_own_sends = calibrations(measurement.system).back() == sends->name;
  return has_own_sends && measurement.kind == CollectiveKind::AllToAll ? sends
                                                                       : stage_for(FitScope::Generation);
}

const std::string& family_of(const std::string& system) { return calibrations(system).front(); }

std::string gpus_text(int gpus) { return fmt::format("{} GPUs", gpus); }

std::map<std::string, Assignments> calibrate(const std::string& family) {
  std::map<std::string, Assignments> files;
  Assignments given;
  for (const FitStage& stage : kStages) {
    const std::vector<MeasuredRow> rows = rows_of(family, stage);
    if (rows.empty()) continue;
    const Fit found = fit_stage(family, stage, rows, given, stage.rounds);
    std::ranges::copy(found.all, back_inserter(given));
    const bool overrides = stage.scope == FitScope::Sends;
    std::ranges::copy(overrides ? found.all : found.moved,
                      back_inserter(files[overrides ? std::string(stage.name) : family]));
  }
  return files;
}

std::vector<Fold> fit_folds(const std::string& family) {
  std::vector<Fold> folds;
  std::map<std::string, Assignments> given;  // by what is left out
  for (const FitStage& stage : kStages) {
    const std::vector<MeasuredRow> rows = rows_of(family, stage);
    if (rows.empty()) continue;
    // What a fold cannot move must not keep the value that the whole fit gave it.
    const Assignments starts = declared_starts(stage_experiments(family, stage, rows), stage.scope);
    std::set<std::string> names;
    for (const MeasuredRow& row : rows) names.insert({row.source, gpus_text(row.gpus)});
    for (const std::string& name : names) {
      std::vector<MeasuredRow> rest = rows;
      std::erase_if(
          rest, [&](const MeasuredRow& row) { return row.source == name || gpus_text(row.gpus) == name; });
      if (rest.empty()) continue;
      Assignments& so_far = given[name];
      std::ranges::copy(starts, back_inserter(so_far));
      const Fit found = fit_stage(family, stage, rest, so_far, std::min(stage.rounds, kMostRoundsOfFold));
      std::ranges::copy(found.all, back_inserter(so_far));
      std::map<std::string, std::string> values(found.all.begin(), found.all.end());
      values.insert(starts.begin(), starts.end());
      folds.push_back({family, std::string(stage.name), name, {values.begin(), values.end()}});
    }
  }
  return folds;
}

}  // namespace nvlsim
