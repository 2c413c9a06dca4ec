#include "nvlsim/data/trace/read.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/formats/foreign.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/reconcile.h"
#include "nvlsim/data/trace/value.h"

namespace nvlsim {
namespace {

namespace fs = std::filesystem;

/// How much of a file decides its format. A job may print a good deal before NCCL's first line.
constexpr std::size_t kHeadBytes = 4 << 20;

GroupTable parse_groups(Input& input) {
  ValuePool pool;
  const Value& root = read_json(input, pool);
  if (root.type != Value::Type::Map || root.items.empty()) {
    throw InputError(R"(found no groups; expected JSON such as {{"1": [0, 1], "2": [2, 3]}})");
  }
  GroupTable table;
  root.for_each_member([&](const std::string& name, const Value& ranks) {
    with_context("group " + in_quotes(name), [&] {
      if (table.contains(name)) throw InputError("it is defined twice");
      std::vector<int>& members = table[name];
      for (const std::int64_t rank : ranks.integers("a member")) members.push_back(as_rank(rank));
      require_distinct(members);
    });
  });
  return table;
}

/// An object whose first value is a list of numbers, unlike the other JSON files that lie beside a trace.
bool looks_like_groups(std::string_view head) {
  std::string start(head.substr(0, 4096));
  std::erase_if(start, [](unsigned char c) { return std::isspace(c) != 0; });
  const std::size_t colon = start.find("\":");
  return start.starts_with("{\"") && colon != std::string::npos && start.size() > colon + 3 &&
         start[colon + 2] == '[' && std::isdigit(static_cast<unsigned char>(start[colon + 3])) != 0;
}

/// The files of one trace have names that differ only in their numbers.
std::string without_digits(std::string name) {
  std::erase_if(name, [](unsigned char c) { return std::isdigit(c) != 0; });
  return name;
}

class Collector {
 public:
  explicit Collector(ReadOptions options) : options_(std::move(options)) {}

  InputVisitor visitor() {
    return [this](Input& input, bool is_listed) { return take(input, is_listed); };
  }

  Capture finish(const std::vector<std::string>& paths) {
    for (const auto& [name, reason] : passed_over_) {
      if (!reader_ || trace_names_.contains(without_digits(name))) throw InputError("{}: {}", name, reason);
    }
    const std::string where = printable(paths.front()) + (paths.size() > 1 ? " and the other files" : "");
    if (!reader_)
      throw InputError("{}: found no trace; the file or folder is empty, or holds only groups", where);
    if (!passed_over_.empty()) {
      capture_.note(fmt::format("{} of the files hold no trace and were passed over, such as {}",
                                passed_over_.size(), passed_over_.begin()->first));
    }
    reader_->finish(capture_, {options_, [&] { return group_table(paths.front()); }});
    if (std::ranges::all_of(capture_.ranks, [](const auto& rank) { return rank.second.calls.empty(); }) &&
        (capture_.ranks.empty() || omissions_of(capture_).empty())) {
      std::vector<std::string> reasons = capture_.omissions.notes();
      if (!capture_.obstacle.empty()) reasons.push_back(capture_.obstacle);
      throw InputError("{}: {}", where,
                       reasons.empty() ? "the trace holds no communication" : join(reasons, "; "));
    }
    std::int64_t steps = 0;
    for (const auto& [number, rank] : capture_.ranks) steps += std::ssize(rank.steps);
    with_context(where, [&] { require_step_count(steps); });
    const int highest = capture_.ranks.rbegin()->first;
    if (highest >= capture_.world_size.value_or(highest + 1)) {
      throw InputError("{}: found rank {} in a job of {} ranks", where, highest, *capture_.world_size);
    }
    with_context(where, [&] { reconcile_ranks(capture_); });
    return std::move(capture_);
  }

