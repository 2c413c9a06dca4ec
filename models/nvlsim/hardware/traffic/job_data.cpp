#include "nvlsim/hardware/traffic/job_data.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

#include "nvlsim/base/core/random.h"

namespace nvlsim {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::int64_t kMostBufferBytes = std::int64_t{1} << 30;

Bytes input_of(const Job& job, int member, std::int64_t bytes) {
  Bytes input(bytes);
  fill_with_noise(input, std::uint64_t{job.id} * kMaxEndpoints + member);
  return input;
}

std::int64_t differences(const Bytes& found, std::int64_t offset, std::span<const std::uint8_t> expected) {
  return std::inner_product(expected.begin(), expected.end(), found.begin() + offset, std::int64_t{0},
                            std::plus(), std::not_equal_to());
}

/// The whole result, of which each member keeps all, a part or nothing.
Bytes whole_result(const Job& job, const BufferLayout& layout, const Collective& collective, int members) {
  if (collective.kind == CollectiveKind::Broadcast) return input_of(job, collective.root, layout.bytes);
  Bytes result(layout.bytes);
  for (int member = 0; member < members; ++member) {
    const Bytes input = input_of(job, member, layout.bytes);
    if (collective.kind != CollectiveKind::AllGather) {
      std::ranges::transform(result, input, result.begin(), std::plus());
      continue;
    }
    for (const auto [offset, bytes, owner] : layout.segments) {
      if (owner == member) std::copy_n(input.begin() + offset, bytes, result.begin() + offset);
    }
  }
  return result;
}

std::int64_t count_wrong_shares(const Job& job, const Plan& plan, const Collective& collective, int members) {
  std::int64_t wrong = 0;
  Bytes input;
  int input_from = -1;
  for (const Share& share : direct_shares(collective, members)) {
    if (std::exchange(input_from, share.from) != share.from)
      input = input_of(job, share.from, plan.layout.bytes);
    if (share.bytes > 0)
      wrong += differences(job.buffers[share.to], share.target_offset,
                           std::span(input).subspan(share.source_offset, share.bytes));
  }
  return wrong;
}

}  // namespace

void fill_buffers(Job& job, const Plan& plan) {
  const int members = static_cast<int>(plan.graph.members.size()) - plan.graph.relays;
  const BufferLayout& layout = plan.layout;
  if (layout.bytes + layout.spare_bytes > (kMostBufferBytes - plan.relay_bytes) / members) return;
  for (int member = 0; member < members; ++member) {
    Bytes& buffer = job.buffers.emplace_back(input_of(job, member, layout.bytes));
    buffer.resize(layout.bytes + layout.spare_bytes);
    std::copy_n(buffer.begin(), layout.result_offset, buffer.begin() + layout.result_offset);
  }
  job.buffers.resize(plan.graph.members.size(), Bytes(plan.relay_bytes));
}

std::int64_t count_wrong_bytes(const Job& job, const Plan& plan, const Collective& collective) {
  const int members = static_cast<int>(plan.graph.members.size()) - plan.graph.relays;
  if (plan.layout.is_exchange) return count_wrong_shares(job, plan, collective, members);
  const BufferLayout& layout = plan.layout;
  const Bytes result = whole_result(job, layout, collective, members);
  std::int64_t wrong = 0;
  if (collective.kind == CollectiveKind::ReduceScatter) {
    for (const auto [offset, bytes, owner] : layout.segments)
      wrong += differences(job.buffers[owner], offset, std::span(result).subspan(offset, bytes));
    return wrong;
  }
  for (int member = 0; member < members; ++member) {
    if (collective.kind != CollectiveKind::Reduce || member == collective.root)
      wrong += differences(job.buffers[member], layout.result_offset, result);
  }
  return wrong;
}

}  // namespace nvlsim
