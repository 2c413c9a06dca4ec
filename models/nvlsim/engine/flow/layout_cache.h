// What a transport works out once for all runs of one graph.
#pragma once

#include <map>
#include <memory>

#include "nvlsim/base/protocol/transport.h"

namespace nvlsim {

/// A Layout is made from its graph, and holds it as `graph`.
template <class Layout>
class LayoutCache {
 public:
  std::shared_ptr<Layout> of(const std::shared_ptr<const TransferGraph>& graph) {
    if (const auto known = layouts_.find(graph.get()); known != layouts_.end()) return known->second;
    // A graph that nobody else holds cannot come again.
    std::erase_if(layouts_, [](const auto& entry) { return entry.second->graph.use_count() == 1; });
    return layouts_[graph.get()] = std::make_shared<Layout>(graph);
  }

 private:
  std::map<const TransferGraph*, std::shared_ptr<Layout>> layouts_;
};

}  // namespace nvlsim
