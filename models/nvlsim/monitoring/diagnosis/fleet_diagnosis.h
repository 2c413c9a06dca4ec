// A diagnosis of whatever the user has: a result, one host's text, or a fleet's. The hosts of a rack are
// joined into one machine, and the worst machine's twin is run.
#pragma once

#include <functional>
#include <memory>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/monitoring/diagnosis/diagnosis.h"
#include "nvlsim/monitoring/health/fleet.h"

namespace nvlsim {

struct DiagnosisRequest {
  HealthPolicy policy = HealthPolicy::Dcgm;
  std::optional<Time> elapsed;
  std::shared_ptr<const System> system;  // or else the preset that the GPUs' name and number suggest
  std::optional<std::int64_t> node;      // of the first host
  /// Empty without a trace.
  std::function<CollectiveWork(const System& system)> job_on;
};

// These throw InputError.
Diagnosis diagnose_hosts(const std::vector<PastedHost>& hosts, const DiagnosisRequest& request);
Diagnosis diagnose_result(const Host& host, std::size_t reading, const DiagnosisRequest& request);

}  // namespace nvlsim
