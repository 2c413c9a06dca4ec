// What became of a campaign's trials. docs/studies.md defines the outcomes.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "nvlsim/tools/study/row.h"

namespace nvlsim {

/// From harmless to worst. A trial counts as the worst that applies, but a job that fails is not silent.
enum class TrialOutcome : std::uint8_t { Masked, Corrected, Slowed, Failed, SilentlyCorrupted };
constexpr std::size_t kTrialOutcomes = 5;
const std::vector<std::string>& outcome_names();

/// Of a record that ran.
TrialOutcome outcome_of(const RunRecord& record, double slowed_above);

/// Whether a trial could have shown silent corruption. A sampled run checks too few of its packets to vouch
/// for the rest, so it counts only if it found damage.
bool was_checked(TrialOutcome outcome, bool has_integrity, std::string_view fidelity);

struct OutcomeCounts {
  std::array<std::int64_t, kTrialOutcomes> counts{};
  std::int64_t trials = 0;
  std::int64_t checked = 0;  // for integrity, in every packet

  void add(TrialOutcome outcome, bool is_checked);
  /// The trials that could have shown the outcome: silent corruption shows only where it was looked for.
  std::int64_t trials_for(std::size_t outcome) const;
};

/// The trials at one setting of the varied keys.
struct CampaignGroup {
  std::vector<std::string> varied;  // as Study::varied_keys(); empty where the value is drawn
  std::int64_t not_run = 0;
  OutcomeCounts outcomes;                        // of those that ran
  std::map<std::string, OutcomeCounts> by_kind;  // of the trial's faults; "several" if they differ
  std::vector<double> slowdowns;                 // of the trials that completed, ascending
  std::vector<double> goodputs;                  // of all that have one, ascending
  std::vector<AlertScore> alerts;                // by rule, over all trials
  /// The command of each outcome's slowest trial, or of its first.
  std::array<std::string, kTrialOutcomes> examples;
};

class CampaignTally {
 public:
  explicit CampaignTally(const Study& study) : study_(study) {}

  /// Rows come in their order.
  void add(const StudyRow& row);
  std::vector<CampaignGroup> finish();

 private:
  std::vector<std::string> setting_of(const StudyPoint& point) const;

  const Study& study_;
  std::vector<CampaignGroup> groups_;
  std::array<double, kTrialOutcomes> slowest_{};  // of the last group
};

}  // namespace nvlsim
