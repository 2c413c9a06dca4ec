#include "nvlsim/tools/validation/nccl_tests_log.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/validation/nccl_tests_header.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kMostLogRows = 10'000;
constexpr std::size_t kMostLogRuns = 1'000;
constexpr std::size_t kMostPrinters = 100'000;
constexpr std::size_t kLongestReadLine = 8'192;
constexpr std::size_t kLongestQuote = 200;

struct LogLine {
  std::int64_t number;
  std::string_view typed;  // with its prefix
  std::string_view text;
  LogWords words;
};

void count_line(LogLines& lines, std::int64_t number, std::string_view text) {
  if (lines.count++ > 0) return;
  lines.first_number = number;
  const LogWords words = words_of(text.substr(0, kLongestReadLine));
  lines.first_text = join({words.begin(), words.end()}, " ");
  if (lines.first_text.size() > kLongestQuote)
    lines.first_text.replace(kLongestQuote, std::string::npos, "...");
}

/// What is left of a row that has lost its type, or that a terminal has wrapped.
bool is_mostly_numbers(const LogWords& words) {
  constexpr int kFewestNumbers = 5;
  const auto is_number = [](std::string_view word) { return number_in<double>(word).has_value(); };
  return number_in<std::int64_t>(words.front()) && std::ranges::count_if(words, is_number) >= kFewestNumbers;
}

/// Whether the two may be of the same test on the same GPUs.
bool may_share_header(const NcclTestsRun& run, const NcclTestsRow& row) {
  const NcclTestsRow& last = run.rows.back();
  return run.bus_factor.narrowed_by(row.bus_factor).is_possible() &&
         (!last.parts || !row.parts || last.parts == row.parts) &&
         last.reduction.empty() == row.reduction.empty() && last.root.has_value() == row.root.has_value();
}

/// One start of a program of nccl-tests.
struct Invocation {
  NcclTestsHeader header;
  std::vector<NcclTestsRun> runs;
  LogPart reached;
  bool has_header = false;
};

/// The lines of one process. A launcher may have mixed those of several.
struct Printer {
  std::string name;
  Invocation* invocation = nullptr;  // the latest
  bool is_after_prose = false;
  std::int64_t mentions_used = -1;
  std::vector<std::string> row_start;  // of a row that has yet to end
  std::int64_t row_start_line = 0;
  std::string row_start_text;
};

class LogReader {
 public:
  void read(const PastedLine& pasted, std::int64_t number) {
    if (!pasted.is_text()) return count_line(log_.binary_lines, number, "");
    // '|' parts the cells of a Markdown table.
    const LogLine line{number,
                       {pasted.prefix.begin(), pasted.text.end()},
                       pasted.text,
                       words_of(pasted.text.substr(0, kLongestReadLine), " \t|")};
    if (line.words.empty()) return;
    Printer& printer = printer_of(pasted);
    const bool is_failure = reports_failure(line.text);
    if (const std::optional<LogPart> part = log_part_of(line.words)) {
      read_part(*part, line, printer);
    } else if (!read_row(line, printer) && !is_failure) {
      read_other(line, printer);
    }
    if (is_failure) add_failure(line, printer);
  }

  NcclTestsLog finish() {
    for (auto& [name, printer] : printers_) abandon_row(printer);
    for (Invocation& invocation : invocations_) {
      const auto header = std::make_shared<NcclTestsHeader>(std::move(invocation.header));
      for (NcclTestsRun& run : invocation.runs) {
        run.header = header;
        run.has_footer = invocation.reached > LogPart::Rows;
        log_.runs.push_back(std::move(run));
      }
    }
    return std::move(log_);
  }

 private:
  /// Only rank 0 prints, unless the ranks are programs of their own.
  Printer& printer_of(const PastedLine& line) {
    const std::string name = line.rank.empty() || line.rank == "0"
                                 ? std::string(line.host)
                                 : std::string(trim(fmt::format("{} rank {}", line.host, line.rank)));
    if (printers_.size() > kMostPrinters)
      throw InputError("more than the limit of {} hosts and ranks", kMostPrinters);
    return printers_.try_emplace(name, Printer{name}).first->second;
  }

