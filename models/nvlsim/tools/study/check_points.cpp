#include "nvlsim/tools/study/check_points.h"

#include <map>
#include <set>

#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/program.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/study/points.h"

namespace nvlsim {
namespace {

/// How many points are tried for one that holds a value and is accepted.
constexpr std::int64_t kMostAttempts = 64;

/// One value of the file, and how to make any point hold it.
struct Claim {
  std::string where;
  std::function<void(Coordinates&)> hold;
};

void claim_variables(const Study& study, std::vector<Claim>& claims) {
  for (std::size_t n = 0; n < study.variables.size(); ++n) {
    const Variable& variable = study.variables[n];
    if (const auto* series = std::get_if<ValueSeries>(&variable.values)) {
      for (const std::int64_t position : series->landmarks())
        claims.push_back({variable.where, [=](Coordinates& at) { at.variables[n] = position; }});
      continue;
    }
    for (const double quantile : std::get<ValueDraw>(variable.values).landmarks())
      claims.push_back(
          {variable.where, [&variable, quantile](Coordinates& at) { at.held[variable.key] = quantile; }});
  }
}

void claim_faults(const Study& study, std::vector<Claim>& claims) {
  for (std::size_t n = 0; n < study.faults.size(); ++n) {
    const int slot = study.kind == StudyKind::Campaign ? 0 : static_cast<int>(n);
    const auto pick = [&study, n](Coordinates& at) {
      at.held[name_of_fault_pick(0)] = quantile_of_fault(study, n);
    };
    if (study.kind == StudyKind::Campaign) claims.push_back({study.faults[n].where, pick});
    for (const FaultKey& entry : study.faults[n].keys) {
      const auto* draw = std::get_if<ValueDraw>(&entry.value);
      for (const double quantile : draw != nullptr ? draw->landmarks() : std::vector<double>()) {
        claims.push_back({entry.where, [=, name = name_of_fault_draw(slot, entry.key)](Coordinates& at) {
                            pick(at);
                            at.held[name] = quantile;
                          }});
      }
    }
  }
}

std::vector<Claim> claims_of(const Study& study) {
  std::vector<Claim> claims{{printable(study.path), [](Coordinates&) {}}};
  for (std::int64_t n = 0; n < std::ssize(study.listed); ++n)
    claims.push_back({study.listed[n].where, [n](Coordinates& at) { at.listed = n; }});
  claim_variables(study, claims);
  claim_faults(study, claims);
  if (study.search) {
    for (const std::int64_t position : study.search->values.landmarks())
      claims.push_back({study.search->where, [position](Coordinates& at) { at.searched = position; }});
  }
  return claims;
}

class Checker {
 public:
  Checker(const Study& study, WorkFolder& folder)
      : study_(study), folder_(folder), settings_(count_points(study) / study.seeds.size()) {}

  void check(const Claim& claim) {
    std::string first_refusal;
    Random random(1, "attempts");
    for (std::int64_t attempt = 0; attempt < kMostAttempts; ++attempt) {
      // Every setting of a small study in turn, and a random few of a large one.
      const std::int64_t setting = settings_ <= kMostAttempts || attempt == 0
                                       ? attempt % settings_
                                       : random.below(static_cast<std::uint32_t>(settings_));
      Coordinates coordinates = coordinates_of(study_, setting * study_.seeds.size());
      // A campaign's seed picks its faults.
      if (study_.kind == StudyKind::Campaign) coordinates.seed = attempt % study_.seeds.size();
      claim.hold(coordinates);
      const std::string refusal = refusal_of(point_at(study_, coordinates).arguments);
      if (refusal.empty()) return;
      if (attempt == 0) first_refusal = refusal;
    }
    throw InputError("{}: {}", claim.where, first_refusal);
  }

  std::vector<std::string> notes() const { return {notes_.begin(), notes_.end()}; }

 private:
  std::string refusal_of(Arguments arguments) {
    const std::string command = printable(shell_command(arguments));
    {
      const std::scoped_lock lock(mutex_);
      if (const auto known = refusals_.find(command); known != refusals_.end()) return known->second;
    }
    if (folder_.find(arguments).ran()) return "";
    arguments.emplace_back("--dry-run");
    const ProgramExit ended = run_program(kThisProgram, arguments);
    const std::scoped_lock lock(mutex_);
    for (const std::string_view line : split(ended.errors, '\n')) {
      if (line.starts_with(kNotePrefix)) notes_.emplace(line.substr(kNotePrefix.size()));
    }
    return refusals_[command] =
               ended.status == 0 ? "" : fmt::format("{}\n  in: {}", ended.complaint(), command);
  }

  const Study& study_;
  WorkFolder& folder_;
  std::int64_t settings_;  // points, seeds apart
  std::mutex mutex_;
  std::map<std::string, std::string> refusals_;
  std::set<std::string> notes_;
};

}  // namespace

std::vector<std::string> check_points(const Study& study, WorkFolder& folder, int jobs) {
  Checker checker(study, folder);
  const std::vector<Claim> claims = claims_of(study);
  for_each_in_parallel(claims.size(), jobs, [&](std::size_t n) { checker.check(claims[n]); });
  return checker.notes();
}

}  // namespace nvlsim
