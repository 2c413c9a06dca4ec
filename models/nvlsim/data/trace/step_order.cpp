#include "nvlsim/data/trace/step_order.h"

#include <algorithm>
#include <queue>

namespace nvlsim {

std::vector<std::uint32_t> dependency_order(const std::vector<std::vector<std::uint32_t>>& needs) {
  std::vector<std::vector<std::uint32_t>> dependents(needs.size());
  std::vector<std::size_t> waits(needs.size());
  std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready;
  for (std::uint32_t node = 0; node < needs.size(); ++node) {
    for (const std::uint32_t needed : needs[node]) dependents[needed].push_back(node);
    waits[node] = needs[node].size();
    if (waits[node] == 0) ready.push(node);
  }
  std::vector<std::uint32_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::uint32_t dependent : dependents[order.back()]) {
      if (--waits[dependent] == 0) ready.push(dependent);
    }
  }
  return order;
}

std::optional<std::uint32_t> first_left_out(std::vector<std::uint32_t> order, std::size_t node_count) {
  if (order.size() == node_count) return std::nullopt;
  std::ranges::sort(order);
  std::uint32_t node = 0;
  while (node < order.size() && order[node] == node) ++node;
  return node;
}

void IssueOrder::add(Call call, std::int64_t stream) {
  auto& [before_batch, batch] = streams_[stream];
  if (is_point_to_point(call.operation)) {
    const auto [last, is_first] = batch.try_emplace({call.group, call.peer, call.operation});
    last->second = rank_.add_call(std::move(call), is_first ? before_batch : std::vector{last->second});
    return;
  }
  for (const auto& [peer, step] : batch) before_batch.push_back(step);
  batch.clear();
  before_batch = {rank_.add_call(std::move(call), before_batch)};
}

}  // namespace nvlsim
