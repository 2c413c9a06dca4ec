// The transport of the flow level: who has joined, which pipelines may begin, and who is done.
#pragma once

#include <map>
#include <memory>

#include "nvlsim/engine/flow/flows.h"
#include "nvlsim/engine/flow/layout_cache.h"

namespace nvlsim {

class FlowTransport final : public FluidTransport {
 public:
  explicit FlowTransport(const Context& context);
  ~FlowTransport() override;

  void join(const std::shared_ptr<Job>& job, int position, Time now) override;
  double progress(const Job& job) const override;
  void describe(Result& result) const override;

 private:
  struct Layout;
  struct Run;

  Time wait_for_news(const TransferGraph& graph, DeviceId member) const;
  void open_gate(Run& run, std::uint32_t pipeline, Time at);
  void begin(Run& run, std::uint32_t pipeline, Time now);
  void on_end(const Flows::Ended& flow, Time now);
  void finish(Run& run, const Flows::Ended& flow, Time last_departure);
  void finish_chain(Run& run, std::uint32_t first);
  void count_for_phase(Run& run, int position, int number, Time at);
  void close(Run& run, int position, Time at);

  const Scenario& scenario_;
  Flows flows_;
  LayoutCache<Layout> layouts_;
  std::map<std::uint32_t, std::unique_ptr<Run>> runs_;
};

}  // namespace nvlsim
