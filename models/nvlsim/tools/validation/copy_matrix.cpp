#include "nvlsim/tools/validation/copy_matrix.h"

#include <algorithm>
#include <set>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kCudaSampleBytes = 160'000'000;
constexpr int kMostMatrixRows = 144;
/// Healthy pairs differ by a few percent.
constexpr double kTellingShortfall = 0.08;

std::optional<CopyBenchmark> cuda_sample_test(const std::string& title) {
  if (!contains(title, "p2p=enabled bandwidth")) return std::nullopt;
  const CopyTest test = contains(title, "bidirectional") ? CopyTest::Bidir
                        : contains(title, "p2p reads")   ? CopyTest::Read
                                                         : CopyTest::Write;
  return CopyBenchmark{test, CopyEngine::Ce, kCudaSampleBytes};
}

/// `name` is that of its "Running" line, if the text has it.
std::optional<CopyBenchmark> nvbandwidth_test(const std::string& title, const std::string& name) {
  if (!title.starts_with("memcpy") || contains(title, "cpu") ||
      (!name.empty() && !contains(name, "device_to_device_")) || contains(name, "all_"))
    return std::nullopt;
  const CopyEngine engine = contains(title, " sm ") ? CopyEngine::Sm : CopyEngine::Ce;
  const bool reads = name.empty() ? contains(title, " -> ") : contains(name, "_read_");
  if (!contains(title, "<->")) return CopyBenchmark{reads ? CopyTest::Read : CopyTest::Write, engine};
  // The model's copy engines write both ways, and its kernels read.
  const bool is_modelled = contains(title, "total") && !name.empty() && reads == (engine == CopyEngine::Sm);
  return is_modelled ? std::optional(CopyBenchmark{CopyTest::Bidir, engine}) : std::nullopt;
}

class MatrixReader {
 public:
  void read(std::string_view line, std::int64_t number) {
    const std::vector<std::string_view> words = words_of(line);
    if (words.empty()) return;
    const std::string title = lower_case(join({words.begin(), words.end()}, " "));
    const bool is_of_sample = contains(title, "p2p=") && contains(title, "matrix");
    if (is_of_sample || (contains(title, "(row)") && contains(title, "(column)"))) {
      matrices.push_back(
          {printable(name_.empty() || is_of_sample ? trim(line) : name_ + ": " + std::string(trim(line))),
           number, is_of_sample ? cuda_sample_test(title) : nvbandwidth_test(title, name_)});
      columns_.clear();
      is_open_ = matrices.back().benchmark.has_value();
    } else if (words[0] == "Running" && words.size() == 2) {
      name_ = words[1].substr(0, words[1].rfind('.'));
      is_open_ = false;
    } else if (is_open_) {
      is_open_ = columns_.empty() ? read_columns(words) : read_row(words);
    }
  }

  std::vector<CopyMatrix> matrices;

 private:
  static int gpu_in(std::string_view word) {
    return static_cast<int>(require_in_range(parse_integer(word), 0, kMostMatrixRows - 1, "a GPU"));
  }

  bool read_columns(std::span<const std::string_view> words) {
    for (const std::string_view word : words.subspan(words[0].starts_with('D') ? 1 : 0))
      columns_.push_back(gpu_in(word));
    return true;
  }

  bool read_row(std::span<const std::string_view> words) {
    if (!number_in<int>(words[0])) return false;
    const int row = gpu_in(words[0]);
    if (words.size() != columns_.size() + 1)
      throw InputError("the row has {} values; expected {}, as the matrix has columns", words.size() - 1,
                       columns_.size());
    for (std::size_t n = 0; n < columns_.size(); ++n) {
      if (columns_[n] == row || lower_case(words[n + 1]) == "n/a") continue;
      if (!matrices.back()
               .gbytes_per_s
               .try_emplace({row, columns_[n]},
                            require_in_range(parse_number(words[n + 1]), 0, 1e6, "a rate"))
               .second)
        throw InputError("GPU {} has two rates for GPU {}; expected one host's matrix", row, columns_[n]);
    }
    return true;
  }

