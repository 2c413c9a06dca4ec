#include "nvlsim/data/result/result.h"
#include "nvlsim/base/protocol/line_format.h"

#include <algorithm>
#include <cmath>

namespace nvlsim {
namespace {

double gbytes_per_s(std::int64_t bytes, Time duration) {
  return duration == 0 ? 0 : static_cast<double>(bytes) / in_units(duration, kNanosecond);
}

}  // namespace

double CollectiveRecord::algorithm_gbytes_per_s() const { return gbytes_per_s(size_bytes, duration); }

double CollectiveRecord::bus_gbytes_per_s() const {
  return nvlsim::bus_gbytes_per_s(op, gpus, size_bytes, duration);
}

double bus_gbytes_per_s(std::string_view op, int gpus, std::int64_t size_bytes, Time duration) {
  const double others_share = static_cast<double>(gpus - 1) / gpus;
  if (op == "all_reduce") return gbytes_per_s(size_bytes, duration) * 2 * others_share;
  const bool is_split =
      op == "all_gather" || op == "reduce_scatter" || op == "alltoall" || op == "dispatch" || op == "combine";
  return gbytes_per_s(size_bytes, duration) * (is_split ? others_share : 1);
}

std::span<Count> CounterView::values_of(const CounterSpec& spec) {
  const std::span<Count> all = spec.values(values);
  return is_by_lane(spec) ? all.first(lanes) : all;
}

std::vector<const FlowRecord*> slowest_flows(const Result& result) {
  std::vector<const FlowRecord*> flows;
  flows.reserve(result.flows.size());
  for (const FlowRecord& flow : result.flows) flows.push_back(&flow);
  std::ranges::stable_sort(flows, std::greater(), [](const FlowRecord* flow) {
    return std::pair(flow->is_saturated ? 1 - flow->gbytes_per_s / flow->offered_gbytes_per_s : 0,
                     flow->latency ? flow->latency->p99_ns : 0);
  });
  return flows;
}

std::string link_protocol_of(const Result& result) {
  const auto found =
      std::ranges::find(result.parameters, "link.protocol", &ParameterValues::value_type::first);
  return found == result.parameters.end() ? "nvlink" : to_text(found->second);
}

bool has_only_background_errors(const Result& result, const PortRecord& port) {
  const auto errors = static_cast<double>(port.truth.values.bit_errors);
  if (errors == 0) return true;
  const auto setting = std::ranges::find(result.parameters, "link.ber", &ParameterValues::value_type::first);
  const double* ber = setting == result.parameters.end() ? nullptr : std::get_if<double>(&setting->second);
  if (ber == nullptr || *ber == 0 || *ber > kHighestBackgroundBer) return false;
  constexpr double kLongestCodewordBits = 5440;
  const double mean = *ber * kLongestCodewordBits * static_cast<double>(port.truth.values.fec_histogram[0]);
  // One port in a hundred million has more.
  return mean > 0 && errors <= mean + 6 * std::sqrt(mean) + 4;
}

}  // namespace nvlsim
