#include "nvlsim/data/trace/start_times.h"

#include <algorithm>

#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

/// Assumed: how far the time stamps of two GPUs in one host may be apart.
constexpr std::int64_t kClockErrorNs = 20'000;

bool needs_all_members(const Call& call) {
  return call.operation <= Operation::AllToAll && call.splits.empty();
}

/// Whether the clocks say that `early` was over before `late`, which it needed, had begun. A send or a root
/// can be done early, but hardly before the other rank's whole profile.
bool is_impossible(const StartTimes::Part& early, const StartTimes::Part& late) {
  const __int128_t lag_ns = late.rank.origin_ns - early.rank.origin_ns - kClockErrorNs;
  if (needs_all_members(early.call) || early.call.operation == Operation::Recv)
    return early.call.span->end_ns < lag_ns + late.call.span->start_ns;
  return early.rank.recorded_time.value_or(0) / kNanosecond < lag_ns;
}

}  // namespace

void StartTimes::meet(const Part& first, const Part& second) {
  if (!first.call.span || !second.call.span) return;
  origins_ns_[first.gpu] = first.rank.origin_ns;
  origins_ns_[second.gpu] = second.rank.origin_ns;
  clocks_disagree_ = clocks_disagree_ || is_impossible(first, second) || is_impossible(second, first);
  const Link link{first.call.span->end_ns - second.call.span->end_ns, needs_all_members(first.call)};
  Link& kept = links_.try_emplace({first.gpu, second.gpu}, link).first->second;
  if (link.ends_together && !kept.ends_together) kept = link;
}

std::vector<Time> StartTimes::delays() const {
  std::vector<__int128_t> starts_ns = origins_ns_;
  std::vector<int> sets = rank_range(static_cast<int>(starts_ns.size()));  // of GPUs that links join
  for (const bool ends_together : {true, false}) {
    for (const auto& [gpus, link] : links_) {
      const int joining = sets[gpus.second];
      if (link.ends_together != ends_together || joining == sets[gpus.first]) continue;
      const __int128_t shift_ns =
          clocks_disagree_ ? starts_ns[gpus.first] + link.lead_ns - starts_ns[gpus.second] : 0;
      for (std::size_t gpu = 0; gpu < sets.size(); ++gpu) {
        if (sets[gpu] != joining) continue;
        sets[gpu] = sets[gpus.first];
        starts_ns[gpu] += shift_ns;
      }
    }
  }
  std::map<int, __int128_t> earliest_ns;
  for (std::size_t gpu = 0; gpu < sets.size(); ++gpu) {
    __int128_t& earliest = earliest_ns.try_emplace(sets[gpu], starts_ns[gpu]).first->second;
    earliest = std::min(earliest, starts_ns[gpu]);
  }
  std::vector<Time> delays(sets.size());
  for (std::size_t gpu = 0; gpu < sets.size(); ++gpu)
    delays[gpu] = duration_of(static_cast<double>(starts_ns[gpu] - earliest_ns[sets[gpu]]), kNanosecond);
  return delays;
}

}  // namespace nvlsim
