#include "nvlsim/validation/nccl_tests_log.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostLogRows = 10'000;
constexpr double kLargestRowBytes = 0x1p40;
constexpr double kLongestRowUs = 1e10;

using Words = std::vector<std::string_view>;

std::optional<double> finite_number_in(std::string_view word) {
  const std::optional<double> number = number_in<double>(word);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

/// NCCL's own lines start with "host:pid:tid [gpu] NCCL", and may break into the middle of a row.
bool cut_off_nccl_message(Words& words) {
  const auto mark = std::ranges::adjacent_find(
      words, [](auto first, auto second) { return first.ends_with(']') && second == "NCCL"; });
  if (mark == words.end() || mark == words.begin()) return false;
  words.erase(mark - 1, words.end());
  return true;
}

/// The columns differ between versions. A row is a size, a count and a type, and further on a time that is
/// followed by the bandwidth that it makes.
std::optional<NcclTestsLog::Row> read_row(const Words& words) {
  std::vector<std::optional<double>> numbers(words.size());
  std::ranges::transform(words, numbers.begin(), finite_number_in);
  const auto size =
      std::ranges::adjacent_find(numbers, [](auto first, auto second) { return first && second; });
  if (numbers.end() - size < 6 || size[2] || **size < 1 || **size > kLargestRowBytes) return std::nullopt;
  for (auto time = size + 3; time + 2 < numbers.end(); ++time) {
    if (!time[0] || !time[1] || !time[2] || **time < 0.01 || **time > kLongestRowUs) continue;
    // Bandwidths have two decimals, and the longest times two digits.
    const double gbytes_per_s = **size / **time / 1e3;
    if (std::abs(*time[1] - gbytes_per_s) <= 0.0051 + 0.05 * gbytes_per_s)
      return NcclTestsLog::Row{static_cast<std::int64_t>(**size), **time, *time[1], *time[2]};
  }
  return std::nullopt;
}

std::string_view word_after(const Words& words, std::string_view label) {
  const auto found = std::ranges::find(words, label);
  return words.end() - found < 2 ? "" : found[1];
}

class LogReader {
 public:
  void read(const Words& words) {
    if (std::ranges::any_of(words,
                            [](std::string_view word) { return word.find('#') != std::string_view::npos; })) {
      read_comment(words);
    } else if (const auto row = read_row(words)) {
      if (log_.rows.size() == kMostLogRows)
        throw InputError("more than {} rows; expected one run of nccl-tests", kMostLogRows);
      log_.rows.push_back(*row);
    }
  }

  NcclTestsLog finish() {
    if (!ranks_.empty()) log_.gpus = static_cast<int>(ranks_.size());
    log_.hosts = static_cast<int>(hosts_.size());
    return std::move(log_);
  }

 private:
  template <class Value>
  static void settle(std::optional<Value>& known, Value found, std::string_view what) {
    if (known && *known != found)
      throw InputError("a second run, with another {}; expected one run in a file", what);
    known = found;
  }

  void read_comment(const Words& words) {
    if (const std::string_view program = word_after(words, "starting:"); !program.empty())
      settle(log_.kind, benchmark_kind(program.substr(0, program.rfind("_perf"))), "collective");
    if (const auto gpus_per_thread = finite_number_in(word_after(words, "nGpus")))
      settle(log_.launch, *gpus_per_thread > 1 ? Launch::SingleThread : Launch::PerGpu, "launch style");
    if (!word_after(words, "Rank").empty() && !word_after(words, "Pid").empty()) {
      ranks_.insert(word_after(words, "Rank"));
      hosts_.insert(word_after(words, "on"));
    }
  }

  NcclTestsLog log_;
  std::set<std::string_view> ranks_;
  std::set<std::string_view> hosts_;
};

}  // namespace

NcclTestsLog read_nccl_tests_log(std::string_view text, const std::string& source) {
  LogReader reader;
  Words words;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    Words more = words_of(line);
    const bool interrupted = cut_off_nccl_message(more);
    words.insert(words.end(), more.begin(), more.end());
    ++number;
    if (interrupted) continue;
    with_context(fmt::format("{}:{}", printable(source), number), [&] { reader.read(words); });
    words.clear();
  }
  NcclTestsLog log = reader.finish();
  if (log.rows.empty()) {
    throw InputError(
        "{}: found no row of nccl-tests; expected its table as plain text, with size, count, type, time, "
        "algbw and busbw",
        printable(source));
  }
  return log;
}

}  // namespace nvlsim
