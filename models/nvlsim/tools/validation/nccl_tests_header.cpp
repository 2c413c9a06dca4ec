#include "nvlsim/tools/validation/nccl_tests_header.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// Of ranks, threads or hosts; far beyond any NVLink domain.
constexpr int kLargestCountInLog = 1 << 15;

using WordSpan = std::span<const std::string_view>;

bool has_word(WordSpan words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }

std::string_view word_after(WordSpan words, std::string_view label) {
  const auto found = std::ranges::find(words, label);
  return words.end() - found < 2 ? "" : found[1];
}

std::optional<int> count_in(std::string_view word) {
  const std::optional<int> count = number_in<int>(word);
  return count >= 0 && count <= kLargestCountInLog ? count : std::nullopt;
}

void add_gpu_count(std::int64_t gpus, NcclTestsHeader& header) {
  if (gpus > 1 && gpus <= kLargestCountInLog) header.gpu_counts.insert(static_cast<int>(gpus));
}

std::string letters_only(std::string_view word) {
  std::string letters = lower_case(word);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

/// "all_reduce" for "AllReduce:", and nothing for a word that is no test's name.
std::string_view test_named(std::string_view word) {
  static const auto by_letters = [] {
    std::map<std::string, std::string_view> tests;
    for (const TestShape& test : kTestShapes) tests[letters_only(test.name)] = test.name;
    return tests;
  }();
  const auto test = by_letters.find(letters_only(word));
  return test == by_letters.end() ? "" : test->second;
}

/// "all_reduce" for "./build/all_reduce_perf_mpi" and for "all_reduce.log".
std::string_view stem_of_program(std::string_view word) {
  word.remove_prefix(word.rfind('/') + 1);
  return word.substr(0, std::min(word.rfind("_perf"), word.find('.')));
}

bool is_test_program(std::string_view word) {
  const std::size_t ending = word.rfind("_perf");
  if (ending == std::string_view::npos) return false;
  const std::string letters = letters_only(word.substr(ending));
  return (letters == "perf" || letters == "perfmpi") && !test_named(stem_of_program(word)).empty();
}

/// "-g 8", "-g8" and "--ngpus=8".
std::optional<int> count_option(WordSpan words, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto count = count_in(word_after(words, name))) return count;
    for (std::string_view word : words) {
      if (!word.starts_with(name)) continue;
      word.remove_prefix(name.size());
      if (const auto count = count_in(word.substr(word.starts_with('=') ? 1 : 0))) return count;
    }
  }
  return std::nullopt;
}

/// `launcher` and `options` are the words before and after the program.
void read_gpu_options(WordSpan launcher, WordSpan options, NcclTestsHeader& header) {
  header.gpus_per_thread = count_option(options, {"-g", "--ngpus"});
  const std::int64_t gpus_per_process = std::int64_t{header.gpus_per_thread.value_or(1)} *
                                        count_option(options, {"-t", "--nthreads"}).value_or(1);
  const int processes = count_option(launcher, {"-np", "--np", "-n", "--ntasks"})
                            .value_or(count_option(launcher, {"-N", "--nodes"}).value_or(1) *
                                      count_option(launcher, {"--ntasks-per-node"}).value_or(1));
  header.gpu_counts.clear();
  add_gpu_count(processes * gpus_per_process, header);
}

void read_settings(WordSpan words, NcclTestsHeader& header) {
  header.gpus_per_thread = count_in(word_after(words, "nGpus"));
  add_gpu_count(
      std::int64_t{count_in(word_after(words, "nThread")).value_or(1)} * header.gpus_per_thread.value_or(1),
      header);
  const WordSpan aggregated(std::ranges::find(words, "agg"), words.end());
  header.batches_launches =
      count_in(word_after(words, "graph:")) > 0 || count_in(word_after(aggregated, "iters:")) > 1;
  header.largest_bytes = number_in<std::int64_t>(word_after(words, "maxBytes")).value_or(0);
  const std::string_view step = word_after(words, "step:");
  if (step.ends_with("(factor)")) header.step_factor = count_in(step.substr(0, step.find('('))).value_or(0);
}

bool is_bench_heading(WordSpan words) {
  return words.size() > 3 && has_word(words.first(2), "nvlsim:") && has_word(words, "level,");
}

}  // namespace

std::optional<int> rank_listed_in(const LogWords& words) {
  return has_word(words, "Pid") ? count_in(word_after(words, "Rank")) : std::nullopt;
}

