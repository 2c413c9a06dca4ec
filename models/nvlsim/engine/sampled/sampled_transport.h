// The transport of the sampled level. The members run the packet level's own kernels, chunk by chunk, and
// each chunk takes the time that packets took in the same situation.
#pragma once

#include <map>
#include <memory>

#include "nvlsim/engine/flow/layout_cache.h"
#include "nvlsim/engine/sampled/streams.h"
#include "nvlsim/hardware/traffic/job_part.h"

namespace nvlsim {

class SampledTransport final : public FluidTransport {
 public:
  explicit SampledTransport(const Context& context);
  ~SampledTransport() override;

  void prepare(Job& job) const override { list_transfers(job); }
  void join(const std::shared_ptr<Job>& job, int position, Time now) override;
  double progress(const Job& job) const override;
  void describe(Result& result) const override;

  bool awaits_measurement() const override { return !streams_.requests().empty(); }
  std::span<const MeasurementRequest> requests() const { return streams_.requests(); }
  void take(std::vector<Measurement> measurements) { streams_.take(std::move(measurements)); }

  /// From now on it is told of every piece that begins to leave, and first of the rest of those that have.
  using PieceListener = std::function<void(const Track& track, std::int64_t bytes, Time now)>;
  void mirror_pieces(PieceListener listener, Time now);

 private:
  struct Layout;
  struct Run;
  class Member;
  struct Sender;

  Run& run_of(const std::shared_ptr<Job>& job);
  void on_departure(Stream& stream, Time now);
  static void on_arrival(Sender& sender, Time now);
  static void on_answer(Sender& sender, Time now);

  Streams streams_;
  PieceListener mirror_;
  LayoutCache<Layout> layouts_;
  std::map<std::uint32_t, std::unique_ptr<Run>> runs_;
};

}  // namespace nvlsim
