// A trace typed by hand or saved from a spreadsheet: op,size,ranks,root,compute_us,repeat.
#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/csv_rows.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

enum Column : std::uint8_t { Op, Size, Ranks, Root, ComputeUs, Repeat, Comment };

const std::vector<std::string>& column_names() {
  static const std::vector<std::string> names{"op", "size", "ranks", "root", "compute_us", "repeat"};
  return names;
}

/// The table from its header on, below whatever title there is.
std::optional<CsvRows> find_header(std::string_view text) {
  constexpr int kMostTitleLines = 100;
  constexpr std::size_t kLongestHeader = 4096;
  for (CsvRows table{text}; table.line < kMostTitleLines && !table.rest.empty(); table.take_line()) {
    const std::string candidate = lower_case(CsvRows{table.rest.substr(0, kLongestHeader)}.take_line());
    for (const char separator : {',', ';', '\t', '|'}) {
      const std::vector<std::string> cells = CsvRows{candidate, separator}.take_row();
      if (std::ranges::count(cells, "op") > 0 && std::ranges::count(cells, "size") > 0)
        return CsvRows{table.rest, separator, table.line};
    }
  }
  return std::nullopt;
}

/// Takes a decimal comma too, but not where the mark could as well separate thousands.
std::string with_decimal_point(std::string cell, char separator) {
  const std::size_t mark = cell.find_first_of(separator == ';' ? ",." : ",");
  if (mark == std::string::npos || cell.find_first_of(",.", mark + 1) != std::string::npos) return cell;
  const std::size_t decimals =
      std::min(cell.find_first_not_of("0123456789", mark + 1), cell.size()) - mark - 1;
  if (decimals == 3 && mark <= 3 && !cell.starts_with('0')) {
    throw InputError(
        "found {}, in which '{}' could mark thousands or decimals; write it without, or with a fourth "
        "decimal",
        in_quotes(cell), cell[mark]);
  }
  cell[mark] = '.';
  return cell;
}

/// People add columns of their own, but a heading that is nearly one of ours is a slip that would change the
/// result.
Column column_named(const std::string& heading, Capture& capture) {
  const std::string typed = lower_case(heading);
  const auto is_near = [&](const std::string& name) {
    return typed.substr(0, 4) == name.substr(0, 4) || std::ranges::is_permutation(typed, name);
  };
  if (std::ranges::any_of(column_names(), is_near))
    return static_cast<Column>(choose("column", heading, column_names()));
  if (typed != "comment")
    capture.note(fmt::format("the column {} is not known and was passed over", in_quotes(heading)));
  return Comment;
}

