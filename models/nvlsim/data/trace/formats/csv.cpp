// A trace typed by hand or saved from a spreadsheet: op,size,ranks,root,compute_us,repeat.
#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/csv_table.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

enum Column : std::uint8_t { Op, Size, Ranks, Root, ComputeUs, Repeat };

const std::vector<std::string>& column_names() {
  static const std::vector<std::string> names{"op", "size", "ranks", "root", "compute_us", "repeat"};
  return names;
}

struct Row {
  std::int64_t line;
  Operation operation;
  KernelKind kernel = KernelKind::Any;
  std::int64_t bytes;
  std::vector<int> ranks;  // empty for all
  std::optional<int> root;
  Time compute_time = 0;
  std::int64_t repeat = 1;
};

void parse_operation(std::string_view text, Row& row) {
  row.kernel = expert_kernel_named(text);
  const std::optional<Operation> operation =
      is_for_experts(row.kernel) ? Operation::AllToAll : operation_named(text);
  if (!operation || *operation > Operation::Send) {
    std::vector<std::string> names = collective_names();
    names.insert(names.end(), {"dispatch", "combine"});
    throw unknown_name("operation", text, names);
  }
  row.operation = *operation;
}

Row parse_row(CsvTable::Cells cells, const CsvTable& table) {
  Row row{.line = table.line()};
  const auto read = [&](Column column, auto parse) {
    if (column == Op || column == Size || !cells[column].empty())
      with_context(column_names()[column], [&] { parse(cells[column]); });
  };
  read(Op, [&](const auto& cell) { parse_operation(cell, row); });
  read(Size, [&](const auto& cell) { row.bytes = parse_size(table.with_decimal_point(cell)); });
  read(Ranks, [&](const auto& cell) {
    row.ranks = lower_case(cell) == "all" ? std::vector<int>{} : parse_ranks(cell);
  });
  read(Root, [&](const auto& cell) { row.root = as_rank(parse_integer(cell)); });
  read(ComputeUs, [&](const auto& cell) {
    row.compute_time = duration_of(parse_number(table.with_decimal_point(cell)), kMicrosecond);
  });
  read(Repeat, [&](const auto& cell) {
    row.repeat = parse_integer(table.with_decimal_point(cell));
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
    CsvTable table = CsvTable::find(input.rest(), column_names()).value();
    table.for_each_row(
        [&](const std::string& note) { capture.note(note); },
        [&](CsvTable::Cells cells) {
          rows_.push_back(parse_row(cells, table));
          require_step_count(listed_ranks_ += std::max<std::int64_t>(std::ssize(rows_.back().ranks), 1));
        });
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
  void expand(const Row& row, const std::vector<int>& members, Capture& capture) const {
    Call call{.operation = row.operation,
              .kernel = row.kernel,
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
  std::vector<Row> rows_;
  std::int64_t listed_ranks_ = 0;
};

bool is_csv(std::string_view head) { return CsvTable::find(head, column_names()).has_value(); }

}  // namespace

const Format kCsvFormat{"csv", is_csv, make_reader<CsvReader>, true};

}  // namespace nvlsim