std::optional<LogPart> log_part_of(const LogWords& words) {
  const auto has = [&](auto... wanted) { return (has_word(words, wanted) && ...); };
  if (word_after(words, "nccl-tests") == "version" && words.back().starts_with("nccl-library"))
    return LogPart::Version;
  if (word_after(words, "test") == "starting:" || is_bench_heading(words)) return LogPart::Start;
  if (has("nThread", "nGpus")) return LogPart::Settings;
  if (rank_listed_in(words)) return LogPart::Ranks;
  if (word_after(words, "size") == "count" && has("algbw", "busbw")) return LogPart::Columns;
  if (has("Out", "bounds", "values")) return LogPart::Check;
  if (has("Avg", "bus", "bandwidth")) return LogPart::Average;
  if (word_after(words, "test") == "concluded:") return LogPart::End;
  return std::nullopt;
}

void read_log_part(LogPart part, const LogWords& words, NcclTestsHeader& header) {
  if (part == LogPart::Start || part == LogPart::End) {
    for (const std::string_view label : {"starting:", "concluded:", "nvlsim:"}) {
      // A program that was renamed says nothing.
      const std::string_view test = test_named(stem_of_program(word_after(words, label)));
      if (header.test.empty()) header.test = test;
    }
  }
  if (part == LogPart::Settings) read_settings(words, header);
  if (part == LogPart::Ranks) {
    header.ranks[rank_listed_in(words).value()] = {count_in(word_after(words, "Group")).value_or(0),
                                                   std::string(word_after(words, "on"))};
    header.has_more_ranks = ends_in_ellipsis(words);
  }
  if (part == LogPart::Columns) header.gives_cpu_times = has_word(words, "cputime");
}

bool is_nccl_message(std::string_view line) {
  constexpr auto kMarks = std::to_array<std::string_view>(
      {" NCCL INFO ", " NCCL WARN ", " NCCL TRACE ", " NCCL CALL ", "NCCL version "});
  return std::ranges::any_of(kMarks, [&](std::string_view mark) { return contains(line, mark); });
}

void read_nccl_message(const LogWords& words, NcclTestsHeader& header) {
  for (const std::string_view label : {"nranks", "nRanks"})
    add_gpu_count(count_in(word_after(words, label)).value_or(0), header);
  if (word_after(words, "NCCL_ALGO") == "set") header.algorithm = words.back();
  if (word_after(words, "INFO").ends_with(':') && has_word(words, "opCount")) {
    if (const auto test = test_named(word_after(words, "INFO")); !test.empty())
      header.tests_mentioned.emplace(test);
  }
}

std::set<std::string> tests_mentioned_in(const LogWords& words) {
  constexpr std::size_t kLongestHeadingWords = 6;
  std::set<std::string> tests;
  for (const std::string_view word : words) {
    if (words.size() > kLongestHeadingWords && !is_test_program(word)) continue;
    if (const auto test = test_named(stem_of_program(word)); !test.empty()) tests.emplace(test);
  }
  return tests;
}

void read_command(const LogWords& words, NcclTestsHeader& header) {
  constexpr std::string_view kAlgorithmVariable = "NCCL_ALGO=";
  const auto program = std::ranges::find_if(words, is_test_program);
  if (program == words.end()) return;
  read_gpu_options({words.begin(), program}, {program + 1, words.end()}, header);
  const auto variable =
      std::ranges::find_if(words, [&](auto word) { return word.starts_with(kAlgorithmVariable); });
  header.algorithm = variable == words.end() ? "" : variable->substr(kAlgorithmVariable.size());
  std::erase_if(header.algorithm, [](char c) { return c == '"' || c == '\''; });
}

bool ends_in_ellipsis(const LogWords& words) {
  const std::string_view last = words.back();
  return contains(last, "...") || contains(last, "\u2026") || contains(last, "snip");
}

bool reports_failure(std::string_view line) {
  constexpr auto kReports = std::to_array<std::string_view>(
      {"Test NCCL failure", "Test CUDA failure", "Test failure", "Test timeout", "Invalid number of GPUs",
       "FAILED after ", "Segmentation fault", "exited on signal", "exited with non-zero status",
       "Exited with exit code", "CANCELLED AT"});
  return std::ranges::any_of(kReports, [&](std::string_view report) { return contains(line, report); }) ||
         (contains(line, "Out of bounds values") && contains(line, "FAILED") &&
          !contains(line, "not checked"));
}

}  // namespace nvlsim