 private:
  bool take(Input& bytes, bool is_listed) {
    Input input = decoded(bytes);
    const std::optional<std::string> container = foreign_container(input.peek(kHeadBytes));
    if (!container && take_trace(input)) return true;
    const std::string_view head = input.peek(kHeadBytes);
    if (!is_binary(head) && looks_like_groups(without_markup(head))) {
      group_files_[input.name()] = input.rest();
      return true;
    }
    const std::string reason = container ? *container : why_unrecognised(head);
    if (!is_listed) throw InputError("{}", reason);
    passed_over_[input.name()] = reason;
    return false;
  }

  bool take_trace(Input& input) {
    const std::string_view head = input.peek(kHeadBytes);
    const Format* format = format_of(head);
    // Nobody pastes a large document, and it may be one line that is too long to hold.
    if (format != nullptr && !format->is_by_line && (is_binary(head) || head.size() >= kHeadBytes)) {
      read(*format, input);
      return true;
    }
    for (const Prefixes prefixes : {Prefixes::Kept, Prefixes::Removed}) {
      Input start(input.name(), std::string(head));
      format = format_of(without_markup(start, prefixes).rest());
      if (format == nullptr) continue;
      Input plain = without_markup(input, prefixes);
      read(*format, plain);
      return true;
    }
    return false;
  }

  void read(const Format& format, Input& input) {
    if (!reader_) {
      reader_ = format.make_reader();
      capture_.format = format.name;
      first_file_ = input.name();
    } else if (capture_.format != format.name) {
      throw InputError("its format is {}, but that of {} is {}; name the files of one trace", format.name,
                       first_file_, capture_.format);
    }
    trace_names_.insert(without_digits(input.name()));
    reader_->read(input, capture_);
    if (options_.replays_every_rank)
      reader_->require_within_limits(capture_, {options_, [this] { return groups_so_far(); }});
  }

  /// A shell pattern such as *.et leaves the group file out, so it is also sought beside the trace.
  void find_groups_beside(const std::string& path) {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) return;
    for (const auto& entry : fs::directory_iterator(fs::absolute(path).parent_path(), error)) {
      if (entry.path().extension() != ".json" || entry.file_size(error) > kLargestTypedFileBytes) continue;
      const std::string file = entry.path();
      const std::string text = with_context(printable(file), [&] { return without_markup(peek_file(file)); });
      if (!looks_like_groups(text)) continue;
      note_input(file);
      group_files_[printable(file)] = text;
    }
  }

  /// A fault in a group file is reported at the end, and not as one of the file that is being read.
  GroupTable groups_so_far() {
    try {
      return group_table(std::nullopt);
    } catch (const InputError&) {
      return {};
    }
  }

  GroupTable group_table(const std::optional<std::string>& first_path) {
    if (!options_.groups_file.empty()) {
      group_files_ = {{printable(options_.groups_file), read_file(options_.groups_file)}};
    }
    if (group_files_.empty() && first_path) find_groups_beside(*first_path);
    if (group_files_.empty()) return {};
    if (group_files_.size() > 1) {
      throw InputError("both {} and {} define groups; choose one with --groups", group_files_.begin()->first,
                       group_files_.rbegin()->first);
    }
    const auto& [name, text] = *group_files_.begin();
    return with_context(name, [&, &bytes = text] {
      Input input("", without_markup(bytes));
      return parse_groups(input);
    });
  }

  ReadOptions options_;
  Capture capture_;
  std::unique_ptr<Reader> reader_;
  std::string first_file_;
  std::set<std::string> trace_names_;
  std::map<std::string, std::string> group_files_;  // their content, by name
  std::map<std::string, std::string> passed_over_;  // the reason, by name
};

}  // namespace

Capture read_capture(const std::vector<std::string>& paths, const ReadOptions& options) {
  if (paths.empty()) throw InputError("no trace was named");
  // A mistyped --groups is reported even if the trace turns out not to need it.
  if (!options.groups_file.empty()) read_file(options.groups_file);
  Collector collector(options);
  for (const std::string& path : paths) for_each_input(path, collector.visitor());
  return collector.finish(paths);
}

Capture read_capture(Input& input, const ReadOptions& options) {
  Collector collector(options);
  for_each_input(input, collector.visitor());
  return collector.finish({input.name()});
}

}  // namespace nvlsim
