#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

const std::vector<std::string>& collective_names() {
  static const std::vector<std::string> names{"all_reduce", "all_gather", "reduce_scatter", "alltoall",
                                              "broadcast",  "reduce",     "sendrecv",       "send"};
  return names;
}

}  // namespace nvlsim