  std::string name_;
  std::vector<int> columns_;
  bool is_open_ = false;
};

double quantile_of(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
}

/// Takes out of `shortfalls` the pairs of each GPU that is slow with all its peers, as the copier or as the
/// other.
void find_slow_gpus(std::map<GpuPair, double>& shortfalls, MatrixVerdict& verdict) {
  std::set<int> gpus;
  for (const auto& [pair, shortfall] : shortfalls) gpus.insert({pair.first, pair.second});
  const std::map<GpuPair, double> all = shortfalls;
  for (const int gpu : gpus) {
    std::vector<double> slow;
    for (const auto side : {&GpuPair::first, &GpuPair::second}) {
      std::vector<double> own;
      for (const auto& [pair, shortfall] : all) {
        if (pair.*side == gpu) own.push_back(shortfall);
      }
      if (own.size() < 2 || std::ranges::min(own) < kTellingShortfall) continue;
      slow.insert(slow.end(), own.begin(), own.end());
      std::erase_if(shortfalls, [&](const auto& entry) { return entry.first.*side == gpu; });
    }
    if (!slow.empty()) verdict.slow.push_back({fmt::format("GPU {}", gpu), quantile_of(slow, 0.5)});
  }
}

}  // namespace

std::vector<CopyMatrix> read_copy_matrices(std::string_view text, std::string_view source) {
  // This spares a long log of nccl-tests a second reading.
  if (!contains(text, "(row)") && !contains(text, "P2P=")) return {};
  MatrixReader reader;
  for_each_pasted_line(text, [&](const PastedLine& line, std::int64_t number) {
    with_context(fmt::format("{}:{}", printable(source), number), [&] { reader.read(line.text, number); });
  });
  for (const CopyMatrix& matrix : reader.matrices) {
    if (matrix.benchmark && matrix.gbytes_per_s.empty())
      throw InputError("{}:{}: the matrix has no pair of GPUs", printable(source), matrix.line);
  }
  return std::move(reader.matrices);
}

MatrixVerdict judge_matrix(const CopyMatrix& matrix, const System& system) {
  std::vector<GpuPair> pairs;
  for (const auto& [pair, rate] : matrix.gbytes_per_s) {
    if (const int last = std::max(pair.first, pair.second); last >= system.topology.gpu_count())
      throw InputError("the matrix has GPU {}; {} has GPUs 0 to {}", last, printable(system.name),
                       system.topology.gpu_count() - 1);
    pairs.push_back(pair);
  }
  const Result result = simulate(
      {.system = system, .work = copy_work(system, *matrix.benchmark, pairs), .fidelity = Fidelity::Flow});
  if (result.failure) throw InputError("the model cannot make these copies: {}", *result.failure);
  MatrixVerdict verdict;
  std::vector<double> ratios;
  for (std::size_t n = 0; n < pairs.size(); ++n) {
    const double predicted =
        copy_figure(*matrix.benchmark, in_units(result.collectives[n].duration, kMicrosecond));
    verdict.predicted_gbytes_per_s[pairs[n]] = predicted;
    ratios.push_back(matrix.gbytes_per_s.at(pairs[n]) / predicted);
  }
  // One slow GPU of four has a part in half of the pairs.
  verdict.usual_ratio = quantile_of(ratios, 0.75);
  std::map<GpuPair, double> shortfalls;
  for (std::size_t n = 0; n < pairs.size(); ++n)
    shortfalls[pairs[n]] = verdict.usual_ratio > 0 ? 1 - ratios[n] / verdict.usual_ratio : 1;
  find_slow_gpus(shortfalls, verdict);
  for (const auto& [pair, shortfall] : shortfalls) {
    if (shortfall >= kTellingShortfall)
      verdict.slow.push_back({fmt::format("GPU {} to GPU {}", pair.first, pair.second), shortfall});
  }
  std::ranges::stable_sort(verdict.slow, std::greater(), &MatrixVerdict::Slow::shortfall);
  return verdict;
}

}  // namespace nvlsim
