#include "nvlsim/tools/cli/nccl_tests_options.h"

#include <filesystem>

#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/cli/option_values.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kLargestBenchBytes = std::int64_t{1} << 40;
constexpr std::int64_t kDefaultBytes = 32 << 20;
constexpr std::int64_t kDefaultStepBytes = 1 << 20;
constexpr std::size_t kMostRows = 20'000;

struct OtherFlag {
  const char* names;
  std::int64_t usual;
  const char* left_out;  // what another value would do; null if it cannot matter
};

constexpr auto kFlags = std::to_array<OtherFlag>({
    {"-n,--iters", 20, nullptr},
    {"-w,--warmup_iters", 1, nullptr},
    {"-c,--check", 1, nullptr},
    {"-p,--parallel_init", 0, nullptr},
    {"-T,--timeout", 0, nullptr},
    {"-y,--stream_null", 0, nullptr},
    {"-V,--device_cta_count", 16, nullptr},
    {"-K,--per_iter_skip", 0, nullptr},
    {"-m,--agg_iters", 1, "grouped calls"},
    {"-N,--run_cycles", 1, "further cycles"},
    {"-a,--average", 1, "the times of single ranks"},
    {"-z,--blocking", 0, "a host that waits for each call"},
    {"-C,--report_cputime", 0, "the host's time"},
    {"-R,--local_register", 0, "registered buffers"},
    {"-x,--cta_policy", 0, "other policies for thread blocks"},
    {"-D,--device_implementation", 0, "kernels on NCCL's device API"},
    {"-u,--unalign", 0, "unaligned buffers"},
    {"-I,--per_iter_timing", 0, "the spread over iterations"},
    {"-S,--report_timestamps", 0, "timestamps"},
    {"-M,--memory", 0, "the memory report"},
    {"-J,--output_file", 0, "that file; --out saves the result"},
});

}  // namespace

void NcclTestsOptions::declare(Command& command) {
  static_assert(kFlags.size() == kOtherFlags);
  command.option("-b,--minbytes", "SIZE", smallest_, "The first size: the whole buffer; 32M by default");
  command.option("-e,--maxbytes", "SIZE", largest_,
                 "The last size; the first by default, or 32M under a program's name");
  command.option("-f,--stepfactor", "N", factor_,
                 "From one size to the next; 2 by default, except under a program's name");
  command.option("-i,--stepbytes", "SIZE", step_, "Or a step to add; 1M by default under a program's name");
  command.option(
      "-g,--ngpus", "N", gpus_,
      "GPUs that take part, all by default; under a program's name or with -t, those of each thread");
  command.option("-t,--nthreads", "N", threads_, "Host threads, or processes");
  command.option("-r,--root", "RANK", root_, "Of a broadcast or a reduce");
  command.option("-d,--datatype", "TYPE", type_,
                 "float by default; for tokens bfloat16, or fp8, nvfp4 and the like");
  command.option("-o,--op", "OP", reduction_, "All take the same time");
  command.option("-G,--cudagraph", "N", graph_launches_, "Above 0, as --launch graph");
  for (std::size_t n = 0; n < kFlags.size(); ++n) {
    const OtherFlag& flag = kFlags[n];
    command.option(flag.names, "N", others_[n],
                   flag.left_out == nullptr ? "Accepted, and cannot matter"
                                            : fmt::format("Not modelled: {}", flag.left_out));
  }
}

bool NcclTestsOptions::is_program() const {
  return program.ends_with("_perf") || program.ends_with("_perf_mpi");
}

std::string NcclTestsOptions::collective() const {
  if (!is_program()) return program;
  const std::string name = std::filesystem::path(program).filename();
  return name.substr(0, name.rfind("_perf"));
}

