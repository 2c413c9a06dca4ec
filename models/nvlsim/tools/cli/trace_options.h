// Which trace, and what its files do not say.
#pragma once

#include <string>

#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/load.h"
#include "nvlsim/tools/cli/command.h"
#include "nvlsim/tools/cli/option_values.h"

namespace nvlsim {

class TraceOptions {
 public:
  void declare(Command& command) {
    command.arguments("TRACE", request_.paths, "Files, or a folder or archive with one for each rank");
    command.option("--gpus", "N", gpus_, "The job's ranks, where the trace does not say");
    command.option("--groups", "FILE", request_.groups_file,
                   "Chakra's group file, if it is not beside the trace");
    command.option("--size", "BYTES", size_,
                   "The whole buffer of an MSCCL algorithm, or of a profile's kernels that have no size");
  }

  void declare_ranks(Command& command) {
    command.option("--ranks", "0-7", request_.ranks, "One NVLink domain out of a larger job");
  }

  TraceRequest request() const {
    TraceRequest request = request_;
    if (!gpus_.empty())
      request.gpus = with_context("--gpus", [&] { return as_rank_count(parse_integer(gpus_)); });
    if (!size_.empty()) request.size = read_option("--size", size_, parse_size, 1, kLargestSize);
    return request;
  }

 private:
  TraceRequest request_;
  std::string gpus_;
  std::string size_;
};

}  // namespace nvlsim
