#include "nvlsim/data/trace/timeline.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {
namespace {

/// Assumed. A shorter pause is just the gap between two kernels, into which a collective's end fell by
/// chance.
constexpr std::int64_t kShortestWaitNs = 10'000;

Time elapsed(std::int64_t from_ns, std::int64_t to_ns) { return Span{from_ns, to_ns}.duration(); }

/// The latest end among spans that start no later than a given time.
class LatestEnd {
 public:
  explicit LatestEnd(std::vector<Span> spans) : spans_(std::move(spans)) {
    std::ranges::sort(spans_, {}, &Span::start_ns);
    for (std::size_t i = 1; i < spans_.size(); ++i)
      spans_[i].end_ns = std::max(spans_[i].end_ns, spans_[i - 1].end_ns);
  }

  std::int64_t at(std::int64_t time_ns) const {
    const auto later = std::ranges::upper_bound(spans_, time_ns, {}, &Span::start_ns);
    return later == spans_.begin() ? std::numeric_limits<std::int64_t>::min() : std::prev(later)->end_ns;
  }

 private:
  std::vector<Span> spans_;
};

struct Onset {
  std::int64_t time_ns;
  const Kernel* kernel;
};

/// A kernel counts from its start, but one that was queued behind other communication from when its input was
/// ready: on a faster fabric it starts sooner.
std::vector<Onset> onsets_of(std::vector<Kernel>& kernels) {
  std::ranges::stable_sort(kernels, {}, &Kernel::start_ns);
  std::vector<Span> from_launch;
  for (const Kernel& kernel : kernels) {
    if (kernel.call_count == 0)
      from_launch.push_back({std::min(kernel.launch_ns, kernel.start_ns), kernel.end_ns});
  }
  const LatestEnd compute_launched(std::move(from_launch));

  std::vector<Onset> onsets;
  std::map<std::int64_t, Onset> last_on_stream;
  for (const Kernel& kernel : kernels) {
    Onset& onset = onsets.emplace_back(Onset{kernel.start_ns, &kernel});
    if (kernel.call_count == 0) continue;
    const auto [last, is_first] = last_on_stream.try_emplace(kernel.stream, onset);
    const std::int64_t ready_ns = std::max(kernel.launch_ns, compute_launched.at(kernel.launch_ns));
    if (!is_first && kernel.launch_ns != Kernel::kUnknownLaunch && ready_ns < last->second.kernel->end_ns) {
      onset.time_ns = std::clamp(ready_ns, last->second.time_ns, kernel.start_ns);
    }
    last->second = onset;
  }
  std::ranges::stable_sort(onsets, {}, &Onset::time_ns);
  return onsets;
}

class Sweep {
 public:
  Sweep(Timeline& timeline, RankTrace& rank, std::int64_t origin_ns)
      : timeline_(timeline),
        rank_(rank),
        host_waits_(std::move(timeline.host_waits)),
        origin_ns_(origin_ns),
        line_ns_(origin_ns),
        busy_until_ns_(origin_ns) {
    std::ranges::sort(timeline.joins_ns, std::greater{});
  }

  void take(const Onset& onset) {
    const Kernel& kernel = *onset.kernel;
    while (!running_.empty() && running_.begin()->first <= onset.time_ns) {
      const Flight ended = running_.extract(running_.begin()).mapped();
      if (was_waited_for(*ended.kernel, kernel)) {
        advance_line(busy_until_ns_);
        line_ns_ = std::max(line_ns_, ended.kernel->end_ns);
        line_after_.push_back(ended.step);
      } else {
        hidden_.push_back(ended.step);
      }
    }
    if (kernel.call_count == 0) return compute(kernel);
    communicate(onset);
  }

  void finish() { advance_line(busy_until_ns_); }

 private:
  struct Flight {
    const Kernel* kernel;
    std::uint32_t step;
    bool line_has_waited = false;
  };

  /// Whether `next` started when it did because of `communication`, and not because the host was late.
  bool was_waited_for(const Kernel& communication, const Kernel& next) const {
    const bool stood_idle =
        busy_until_ns_ <= communication.start_ns || communication.end_ns - busy_until_ns_ >= kShortestWaitNs;
    return stood_idle && (next.launch_ns <= communication.end_ns ||
                          host_waits_.at(communication.end_ns) >= communication.end_ns);
  }

  void advance_line(std::int64_t to_ns) {
    if (to_ns <= line_ns_ && line_after_.size() <= 1) return;
    line_after_ = {rank_.add_compute(elapsed(line_ns_, to_ns), line_after_)};
    line_ns_ = std::max(line_ns_, to_ns);
  }