/// A formula that failed in the first column must not take its row away.
bool is_comment(std::string_view text) {
  constexpr std::array kFailures{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return text.starts_with('#') &&
         std::ranges::none_of(kFailures, [&](const char* mark) { return text.starts_with(mark); });
}

struct Row {
  std::int64_t line;
  Operation operation;
  std::int64_t bytes;
  std::vector<int> ranks;  // empty for all
  std::optional<int> root;
  Time compute_time = 0;
  std::int64_t repeat = 1;
};

Operation parse_operation(std::string_view text) {
  const std::optional<Operation> operation = operation_named(text);
  if (!operation || *operation > Operation::Send) throw unknown_name("operation", text, collective_names());
  return *operation;
}

Row parse_row(const std::array<std::string, Comment + 1>& cells, const CsvRows& table) {
  Row row{.line = table.line};
  const auto read = [&](Column column, auto parse) {
    if (column == Op || column == Size || !cells[column].empty())
      with_context(column_names()[column], [&] { parse(cells[column]); });
  };
  read(Op, [&](const auto& cell) { row.operation = parse_operation(cell); });
  read(Size, [&](const auto& cell) { row.bytes = parse_size(with_decimal_point(cell, table.separator)); });
  read(Ranks, [&](const auto& cell) {
    row.ranks = lower_case(cell) == "all" ? std::vector<int>{} : parse_ranks(cell);
  });
  read(Root, [&](const auto& cell) { row.root = as_rank(parse_integer(cell)); });
  read(ComputeUs, [&](const auto& cell) {
    row.compute_time = duration_of(parse_number(with_decimal_point(cell, table.separator)), kMicrosecond);
  });
  read(Repeat, [&](const auto& cell) {
    row.repeat = parse_integer(with_decimal_point(cell, table.separator));
    if (row.repeat < 1 || row.repeat > kMostSteps) {
      throw InputError("found {}; expected 1 to the limit of {}", row.repeat, kMostSteps);
    }
  });
  if (row.operation == Operation::Send && row.ranks.size() != 2) {
    throw InputError("ranks: found {}; a send needs its source and its destination, such as 0 4",
                     in_quotes(cells[Ranks]));
  }
  return row;
}

class CsvReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    if (!file_.empty()) throw InputError("{} is a whole trace already; name one CSV file", file_);
    file_ = input.name();
    CsvRows table = find_header(input.rest()).value();
    try {
      read_header(table.take_row(), capture);
      while (!table.rest.empty()) read_row(table);
    } catch (const InputError& error) {
      throw InputError("line {}: {}", table.line, error.what());
    }
  }

  void finish(Capture& capture, const ReadContext& context) override {
    int named = 1;
    for (const Row& row : rows_) {
      if (!row.ranks.empty()) named = std::max(named, std::ranges::max(row.ranks) + 1);
    }
    const bool uses_all = std::ranges::any_of(rows_, [](const Row& row) { return row.ranks.empty(); });
    const int world = std::max(named, uses_all ? context.options.all_ranks.value_or(1) : 1);
    if (!uses_all || context.options.all_ranks) capture.world_size = world;

    const std::vector<int> everyone = rank_range(world);
    std::int64_t steps = 0;
    for (const Row& row : rows_) {
      steps += row.repeat * std::ssize(row.ranks.empty() ? everyone : row.ranks);
      with_context(fmt::format("{}: line {}", file_, row.line), [&] { require_step_count(steps); });
    }
    for (const int rank : everyone) capture.add_rank(rank, file_);
    for (const Row& row : rows_) expand(row, row.ranks.empty() ? everyone : row.ranks, capture);
  }

 private:
  void read_header(const std::vector<std::string>& names, Capture& capture) {
    for (const std::string& name : names) {
      std::optional<Column> column;
      if (!name.empty()) column = column_named(name, capture);
      if (column && column != Comment && std::ranges::count(columns_, column) > 0)
        throw InputError("column {} comes twice", in_quotes(name));
      columns_.push_back(column);
    }
  }

  void read_row(CsvRows& table) {
    if (is_comment(table.rest)) {
      table.take_line();  // not as cells, in which a quote could open
      return;
    }
    const std::int64_t first_line = table.line + 1;
    std::vector<std::string> found = table.take_row();
    if (table.has_open_quote) throw InputError("the quote that opens on line {} never closes", first_line);
    if (std::ranges::all_of(found, &std::string::empty) || is_comment(found.front())) return;
    std::array<std::string, Comment + 1> cells;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (i < columns_.size() && columns_[i]) {
        cells[*columns_[i]] = std::move(found[i]);
      } else if (!found[i].empty()) {
        throw InputError("found {} in column {}, which has no heading", in_quotes(found[i]), i + 1);
      }
    }
    rows_.push_back(parse_row(cells, table));
    require_step_count(listed_ranks_ += std::max<std::int64_t>(std::ssize(rows_.back().ranks), 1));
  }

  void expand(const Row& row, const std::vector<int>& members, Capture& capture) const {
    Call call{.operation = row.operation,
              .group = capture.group("", members),
              .bytes = row.bytes,
              .place = row.line};
    if (row.root && has_root(row.operation)) {
      const std::optional<int> position = position_of(*row.root, members);
      if (!position && (capture.world_size || !row.ranks.empty())) {
        throw InputError("{}: line {}: root: found {}; expected one of {}", file_, row.line, *row.root,
                         ranks_text(members));
      }
      call.peer = position.value_or(0);
    }
    for (const int member : members) {
      if (row.operation == Operation::Send) {
        call.operation = member == members[0] ? Operation::Send : Operation::Recv;
        call.peer = member == members[0] ? 1 : 0;
      }
      RankTrace& rank = capture.ranks.at(member);
      for (std::int64_t i = 0; i < row.repeat; ++i) rank.add_call(call, rank.last_step(), row.compute_time);
    }
  }

  std::string file_;
  std::vector<std::optional<Column>> columns_;
  std::vector<Row> rows_;
  std::int64_t listed_ranks_ = 0;
};

bool is_csv(std::string_view head) { return find_header(head).has_value(); }

}  // namespace

const Format kCsvFormat{"csv", is_csv, make_reader<CsvReader>, true};

}  // namespace nvlsim
