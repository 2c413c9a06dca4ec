// The flags of nccl-tests. Under its programs' names all have its meaning. Under a bare collective's name, -g
// counts all GPUs, the sizes double, and one bound alone is one size.
#pragma once

#include <array>
#include <optional>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/tools/cli/bench_tables.h"
#include "nvlsim/tools/cli/command.h"

namespace nvlsim {

class NcclTestsOptions {
 public:
  void declare(Command& command);

  /// The argument that names the collective, or a program with or without its folder.
  std::string program;
  std::string collective() const;

  bool has_sizes() const { return !smallest_.empty() || !largest_.empty(); }
  std::vector<std::int64_t> sizes() const;
  /// As nccl-tests cuts them down to whole values, and shares to 16 bytes.
  std::vector<std::int64_t> whole_sizes(CollectiveKind kind, int gpus) const;
  std::optional<int> gpus(int available) const;
  BenchColumns columns(CollectiveKind kind, int gpus, std::string_view usual_type = "float") const;
  /// Sets how the work is launched, and notes what it leaves out.
  void apply(CollectiveWork& work) const;

 private:
  static constexpr std::size_t kOtherFlags = 21;

  bool is_program() const;
  int gpus_per_thread() const;

  std::string smallest_;
  std::string largest_;
  std::string factor_;
  std::string step_;
  std::string gpus_;
  std::string threads_;
  std::string root_ = "0";
  std::string type_;
  std::string reduction_ = "sum";
  std::string graph_launches_ = "0";
  std::array<std::string, kOtherFlags> others_;
};

}  // namespace nvlsim
