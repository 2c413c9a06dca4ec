#include "nvlsim/engine/simulation/run_features.h"

#include <algorithm>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/scenario/unread_settings.h"

namespace nvlsim {
namespace {

/// Without a fault, only a timeout that is too short brings a replay or another attempt at training.
bool may_have_errors(const Scenario& scenario, const Result* result) {
  if (!scenario.faults.empty() || scenario.has_noisy_links()) return true;
  if (std::holds_alternative<Soak>(scenario.work) || std::holds_alternative<LongJob>(scenario.work))
    return true;
  if (result == nullptr) {
    return std::ranges::any_of(scenario.parameters().links, [](const LinkParameters& link) {
      return link.replay.timeout < 2 * ack_round_trip(link, full_format(link));
    });
  }
  return result->failure || std::ranges::any_of(result->ports, [](const PortRecord& port) {
           return port.truth.values.replays_tx + port.truth.values.plr_retries > 0;
         });
}

Features features_of_fabric(const Scenario& scenario, const Result* result) {
  using enum Feature;
  const auto has_fault = [&](FaultKind kind) {
    return std::ranges::count(scenario.faults, kind, &Fault::kind) > 0;
  };
  Features of_system = features_of(scenario.system);
  if (has_fault(FaultKind::Cable)) of_system.add(Channel);
  const bool errors = may_have_errors(scenario, result);
  return of_system |
         those_that_hold<Feature>({
             {Simulation, true},
             {Packets, scenario.fidelity != Fidelity::Flow},
             {Errors, errors},
             {Relocking, errors || of_system.has(LowPower)},
             {Repair, scenario.parameters().job.repair_time > 0 ||
                          std::ranges::any_of(scenario.faults,
                                              [](const Fault& fault) { return fault.duration != kNever; })},
             {Heat, of_system.has(Channel) || std::holds_alternative<Soak>(scenario.work) ||
                        has_fault(FaultKind::Seating) || has_fault(FaultKind::Cable) ||
                        has_fault(FaultKind::Cooling)},
             {Seating, has_fault(FaultKind::Seating)},
             {Cable, of_system.has(Channel) || has_fault(FaultKind::Cable)},
         });
}

Features features_of_work(const SyntheticTraffic& traffic, const Result* /*result*/) {
  using enum Feature;
  const bool sends = traffic.pattern != "idle";
  return those_that_hold<Feature>(
      {{Traffic, sends}, {Routing, sends}, {Responses, sends && traffic.read_share > 0}});
}

Features features_of_work(const Soak& /*soak*/, const Result* /*result*/) {
  return {Feature::Traffic, Feature::Kernels};
}

Features features_of_work(const CollectiveWork& work, const Result* result) {
  using enum Feature;
  const Features moves_data{Traffic, Routing, Responses, Kernels, Transfers};
  if (work.plain_copy)
    return moves_data | those_that_hold<Feature>({{CopyEngine, work.plain_copy->by_copy_engine}});
  // A job that has failed may have been in the middle of anything.
  const auto ran = [&](auto is_such) {
    return result == nullptr || result->failure || std::ranges::any_of(result->collectives, is_such);
  };
  const auto ran_with = [&](std::string CollectiveRecord::*field, std::string_view value) {
    return ran([&](const CollectiveRecord& record) { return record.*field == value; });
  };
  return moves_data | those_that_hold<Feature>({
                          {Nccl, true},
                          {Tuner, work.algorithm == Algorithm::Auto || work.protocol == Protocol::Auto},
                          {CopyEngine, ran_with(&CollectiveRecord::protocol, "ce")},
                          {AllToAll, ran_with(&CollectiveRecord::op, "alltoall")},
                          {Sends, ran([](const CollectiveRecord& record) {
                             return record.algorithm == "direct" && !record.protocol.ends_with("_sided");
                           })},
                          {Inference, ran_with(&CollectiveRecord::protocol, "pull") ||
                                          ran_with(&CollectiveRecord::protocol, "push")},
                          {Experts, ran_with(&CollectiveRecord::op, "dispatch") ||
                                        ran_with(&CollectiveRecord::op, "combine")},
                          {Nvls, ran_with(&CollectiveRecord::algorithm, "nvls")},
                          {Ll, ran_with(&CollectiveRecord::protocol, "ll")},
                          {Ll128, ran_with(&CollectiveRecord::protocol, "ll128")},
                          {Simple, ran([](const CollectiveRecord& record) {
                             return record.protocol == "simple" && record.algorithm != "direct" &&
                                    record.algorithm != "nvls";
                           })},
                      });
}

/// `result` is that of its step.
Features features_of_work(const LongJob& job, const Result* result) {
  return features_of_work(job.step, result) | Features{Feature::LongJob};
}

}  // namespace

Features features_of_run(const Scenario& scenario, const Result* result) {
  return features_of_fabric(scenario, result) |
         std::visit([&](const auto& work) { return features_of_work(work, result); }, scenario.work);
}

Features features_of_platform(const Scenario& scenario, const Result& result) {
  using enum Feature;
  return features_of_fabric(scenario, &result) | Features{Platform, Traffic, Routing, Responses, Kernels};
}

}  // namespace nvlsim
