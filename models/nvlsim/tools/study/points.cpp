#include "nvlsim/tools/study/points.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "nvlsim/base/core/random.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/study/fault_sites.h"

namespace nvlsim {
namespace {

constexpr std::string_view kFaultPrefix = "fault.";

std::int64_t extent_of(const Variable& variable) {
  const auto* series = std::get_if<ValueSeries>(&variable.values);
  return series != nullptr ? series->size() : 1;
}

double weight_before(const Study& study, std::size_t pattern) {
  double weight = 0;
  for (std::size_t n = 0; n < pattern; ++n) weight += study.faults[n].weight;
  return weight;
}

void assign(std::vector<Assignment>& assignments, const Assignment& assignment) {
  const auto earlier = std::ranges::find(assignments, assignment.key, &Assignment::key);
  if (earlier == assignments.end()) return assignments.push_back(assignment);
  *earlier = assignment;
}

std::string value_of(const std::vector<Assignment>& assignments, std::string_view key) {
  const auto found = std::ranges::find(assignments, key, &Assignment::key);
  return found != assignments.end() ? found->value : "";
}

void append_assignment(const Assignment& assignment, Arguments& arguments) {
  const auto& [key, value] = assignment;
  if (key == "command" || key.starts_with(kFaultPrefix)) return;
  if (key.find('.') != std::string::npos) {
    arguments.insert(arguments.end(), {"--set", key + '=' + value});
  } else if (!value.empty() && value != "false") {
    arguments.push_back((key.size() == 1 ? "-" : "--") + key);
    if (value != "true") arguments.push_back(value);
  }
}

/// Files are sought beside the study first. A bare word is a pattern or a preset, unless it names a trace.
void find_files_beside(const std::string& study_path, Arguments& arguments) {
  const std::filesystem::path folder = std::filesystem::path(study_path).parent_path();
  if (folder == ".") return;
  for (std::size_t n = 1; n < arguments.size(); ++n) {
    const bool is_trace = arguments.front() == "run" && !arguments[n - 1].starts_with('-');
    if (arguments[n].empty() || (!is_trace && arguments[n].find_first_of("./") == std::string::npos))
      continue;
    std::error_code absent;
    if (exists(folder / arguments[n], absent)) arguments[n] = folder / arguments[n];
  }
}

class PointMaker {
 public:
  PointMaker(const Study& study, const Coordinates& coordinates)
      : study_(study), at_(coordinates), assignments_(study.fixed) {}

  StudyPoint make() {
    assign_varied();
    for (const std::string& key : study_.varied_keys()) point_.varied.push_back(value_of(assignments_, key));
    point_.seed = std::to_string(parse_integer(study_.seeds[at_.seed]));

    Arguments& arguments = point_.arguments;
    arguments = split_arguments(value_of(assignments_, "command"));
    if (arguments.front() == "nvlsim") arguments.erase(arguments.begin());
    for (const Assignment& assignment : assignments_) append_assignment(assignment, arguments);
    find_files_beside(study_.path, arguments);
    if (study_.kind == StudyKind::Campaign) {
      add_random_faults();
    } else {
      for (int slot = 0; slot < std::ssize(study_.faults); ++slot) add_fault(study_.faults[slot], slot);
    }
    arguments.insert(arguments.end(), {"--seed", point_.seed});
    return std::move(point_);
  }

 private:
  /// Each draw has a stream of its own, so that a change to one key leaves the others as they were.
  double quantile(const std::string& name, std::int64_t stream) const {
    const auto held = at_.held.find(name);
    return held != at_.held.end() ? held->second : Random(stream, name).uniform();
  }
  double trial_quantile(const std::string& name) const { return quantile(name, parse_integer(point_.seed)); }

  void assign_varied() {
    if (!study_.listed.empty()) {
      for (const Assignment& assignment : study_.listed[at_.listed].assignments)
        assign(assignments_, assignment);
    }
    for (std::size_t n = 0; n < study_.variables.size(); ++n) {
      const Variable& variable = study_.variables[n];
      const auto* draw = std::get_if<ValueDraw>(&variable.values);
      assign(assignments_,
             {variable.key, draw != nullptr ? draw->at(quantile(variable.key, at_.sample))
                                            : std::get<ValueSeries>(variable.values)[at_.variables[n]]});
    }
    if (study_.search) assign(assignments_, {study_.search->key, study_.search->values[at_.searched]});
  }

