#include "nvlsim/tools/study/row.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <utility>

namespace nvlsim {
namespace {

class Searcher {
 public:
  Searcher(const Study& study, std::int64_t number, const RecordSource& source)
      : study_(study), search_(*study.search), number_(number), source_(source) {}

  StudyRow run() const { return search_.goal >= Search::Goal::Highest ? climb() : bisect(); }

 private:
  /// A golden-section search, which takes it that the measure has one peak. Its trials lie far apart at
  /// first, so noise misleads it only where little is at stake.
  StudyRow climb() const {
    constexpr double kGoldenShare = 0.381966;
    std::int64_t low = -1;
    std::int64_t high = search_.values.size();
    std::int64_t peak = std::llround(static_cast<double>(high - 1) * kGoldenShare);
    StudyRow best = row_at(peak);
    while (best.record.ran() && high - low > 2) {
      const std::int64_t room = high - peak > peak - low ? high - peak : low - peak;
      const std::int64_t trial = peak + std::llround(static_cast<double>(room) * kGoldenShare);
      StudyRow row = row_at(trial);
      if (!row.record.ran()) return without_value(row);
      if (merit(row.record) > merit(best.record)) {
        (room > 0 ? low : high) = std::exchange(peak, trial);
        best = std::move(row);
      } else {
        (room > 0 ? high : low) = trial;
      }
    }
    best.target_met = best.record.status == PointStatus::Completed;
    return best.target_met ? best : without_value(best);
  }

  double merit(const RunRecord& record) const {
    if (record.status != PointStatus::Completed) return -std::numeric_limits<double>::infinity();
    return *record.measure(search_.measure) * (search_.goal == Search::Goal::Highest ? 1 : -1);
  }

  /// Takes it that every value after one that meets the target meets it too.
  StudyRow bisect() const {
    std::int64_t missed = -1;
    std::int64_t met = search_.values.size() - 1;
    StudyRow best = row_at(met);
    if (best.record.status != PointStatus::Completed) return without_value(best);
    const double bound = search_.bound * (search_.relative ? *best.record.measure(search_.measure) : 1);
    if (!meets(best.record, bound)) return without_value(best);
    while (met - missed > 1) {
      const std::int64_t middle = missed + (met - missed) / 2;
      const StudyRow row = row_at(middle);
      if (!row.record.ran()) return without_value(row);
      if (meets(row.record, bound)) {
        met = middle;
        best = row;
      } else {
        missed = middle;
      }
    }
    best.target_met = true;
    return best;
  }

  StudyRow row_at(std::int64_t position) const {
    Coordinates coordinates = coordinates_of(study_, number_);
    coordinates.searched = position;
    StudyRow row{number_, point_at(study_, coordinates)};
    row.record = source_(row.point.arguments);
    if (row.record.status == PointStatus::Completed && !row.record.measure(search_.measure)) {
      row.record = {.status = PointStatus::Refused,
                    .reason = fmt::format("this run gives no {} to search by", search_.measure)};
    }
    return row;
  }

  bool meets(const RunRecord& record, double bound) const {
    if (record.status != PointStatus::Completed) return false;
    const double measured = *record.measure(search_.measure);
    return search_.goal == Search::Goal::AtLeast ? measured >= bound : measured <= bound;
  }

  static StudyRow without_value(StudyRow row) {
    row.point.varied.back().clear();
    return row;
  }

  const Study& study_;
  const Search& search_;
  std::int64_t number_;
  const RecordSource& source_;
};

}  // namespace

StudyRow make_row(const Study& study, std::int64_t number, const RecordSource& source) {
  if (study.search) return Searcher(study, number, source).run();
  StudyRow row{number, point_at(study, coordinates_of(study, number))};
  row.record = source(row.point.arguments);
  return row;
}

}  // namespace nvlsim
