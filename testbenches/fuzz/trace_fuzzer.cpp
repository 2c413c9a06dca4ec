// The entry of every fuzz-<format> program. Any input must give a sound workload or an InputError.
// fuzz-archive takes all inputs, and so also reaches gzip, tar, group files and traces of several files.
#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <numeric>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/chakra_writer.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/load.h"
#include "nvlsim/data/trace/summary.h"

namespace nvlsim {
namespace {

void require(bool promise) {
  if (!promise) std::abort();
}

void check_promises(const Workload& workload) {
  std::vector<std::size_t> uses(workload.collectives.size());
  for (int rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    std::uint32_t index = 0;
    for (const Step& step : workload.ranks[rank]) {
      require(step.compute_time >= 0);
      for (const std::uint32_t earlier : step.after) require(earlier < index);
      ++index;
      if (!step.collective) continue;
      ++uses.at(*step.collective);
      require(std::ranges::count(workload.groups.at(workload.collectives[*step.collective].group), rank) ==
              1);
    }
  }
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const Collective& collective = workload.collectives[i];
    const std::size_t members = workload.groups[collective.group].size();
    require(members > 1 && uses[i] == members && collective.bytes >= 0);
    require(static_cast<std::size_t>(collective.root) < members);
    require(collective.splits.empty() || collective.splits.size() == members * members);
    require(collective.shares.empty() ||
            (collective.shares.size() == members &&
             std::reduce(collective.shares.begin(), collective.shares.end()) == collective.bytes));
  }
  if (workload.coverage) {
    const double share = workload.coverage->left_out_share();
    require(share >= 0 && share <= 1 && !workload.coverage->sentence().empty());
  }
  chakra_notes(workload);
}

bool is_for_this_program(std::string_view bytes) {
  const std::string_view program = program_invocation_short_name;
  const Format* format = format_of(bytes);
  return program == "fuzz-archive" || (format != nullptr && program.ends_with(format->name));
}

}  // namespace
}  // namespace nvlsim

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace nvlsim;
  constexpr int kKeepOutOfCorpus = -1;
  if (!is_for_this_program({data, size})) return kKeepOutOfCorpus;
  try {
    Input input("fuzzed", std::string(data, size));
    Capture capture = read_capture(input, {.all_ranks = 8});
    summary_text(capture);
    summary_json(capture);
    summary_notes(capture);
    check_promises(
        to_workload(std::move(capture), {.system_gpus = 8, .ranks = size % 4 == 0 ? "0-2 5" : ""}));
  } catch (const InputError&) {
    // A refusal is a correct answer.
  }
  return 0;
}
