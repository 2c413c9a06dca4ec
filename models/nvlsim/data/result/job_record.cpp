#include "nvlsim/data/result/job_record.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {

const std::vector<std::string>& loss_names() {
  static const std::vector<std::string> names{"checkpoints", "lost_work",      "restarts",
                                              "waiting",     "running_slowly", "unfinished"};
  return names;
}

Time LongJobRecord::lost_to(Loss kind) const {
  Time total = 0;
  for (const LostTime& loss : losses) total += loss.kind == kind ? loss.time : 0;
  return total;
}

std::string summarize_job(const LongJobRecord& job, Time duration) {
  constexpr int kMostCauses = 3;
  const auto row = [&](const std::string& label, Time time) {
    return fmt::format("{:>11}{:>9.3f}%  {}\n", readable_time(std::max<Time>(0, time)),
                       100 * in_units(std::max<Time>(0, time), duration), label);
  };
  std::string text = fmt::format(
      "Goodput {:.4f}: {} steps of {} kept; checkpoints {}, restarts {}, links drained {}\n", job.goodput,
      job.steps, readable_time(job.healthy_step), job.checkpoints, job.restarts, job.drains);
  for (std::size_t kind = 0; kind < loss_names().size(); ++kind) {
    const Time total = job.lost_to(static_cast<Loss>(kind));
    if (total <= 0) continue;
    text += row(in_words(loss_names()[kind]), total);
    int causes = 0;
    for (const LongJobRecord::LostTime& loss : job.losses) {
      if (index(loss.kind) == kind && !loss.cause.empty() && loss.time > 0 && ++causes <= kMostCauses)
        text += row("  " + printable(loss.cause), loss.time);
    }
    if (causes > kMostCauses)
      text += fmt::format("{:25}and {} more, which --json lists\n", "", causes - kMostCauses);
  }
  return text;
}

}  // namespace nvlsim
