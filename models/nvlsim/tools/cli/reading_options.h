// Which host, and which moment, of a result.
#pragma once

#include <optional>
#include <string>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/telemetry/host.h"
#include "nvlsim/tools/cli/command.h"

namespace nvlsim {

class ReadingOptions {
 public:
  void declare(Command& command) {
    command.option("--at", "TIME", at_, "The last sample until then, in place of the result's end");
    command.option("--node", "N", node_, "Only what this host sees, with its GPUs counted from 0");
  }

  bool names_time() const { return !at_.empty(); }

  std::optional<std::int64_t> node() const {
    return node_.empty() ? std::nullopt
                         : std::optional(with_context("--node", [&] { return parse_integer(node_); }));
  }

  std::size_t reading_of(const Host& host) const {
    return at_.empty() ? host.last_reading()
                       : with_context("--at", [&] { return host.reading_at(parse_time(at_)); });
  }

 private:
  std::string at_;
  std::string node_;
};

}  // namespace nvlsim