  void add_run(Printer& printer, std::int64_t line) {
    if (++runs_ > kMostLogRuns) throw InputError("more than the limit of {} runs", kMostLogRuns);
    printer.invocation->runs.push_back({.line = line, .printed_by = printer.name});
  }

  void begin_invocation(Printer& printer, LogPart part, std::int64_t line) {
    abandon_row(printer);
    // One command may have started a run on every host.
    const bool is_mentioned = std::exchange(printer.mentions_used, mentions_number_) != mentions_number_;
    printer.invocation = &invocations_.emplace_back(
        Invocation{.header = is_mentioned ? mentions_ : NcclTestsHeader(), .reached = part});
    are_mentions_used_ = true;
    add_run(printer, line);
  }

  void read_part(LogPart part, const LogLine& line, Printer& printer) {
    abandon_row(printer);
    const Invocation* last = printer.invocation;
    const bool is_footer = part > LogPart::Rows;
    if (is_footer && (last == nullptr || last->reached >= part)) return;
    const bool lists_next_rank = part == LogPart::Ranks && last != nullptr && last->reached == part &&
                                 !last->header.ranks.contains(rank_listed_in(line.words).value());
    if (last == nullptr || (last->reached >= part && !lists_next_rank) ||
        (!is_footer && is_after_next_command(printer)))
      begin_invocation(printer, part, line.number);
    Invocation& invocation = *printer.invocation;
    invocation.reached = part;
    invocation.has_header |= part < LogPart::Rows;
    read_log_part(part, line.words, invocation.header);
  }

  /// Whether the line was a row or a part of one.
  bool read_row(const LogLine& line, Printer& printer) {
    LogWords joined(printer.row_start.begin(), printer.row_start.end());
    joined.insert(joined.end(), line.words.begin(), line.words.end());
    const bool is_comment = line.words.front().starts_with('#');
    if (const auto row = is_comment ? std::nullopt : read_nccl_tests_row(line.words)) {
      abandon_row(printer);
      add_row(*row, line, printer);
    } else if (const auto ended = printer.row_start.empty() ? std::nullopt : read_nccl_tests_row(joined)) {
      printer.row_start.clear();
      add_row(*ended, line, printer);
    } else if (std::vector<std::string> start = nccl_tests_row_start(line.words); !start.empty()) {
      abandon_row(printer);
      if (!is_in_table(printer)) begin_invocation(printer, LogPart::Rows, line.number);
      printer.row_start = std::move(start);
      printer.row_start_line = line.number;
      printer.row_start_text = line.text;
    } else if (is_in_table(printer) && printer.invocation->reached >= LogPart::Columns &&
               is_mostly_numbers(line.words)) {
      abandon_row(printer);
      count_line(printer.invocation->runs.back().unread_rows, line.number, line.text);
    } else {
      return false;
    }
    return true;
  }

  static bool is_in_table(const Printer& printer) {
    return printer.invocation != nullptr && printer.invocation->reached <= LogPart::Rows;
  }

  /// A run that was cut or has failed has no footer to end it.
  bool is_after_next_command(const Printer& printer) const {
    const NcclTestsRun& run = printer.invocation->runs.back();
    return printer.mentions_used != mentions_number_ && (!run.rows.empty() || run.failures.count > 0);
  }

  static void abandon_row(Printer& printer) {
    if (printer.row_start.empty()) return;
    count_line(printer.invocation->runs.back().unread_rows, printer.row_start_line, printer.row_start_text);
    printer.row_start.clear();
  }