  void compute(const Kernel& kernel) {
    std::vector<std::uint32_t> joined;
    std::vector<std::int64_t>& joins = timeline_.joins_ns;
    for (; !joins.empty() && joins.back() <= kernel.launch_ns; joins.pop_back()) {
      if (!hidden_.empty()) joined = std::exchange(hidden_, {});
    }
    const auto last = last_on_stream_.find(kernel.stream);
    if (last != last_on_stream_.end() && !std::exchange(last->second.line_has_waited, true) &&
        std::ranges::count(line_after_, last->second.step) == 0) {
      joined.push_back(last->second.step);
      // Rounded or overlapping time stamps can put a kernel's start before the end of the one ahead of it.
      if (last->second.kernel->end_ns > kernel.start_ns) {
        advance_line(std::min(busy_until_ns_, kernel.start_ns));
        line_ns_ = last->second.kernel->end_ns;
      }
    }
    if (!joined.empty()) advance_line(kernel.start_ns);
    line_after_.insert(line_after_.end(), joined.begin(), joined.end());
    busy_until_ns_ = std::max(busy_until_ns_, kernel.end_ns);
  }

  void communicate(const Onset& onset) {
    const Kernel& kernel = *onset.kernel;
    advance_line(onset.time_ns);
    std::vector<std::uint32_t> after = line_after_;
    Time delay = 0;
    if (const auto last = last_on_stream_.find(kernel.stream); last != last_on_stream_.end()) {
      after.push_back(last->second.step);
      delay = elapsed(std::max(onset.time_ns, last->second.kernel->end_ns), kernel.start_ns);
    }
    std::vector<std::uint32_t> steps;
    for (std::uint32_t i = 0; i < kernel.call_count; ++i) {
      Call& call = timeline_.calls[kernel.first_call + i];
      call.recorded_time = kernel.duration();
      call.span = {kernel.start_ns - origin_ns_, kernel.end_ns - origin_ns_};
      call.shares_kernel = i > 0;
      steps.push_back(rank_.add_call(std::move(call), after, delay));
    }
    const Flight flight{&kernel, steps.size() == 1 ? steps[0] : rank_.add_compute(0, steps)};
    last_on_stream_[kernel.stream] = flight;
    running_.emplace(kernel.end_ns, flight);
  }

  Timeline& timeline_;
  RankTrace& rank_;
  LatestEnd host_waits_;
  std::int64_t origin_ns_;
  std::int64_t line_ns_;                   // the compute line has its steps up to here
  std::vector<std::uint32_t> line_after_;  // what its next step waits for
  std::int64_t busy_until_ns_;
  std::multimap<std::int64_t, Flight> running_;  // by end
  std::vector<std::uint32_t> hidden_;            // ended behind compute, and not yet waited for
  std::map<std::int64_t, Flight> last_on_stream_;
};

}  // namespace

Span span_from_microseconds(double start, double duration) {
  constexpr double kLatestMicroseconds = 4e15;  // since 1970, with room to subtract in 63 bits of nanoseconds
  if (std::isnan(start) || std::abs(start) > kLatestMicroseconds) {
    throw InputError("found the time stamp {}; expected microseconds", start);
  }
  // In one product, a time since 1970 would lose its nanoseconds.
  const double whole = std::floor(start);
  const std::int64_t start_ns =
      static_cast<std::int64_t>(whole) * 1000 + std::llround((start - whole) * 1000);
  return {start_ns, start_ns + duration_of(std::max(duration, 0.0), kMicrosecond) / kNanosecond};
}

void Timeline::attach(Kernel& kernel, Call call) {
  if (kernel.call_count++ == 0) kernel.first_call = static_cast<std::uint32_t>(calls.size());
  calls.push_back(std::move(call));
  require_step_count(std::ssize(calls));
}

void add_steps(Timeline timeline, RankTrace& rank) {
  if (timeline.kernels.empty()) return;
  const std::vector<Onset> onsets = onsets_of(timeline.kernels);
  const std::int64_t origin_ns = onsets.front().time_ns;
  rank.origin_ns = origin_ns;
  rank.recorded_time = elapsed(origin_ns, std::ranges::max(timeline.kernels, {}, &Kernel::end_ns).end_ns);
  rank.calls.reserve(rank.calls.size() + timeline.calls.size());
  rank.steps.reserve(rank.steps.size() + 2 * timeline.calls.size() + 1);
  Sweep sweep(timeline, rank, origin_ns);
  for (const Onset& onset : onsets) sweep.take(onset);
  sweep.finish();
}

}  // namespace nvlsim
