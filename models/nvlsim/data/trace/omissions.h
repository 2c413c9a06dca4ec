// What was not understood is never taken for absent. Whoever drops a kernel or a record adds it here, and the
// workload's coverage and notes follow from that.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/data/trace/coverage.h"

namespace nvlsim {

/// One kernel or record, with its time and size where they are known.
Coverage::Tally tally_of_one(std::optional<Time> time = {}, std::int64_t bytes = 0);

class Omissions {
 public:
  struct Entry {
    Coverage::Tally tally;
    std::string example;
  };

  /// `what` is a plural, such as "DeepEP kernels without a size". The first example stays.
  void add(const std::string& what, const Coverage::Tally& tally = tally_of_one(),
           const std::string& example = {});
  void add(const Omissions& others);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  bool empty() const { return entries_.empty(); }
  Coverage::Tally total() const;
  std::vector<std::string> notes() const;

 private:
  std::map<std::string, Entry> entries_;
};

}  // namespace nvlsim