  /// Begins another run if the row cannot be the next of the present one.
  void place_row(const NcclTestsRow& row, std::int64_t line, Printer& printer) {
    if (!is_in_table(printer) || is_after_next_command(printer))
      return begin_invocation(printer, LogPart::Rows, line);
    const Invocation& invocation = *printer.invocation;
    const NcclTestsRun& run = invocation.runs.back();
    if (run.rows.empty()) return;
    if (!may_share_header(run, row)) return begin_invocation(printer, LogPart::Rows, line);
    const NcclTestsRow& last = run.rows.back();
    const bool is_alike = row.type == last.type && row.reduction == last.reduction && row.root == last.root;
    if (is_alike && row.size_bytes > last.size_bytes) return;
    if (printer.is_after_prose || !invocation.has_header)
      return begin_invocation(printer, LogPart::Rows, line);
    if (!is_alike || row.size_bytes < last.size_bytes) add_run(printer, line);
  }

  void add_row(const NcclTestsRow& row, const LogLine& line, Printer& printer) {
    if (++rows_ > kMostLogRows) throw InputError("more than the limit of {} rows", kMostLogRows);
    place_row(row, line.number, printer);
    printer.invocation->reached = LogPart::Rows;
    printer.is_after_prose = false;
    NcclTestsRun& run = printer.invocation->runs.back();
    if (row.has_wrong_elements) count_line(run.failures, line.number, line.text);
    if (row.size_bytes == 0) return count_line(run.empty_rows, line.number, line.text);
    run.bus_factor = run.rows.empty() ? row.bus_factor : run.bus_factor.narrowed_by(row.bus_factor);
    run.rows.push_back(row);
  }

  void read_other(const LogLine& line, Printer& printer) {
    if (is_nccl_message(line.text)) {
      if (is_in_table(printer)) read_nccl_message(line.words, printer.invocation->header);
      if (invocations_.empty()) read_nccl_message(line.words, mentions_);
      return;
    }
    printer.is_after_prose = true;
    if (is_in_table(printer) && printer.invocation->reached == LogPart::Ranks && ends_in_ellipsis(line.words))
      printer.invocation->header.has_more_ranks = true;
    // A shell's command goes on in the next line.
    const bool goes_on = line.words.back() == "\\" && command_.size() < kLongestReadLine;
    command_.insert(command_.end(), line.words.begin(), line.words.end());
    if (goes_on) return;
    read_mentions({command_.begin(), command_.end()});
    command_.clear();
  }

  void read_mentions(const LogWords& words) {
    std::set<std::string> tests = tests_mentioned_in(words);
    if (tests.empty()) return;
    if (std::exchange(are_mentions_used_, false)) mentions_ = {};
    ++mentions_number_;
    mentions_.tests_mentioned.merge(tests);
    read_command(words, mentions_);
  }

  /// Any rank may report it, and the report begins with its host's name.
  void add_failure(const LogLine& line, Printer& printer) {
    Invocation* invocation = printer.invocation;
    if ((invocation == nullptr || !invocation->has_header) && !invocations_.empty())
      invocation = &invocations_.back();
    const bool is_in_footer = contains(line.text, "FAILED");
    const bool has_ended_well = invocation != nullptr && invocation->reached > LogPart::Rows &&
                                !is_in_footer && invocation->runs.back().failures.count == 0;
    if (invocation == nullptr || has_ended_well) {
      begin_invocation(printer, LogPart::End, line.number);
      invocation = printer.invocation;
    }
    count_line(invocation->runs.back().failures, line.number, line.typed);
  }

  std::deque<Invocation> invocations_;
  std::map<std::string, Printer> printers_;
  std::size_t runs_ = 0;
  std::int64_t rows_ = 0;
  NcclTestsLog log_;

  // What commands and headings have said since a run last began.
  NcclTestsHeader mentions_;
  std::int64_t mentions_number_ = 0;
  bool are_mentions_used_ = false;
  std::vector<std::string> command_;
};

}  // namespace

NcclTestsLog read_nccl_tests_log(std::string_view text, const std::string& source) {
  return with_context(printable(source), [&] {
    LogReader reader;
    for_each_pasted_line(text,
                         [&](const PastedLine& line, std::int64_t number) { reader.read(line, number); });
    NcclTestsLog log = reader.finish();
    if (log.runs.empty()) {
      throw InputError(
          "found no row of nccl-tests; expected its table as plain text, with size, count, type, time, algbw "
          "and busbw");
    }
    return log;
  });
}

}  // namespace nvlsim
