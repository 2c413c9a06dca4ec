// Two ways from a file's operations to a rank's steps: by a graph, and by the order of issue.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

/// The nodes of a graph, in their own order as far as what each `needs` allows. Those that wait on a cycle
/// are left out.
std::vector<std::uint32_t> dependency_order(const std::vector<std::vector<std::uint32_t>>& needs);
/// The first node that dependency_order() left out, if any.
std::optional<std::uint32_t> first_left_out(std::vector<std::uint32_t> order, std::size_t node_count);

/// Calls run one after another on their stream. A run of sends and receives is taken for one batch, as
/// between ncclGroupStart and ncclGroupEnd, in which only those with the same peer and direction keep their
/// order.
class IssueOrder {
 public:
  explicit IssueOrder(RankTrace& rank) : rank_(rank) {}
  void add(Call call, std::int64_t stream = 0);

 private:
  struct Stream {
    std::vector<std::uint32_t> before_batch;
    std::map<std::tuple<std::uint32_t, int, Operation>, std::uint32_t> batch;  // the last step with each peer
  };

  RankTrace& rank_;
  std::map<std::int64_t, Stream> streams_;
};

}  // namespace nvlsim
