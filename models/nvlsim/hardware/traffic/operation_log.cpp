#include "nvlsim/hardware/traffic/operation_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/number_list.h"
#include "nvlsim/hardware/traffic/job_data.h"

namespace nvlsim {
namespace {

/// About how much simulating a collective costs.
double weight_of(const Collective& collective) { return 1 + static_cast<double>(collective.bytes); }

/// The last member to call then still has a whole share to send.
bool all_send_alike(const Collective& collective) {
  using enum CollectiveKind;
  return collective.splits.empty() && !SetOf{Send, Broadcast, Reduce}.has(collective.kind);
}

/// As a CSV trace has them. A send's two are its source and its target, and no range.
std::string ranks_of(const Collective& collective, const std::vector<int>& members) {
  return collective.kind == CollectiveKind::Send ? fmt::format("{} {}", members.front(), members.back())
                                                 : as_ranges(members);
}

}  // namespace

OperationLog::OperationLog(const Workload& workload, JobTable& jobs, Transport& transport)
    : workload_(workload), jobs_(jobs), transport_(transport) {
  for (const Collective& collective : workload.collectives) total_weight_ += weight_of(collective);
}

void OperationLog::on_join(std::uint32_t collective, Time now, Time launch_time) {
  const auto [found, is_first] = open_.try_emplace(collective);
  Open& operation = found->second;
  if (is_first) {
    operation.entry = jobs_.open(collective);
    operation.members_left = operation.entry.gpus();
  }
  operation.clock.on_join(now, launch_time);
}

void OperationLog::on_sent(std::uint32_t collective, Time from, Time until) {
  if (all_send_alike(workload_.collectives[collective])) return;
  // A relay is no member, and may report after the last of them.
  if (const auto found = open_.find(collective); found != open_.end())
    found->second.clock.on_sent(from, until);
}

std::optional<Time> OperationLog::on_done(std::uint32_t collective, Time now) {
  Open& operation = open_.at(collective);
  operation.clock.on_done(now);
  if (--operation.members_left > 0) return std::nullopt;
  record(collective, operation);
  transport_.forget(*operation.entry.job);
  jobs_.close(collective);
  return open_.extract(collective).mapped().clock.last_done();
}

void OperationLog::record(std::uint32_t collective, const Open& operation) {
  const auto& [plan, job] = operation.entry;
  const Collective& done = workload_.collectives[collective];
  const auto [start, duration] = operation.clock.span();
  CollectiveRecord record{.op = name_of(done),
                          .size_bytes = done.bytes,
                          .gpus = operation.entry.gpus(),
                          .algorithm = plan->algorithm,
                          .protocol = plan->protocol,
                          .start = start,
                          .duration = duration,
                          .recorded = done.recorded_time,
                          .ranks = ranks_of(done, workload_.groups[done.group])};
  if (!job->buffers.empty()) record.wrong_bytes = count_wrong_bytes(*job, *plan, done);
  records_.emplace_back(collective, std::move(record));
  finished_weight_ += weight_of(done);
}

double OperationLog::progress() const {
  double weight = finished_weight_;
  for (const auto& [collective, operation] : open_)
    weight += weight_of(workload_.collectives[collective]) * transport_.progress(*operation.entry.job);
  return weight / total_weight_;
}

void OperationLog::report(Time start, Result& result) const {
  auto records = records_;
  std::ranges::sort(records, {},
                    [](const auto& entry) { return std::pair(entry.second.start, entry.first); });
  for (auto& [collective, record] : records) {
    // A packet with damaged data has been counted already; this catches a wrong result that has no such
    // cause.
    if (record.wrong_bytes > 0 && result.integrity->intact()) result.integrity->corrupted = 1;
    record.start -= start;
    result.collectives.push_back(std::move(record));
  }
}

}  // namespace nvlsim