  void add_random_faults() {
    if (std::ranges::count(point_.arguments, "--baseline") == 0) point_.arguments.emplace_back("--baseline");
    const std::size_t patterns = study_.faults.size();
    for (int slot = 0; patterns > 0 && slot < study_.faults_per_trial; ++slot) {
      double weight = trial_quantile(name_of_fault_pick(slot)) * weight_before(study_, patterns);
      std::size_t picked = 0;
      while (picked + 1 < patterns && weight > study_.faults[picked].weight)
        weight -= study_.faults[picked++].weight;
      add_fault(study_.faults[picked], slot);
    }
  }

  /// fault.KEY goes to the faults that have the key, or to all if none has.
  bool takes(const FaultPattern& pattern, const std::string& key) const {
    const auto has_key = [&](const FaultPattern& each) {
      return std::ranges::count(each.keys, key, &FaultKey::key) > 0;
    };
    return has_key(pattern) || std::ranges::none_of(study_.faults, has_key);
  }

  void add_fault(const FaultPattern& pattern, int slot) {
    std::vector<Assignment> fault;
    for (const FaultKey& entry : pattern.keys) {
      const auto* draw = std::get_if<ValueDraw>(&entry.value);
      fault.push_back({entry.key, draw != nullptr
                                      ? draw->at(trial_quantile(name_of_fault_draw(slot, entry.key)))
                                      : std::get<std::string>(entry.value)});
    }
    for (const auto& [key, value] : assignments_) {
      const std::string own_key = key.starts_with(kFaultPrefix) ? key.substr(kFaultPrefix.size()) : "";
      if (!own_key.empty() && takes(pattern, own_key)) assign(fault, {own_key, value});
    }
    std::vector<std::string> words;
    for (auto& [key, value] : fault) {
      std::erase(value, ' ');
      if (key == "target" && study_.kind == StudyKind::Campaign)
        value = draw_site(point_.arguments, value, trial_quantile(fmt::format("site {}", slot)));
      words.push_back(fmt::format("{}={}", key, value));
    }
    point_.fault_kinds.push_back(canonical(value_of(fault, "kind")));
    point_.fault_targets.push_back(value_of(fault, "target"));
    point_.arguments.insert(point_.arguments.end(), {"--fault", join(words, " ")});
  }

  const Study& study_;
  const Coordinates& at_;
  std::vector<Assignment> assignments_;
  StudyPoint point_;
};

}  // namespace

std::int64_t count_points(const Study& study) {
  auto count = static_cast<double>(std::max<std::size_t>(1, study.listed.size()) * study.samples) *
               static_cast<double>(study.seeds.size());
  for (const Variable& variable : study.variables) count *= static_cast<double>(extent_of(variable));
  if (count > kMostPoints)
    throw InputError("{} has {:.15g} points; the limit is {}", printable(study.path), count, kMostPoints);
  return static_cast<std::int64_t>(count);
}

Coordinates coordinates_of(const Study& study, std::int64_t number) {
  const auto digit = [&](std::int64_t base) { return std::exchange(number, number / base) % base; };
  Coordinates coordinates{.variables = std::vector<std::int64_t>(study.variables.size())};
  coordinates.seed = digit(study.seeds.size());
  coordinates.sample = digit(study.samples);
  for (std::size_t n = study.variables.size(); n-- > 0;)
    coordinates.variables[n] = digit(extent_of(study.variables[n]));
  coordinates.listed = number;
  if (study.search) coordinates.searched = study.search->values.size() - 1;
  return coordinates;
}

StudyPoint point_at(const Study& study, const Coordinates& coordinates) {
  return PointMaker(study, coordinates).make();
}

std::string name_of_fault_pick(int slot) { return fmt::format("pick {}", slot); }
std::string name_of_fault_draw(int slot, const std::string& key) {
  return fmt::format("fault {} {}", slot, key);
}

double quantile_of_fault(const Study& study, std::size_t pattern) {
  return (weight_before(study, pattern) + study.faults[pattern].weight / 2) /
         weight_before(study, study.faults.size());
}

}  // namespace nvlsim
