// What NCCL and RCCL print under NCCL_DEBUG=INFO with NCCL_DEBUG_SUBSYS=INIT,COLL:
//   host:pid:tid [device] NCCL INFO AllReduce: opCount 0 ... count 10 datatype 7 ... comm 0x1 [nranks=2]
//   stream 0x2
#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/formats/roster.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/step_order.h"

namespace nvlsim {
namespace {

constexpr std::string_view kMarker = " NCCL INFO ";
/// By ncclDataType_t.
constexpr std::array<std::int64_t, 12> kDatatypeBytes{1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

/// The word that follows `key`, such as " count ", or nothing.
std::string_view word_after(std::string_view text, std::string_view key) {
  const std::size_t found = text.find(key);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + key.size());
  return text.substr(0, text.find_first_of(" ]\x1b"));
}

std::int64_t number_after(std::string_view text, std::string_view key) {
  const std::string_view word = word_after(text, key);
  if (word.empty())
    throw InputError("it has no '{}'; the line is cut short or mixed with another", trim(key));
  return with_context(trim(key), [&] { return parse_integer(word); });
}

/// Which split of its parent a communicator comes from, as NCCL says from 2.24 on between "parent 0x1" and
/// "color". Its key was splitCount, and is childCount from 2.29.2. Ranks outside a split log nothing, so
/// counting their lines is only the last resort.
std::string_view split_number(std::string_view text) {
  text.remove_prefix(text.find(" parent "));
  const std::vector<std::string_view> words = words_of(text.substr(0, text.find(" color ")));
  return words.size() == 4 ? words.back() : std::string_view();
}

/// Read from the right, as launchers put all sorts of things in front.
Roster::Gpu gpu_in(std::string_view prefix) {
  const auto take_last = [&](std::string_view separators) {
    const std::size_t start = prefix.find_last_of(separators) + 1;
    const std::string_view word = prefix.substr(start);
    prefix = prefix.substr(0, std::max<std::size_t>(start, 1) - 1);
    return word;
  };
  return with_context("host:pid:tid [device]", [&] {
    take_last("]");
    const std::int64_t device = parse_integer(take_last("["));
    take_last(":");
    const std::int64_t process = parse_integer(take_last(":"));
    return Roster::Gpu{std::string(take_last(" \t:]>)|")), device, process};
  });
}

class NcclLogReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    for_each_line(input, [&](std::string_view line, std::int64_t number) {
      if (!PastedLine{line}.is_text() && !contains(line, kMarker))
        capture.omissions.add("lines that are not text", tally_of_one(),
                              fmt::format("{}, line {}", input.name(), number));
      // Processes that share a file can write into the middle of each other's lines.
      for (std::size_t marker = line.find(kMarker); marker != std::string_view::npos;) {
        const std::string_view prefix = line.substr(0, marker);
        line.remove_prefix(marker + kMarker.size() - 1);
        marker = line.find(kMarker);
        const std::string_view text = line.substr(0, marker);
        if (contains(text, ": opCount ") || contains(text, "[nranks="))
          read_call(gpu_in(prefix), text, {input.name(), number}, capture);
        if (contains(text, " nranks ") && contains(text, "- Init "))
          read_init(gpu_in(prefix), text, input.name());
      }
    });
  }

  void finish(Capture& capture, const ReadContext& /*context*/) override {
    if (entries_.empty()) {
      if (!capture.omissions.empty()) return;
      return capture.obstruct(
          "the log names no collective; capture it again with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL");
    }
    roster_.settle(capture);
    std::map<int, IssueOrder> orders;
    for (; !entries_.empty(); entries_.pop_front()) {
      Entry& entry = entries_.front();
      const Roster::Seat& seat = roster_.seats[entry.seat];
      if (seat.is_of_other_run) continue;
      entry.call.group = seat.group;
      orders.try_emplace(seat.rank, capture.ranks.at(seat.rank))
          .first->second.add(std::move(entry.call), entry.stream);
    }
    capture.note("an NCCL log has no compute times, so operations run back to back on their streams");
  }

 private:
  struct Entry {
    Call call;
    std::size_t seat;
    std::int64_t stream;
  };

