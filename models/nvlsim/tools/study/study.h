// A study file as plain values. docs/studies.md describes it.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "nvlsim/tools/study/values.h"

namespace nvlsim {

constexpr std::int64_t kMostPoints = 1'000'000;

/// A sweep injects every [[fault]] as it stands. A campaign picks among them, and draws their sites.
enum class StudyKind : std::uint8_t { Sweep, Campaign };
constexpr const char* command_of(StudyKind kind) { return kind == StudyKind::Sweep ? "sweep" : "campaign"; }

/// A key is "command", a parameter ("link.latency"), a key of the faults ("fault.ber") or an option ("load").
struct Assignment {
  std::string key;
  std::string value;
};

/// One [[point]].
struct ListedPoint {
  std::string where;
  std::vector<Assignment> assignments;
};

/// A series is an axis of the grid, and a draw is made once for each sample.
struct Variable {
  std::string where;
  std::string key;
  std::variant<ValueSeries, ValueDraw> values;
};

struct FaultKey {
  std::string where;
  std::string key;
  std::variant<std::string, ValueDraw> value;
};

/// One [[fault]]. Only the fault reader knows what its keys mean.
struct FaultPattern {
  std::string where;
  std::vector<FaultKey> keys;
  double weight = 1;
};

/// Looks for the first of `values` at which a measure meets its bound, or for that at which it is best.
struct Search {
  enum class Goal : std::uint8_t { AtLeast, AtMost, Highest, Lowest };

  std::string where;
  std::string key;
  ValueSeries values;
  std::string measure;
  Goal goal = Goal::AtLeast;
  double bound = 0;
  bool relative = false;  // to the measure at the last value
};

struct Study {
  StudyKind kind;
  std::string path;
  std::vector<Assignment> fixed;
  std::vector<ListedPoint> listed;
  std::vector<Variable> variables;
  std::int64_t samples = 1;
  ValueSeries seeds{1};
  std::vector<FaultPattern> faults;
  std::optional<Search> search;

  int faults_per_trial = 1;
  double slowed_above = 1.01;

  /// The keys whose values differ from point to point. That of a search is last.
  std::vector<std::string> varied_keys() const;
};

/// Throws InputError for what the file alone shows to be wrong; check_points() finds the rest.
Study read_study(const std::string& path, StudyKind kind);

}  // namespace nvlsim