std::vector<std::int64_t> NcclTestsOptions::sizes() const {
  const auto read = [](const char* name, const std::string& text, std::int64_t least) {
    return text.empty() ? std::nullopt
                        : std::optional(read_option(name, text, parse_size, least, kLargestBenchBytes));
  };
  const bool adds = is_program() || !step_.empty();
  const std::int64_t factor =
      factor_.empty() ? (adds ? 1 : 2) : read_int("-f", factor_, adds ? 1 : 2, 1 << 20);
  const std::int64_t step = read("-i", step_, 1).value_or(kDefaultStepBytes);
  const std::optional<std::int64_t> first = read("-b", smallest_, factor > 1 ? 1 : 0);
  const std::optional<std::int64_t> last = read("-e", largest_, 1);
  const std::int64_t smallest = first.value_or(is_program() ? kDefaultBytes : last.value_or(kDefaultBytes));
  const std::int64_t largest = last.value_or(is_program() ? kDefaultBytes : smallest);
  if (largest < smallest)
    throw InputError("-e is {}; expected at least -b, {}", exact_size(largest), exact_size(smallest));
  std::vector<std::int64_t> sizes;
  for (std::int64_t size = smallest; size <= largest; size = factor > 1 ? size * factor : size + step) {
    if (sizes.size() == kMostRows)
      throw InputError("these are more sizes than the limit of {}; give -f 2, or a longer -i", kMostRows);
    sizes.push_back(size);
  }
  return sizes;
}

std::vector<std::int64_t> NcclTestsOptions::whole_sizes(CollectiveKind kind, int gpus) const {
  using enum CollectiveKind;
  constexpr std::int64_t kShareBytes = 16;
  std::vector<std::int64_t> all = sizes();
  if (!is_program()) return all;
  const std::int64_t grain = kind == AllGather || kind == ReduceScatter || kind == AllToAll
                                 ? gpus * kShareBytes
                                 : columns(kind, gpus).type.bytes_of(1);
  for (std::int64_t& size : all) size -= size % grain;
  return all;
}

int NcclTestsOptions::gpus_per_thread() const {
  return gpus_.empty() ? 1 : read_int("-g", gpus_, 1, kMaxEndpoints);
}

std::optional<int> NcclTestsOptions::gpus(int available) const {
  if (!is_program() && threads_.empty())
    return gpus_.empty() ? std::nullopt : std::optional(read_int("-g", gpus_, 2, available));
  const int all = gpus_per_thread() * (threads_.empty() ? 1 : read_int("-t", threads_, 1, kMaxEndpoints));
  // One GPU for each process, of which only the launcher knows the number.
  if (all == 1) return std::nullopt;
  return static_cast<int>(require_in_range(all, 2, available, "-t times -g"));
}

BenchColumns NcclTestsOptions::columns(CollectiveKind kind, int gpus, std::string_view usual_type) const {
  const std::vector<std::string> reductions{"sum", "prod", "max", "min", "avg", "mulsum"};
  return {.title = collective_names()[index(kind)],
          .kind = kind,
          .type = data_type("-d", type_.empty() || type_ == "all" ? usual_type : type_),
          .reduction = reductions[reduction_ == "all" ? 0 : choose("-o", reduction_, reductions)],
          .root = root_ == "all" ? 0 : read_int("-r", root_, 0, gpus - 1)};
}

void NcclTestsOptions::apply(CollectiveWork& work) const {
  std::vector<std::string>& notes = work.workload.notes;
  if (read_int("-G", graph_launches_, 0, 1 << 30) > 0) {
    work.launch = Launch::Graph;
  } else if ((is_program() || !threads_.empty()) && gpus_per_thread() > 1 && work.launch == Launch::PerGpu) {
    work.launch = Launch::SingleThread;
    work.gpus_per_thread = gpus_per_thread();
  }
  if (is_program() && !gpus(kMaxEndpoints))
    notes.emplace_back(
        "one GPU for each process is taken to mean a process for every GPU, as under mpirun; -t sets another "
        "number");
  for (const auto& [flag, value] : {std::pair("-d", &type_), {"-o", &reduction_}, {"-r", &root_}}) {
    if (*value == "all")
      notes.push_back(fmt::format("{} all shows only the default, as the others take the same time", flag));
  }
  for (std::size_t n = 0; n < kFlags.size(); ++n) {
    const std::string_view flag = std::string_view(kFlags[n].names).substr(0, 2);
    if (others_[n].empty()) continue;
    const bool is_usual =
        flag != "-J" && read_option(flag, others_[n], parse_integer, 0, kLargestSize) == kFlags[n].usual;
    if (!is_usual && kFlags[n].left_out != nullptr)
      notes.push_back(fmt::format("{} {} is passed over, as the model lacks {}", flag, printable(others_[n]),
                                  kFlags[n].left_out));
  }
}

}  // namespace nvlsim