  struct Line {
    const std::string& file;
    std::int64_t number;
  };

  /// A communicator as one process knows it. It gets its seat on first use.
  struct Handle {
    Roster::Seat seat;
    std::optional<std::size_t> index;
    std::int64_t splits = 0;
    bool is_starting = false;
  };

  Handle& handle_of(const Roster::Gpu& gpu, std::string_view pointer) {
    return handles_[{gpu.host, gpu.process, std::string(pointer)}];
  }

  void read_init(Roster::Gpu gpu, std::string_view text, const std::string& file) {
    if (!contains(text, "Init START") && !contains(text, "Init COMPLETE")) return;
    Handle& handle = handle_of(gpu, word_after(text, " comm "));
    if (std::exchange(handle.is_starting, false) && contains(text, "Init COMPLETE")) return;

    std::string name(word_after(text, " commId "));
    if (const std::string_view parent_pointer = word_after(text, " parent "); !parent_pointer.empty()) {
      Handle& parent = handle_of(gpu, parent_pointer);
      const std::string_view number = split_number(text);
      const std::string count = number.empty() ? std::to_string(++parent.splits) : std::string(number);
      if (name.empty()) name = fmt::format("{:.64}/{}", parent.seat.communicator, count);
      name += fmt::format(":{}", word_after(text, " color "));
    }
    // One process may drive all GPUs under one [device] tag.
    if (contains(text, " cudaDev ")) gpu.device = number_after(text, " cudaDev ");
    handle = {.seat = {.gpu = std::move(gpu),
                       .file = file,
                       .communicator = std::move(name),
                       .position = as_rank(number_after(text, " rank ")),
                       .size = as_rank_count(number_after(text, " nranks ")),
                       .slot = std::string(word_after(text, " busId "))},
              .is_starting = contains(text, "Init START")};
    // Even a communicator that is never used tells the global ranks.
    if (!handle.seat.communicator.empty()) seat_of(handle);
  }

  std::size_t seat_of(Handle& handle) {
    if (!handle.index) {
      handle.index = roster_.seats.size();
      roster_.seats.push_back(handle.seat);
    }
    return *handle.index;
  }

  void read_call(Roster::Gpu gpu, std::string_view text, Line line, Capture& capture) {
    const std::string_view name = trim(text.substr(0, text.find(':')));
    const std::optional<Operation> operation = operation_named(name);
    if (!operation)
      return capture.omissions.add(unknown_operations(name), tally_of_one(),
                                   fmt::format("{}, line {}", line.file, line.number));
    const std::int64_t datatype =
        require_in_range(number_after(text, " datatype "), 0, std::ssize(kDatatypeBytes) - 1, "datatype");
    const int size = as_rank_count(number_after(text, "[nranks="));
    Handle& handle = handle_of(gpu, word_after(text, " comm "));
    if (handle.seat.file.empty() || handle.seat.size != size) {
      handle = {.seat = {.gpu = std::move(gpu), .file = line.file, .size = size}};
      if (contains(text, " globalrank ")) {
        handle.seat.global_rank = as_rank(number_after(text, " globalrank "));
        handle.seat.gpu.device = *handle.seat.global_rank;
      }
    }

    const Call call{.operation = *operation,
                    .bytes_are_share = counts_one_share_in_nccl(*operation),
                    .peer = as_rank(number_after(text, " root ")),
                    .bytes = size_product(number_after(text, " count "), kDatatypeBytes[datatype]),
                    .place = line.number};
    const std::string stream(word_after(text, " stream "));
    entries_.push_back({call, seat_of(handle), streams_.try_emplace(stream, streams_.size()).first->second});
    ++roster_.seats[entries_.back().seat].records;
    require_step_count(std::ssize(entries_));
  }

  Roster roster_;
  /// By host, process and pointer.
  std::map<std::tuple<std::string, std::int64_t, std::string>, Handle> handles_;
  std::map<std::string, std::int64_t> streams_;
  std::deque<Entry> entries_;
};

bool is_nccl_log(std::string_view head) { return contains(head, kMarker); }

}  // namespace

const Format kNcclLogFormat{"nccl-log", is_nccl_log, make_reader<NcclLogReader>, true};

}  // namespace nvlsim
