#include "nvlsim/engine/flow/flow.h"

#include <algorithm>

namespace nvlsim {

double HopTimes::last_departure_ps() const {
  return std::ranges::max(endings, {}, &Ending::departure_ps).departure_ps;
}

void Flow::advance_to(double later_progress) {
  for (std::size_t n = 0; times && n < times->endings.size(); ++n) {
    const int repeats = pipeline->hops[n].transfer->repeats;
    const auto of_last_repeat = [&](double share) { return std::max(0.0, 1 - (1 - share) * repeats); };
    const double passed = of_last_repeat(later_progress) - of_last_repeat(progress);
    double& backlog_ps = times->backlogs_ps[n];
    backlog_ps = std::max(0.0, backlog_ps + passed * times->endings[n].backlog_ps);
  }
  progress = later_progress;
}

void Flow::finish() {
  advance_to(1);
  for (std::size_t n = 0; n < times->endings.size(); ++n) {
    Ending& ending = times->endings[n];
    ending.receiver_ps += times->backlogs_ps[n] - std::max(0.0, ending.backlog_ps);
    if (is_read(pipeline->hops[n].transfer->kind)) ending.source_ps = ending.receiver_ps;
  }
}

}  // namespace nvlsim
