// What trace files say, rank by rank, before ranks are chosen, mirrored or matched. Every reader makes one:
//
//   files -> read_capture() -> Capture -> select_domain() -> match_ranks() -> Workload
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/omissions.h"
#include "nvlsim/data/trace/operation.h"

namespace nvlsim {

struct Span {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;

  /// Throws InputError past the limit.
  Time duration() const;
};

inline bool are_all_equal(const std::vector<std::int64_t>& sizes) {
  return std::ranges::adjacent_find(sizes, std::not_equal_to{}) == sizes.end();
}

/// What a record that has no splits says about the sizes on the other members.
enum class Evenness : std::uint8_t { Even, Unknown, Uneven };

/// One rank's part in a communication.
struct Call {
  Operation operation = Operation::AllReduce;
  bool bytes_are_share = false;  // the whole buffer is `bytes` times the size of the group
  bool knows_root = true;
  bool by_copy_engine = false;
  bool shares_kernel = false;  // with the call before it, in a batch
  bool is_unsized = false;
  KernelKind kernel = KernelKind::Any;
  Evenness evenness = Evenness::Even;
  std::uint32_t group = 0;  // index into Capture::groups
  int peer = 0;             // the root, or the other end of a send, as a position in the group
  std::int64_t bytes = 0;
  std::int64_t received_bytes = 0;       // in an all-to-all, where the record has it
  std::int64_t summed_bytes = 0;         // as in Collective
  std::int64_t tag = 0;                  // a send meets a receive with the same tag
  std::int64_t place = 0;                // in the file, for messages; see Capture::place_name
  std::optional<std::int64_t> sequence;  // the same on every member, in formats that lose records
  std::optional<Time> recorded_time;
  std::optional<Span> span;  // of its kernel, since RankTrace::origin_ns
  /// By member: the bytes for it in an uneven all-to-all, or its share of an all-gather or reduce-scatter.
  std::vector<std::int64_t> splits;

  /// Both throw InputError. Shares that are all the same change nothing.
  void set_shares(const std::vector<std::int64_t>& shares);
  void split_in_proportion(const std::vector<std::int64_t>& weights);
};

/// The same for every member's part in one collective.
struct CallKey {
  std::uint32_t group;
  std::int64_t sequence;
  std::int64_t turn;  // among the calls that have no sequence number, or that share one in a batch
  auto operator<=>(const CallKey&) const = default;
};

/// Gives the keys of one rank's collectives, which it is shown in their order.
class CallKeys {
 public:
  CallKey next(const Call& call);

 private:
  std::map<std::pair<std::uint32_t, std::int64_t>, std::int64_t> turns_;
};

struct RankTrace {
  std::string file;
  std::vector<Step> steps;  // Step::collective is an index into `calls`, which are in the same order
  std::vector<Call> calls;
  Omissions omissions;
  std::optional<Time> recorded_time;
  __int128_t origin_ns = 0;  // when `recorded_time` began, by the clock of the rank's host

  /// Both return the new step's index.
  std::uint32_t add_compute(Time time, std::vector<std::uint32_t> after);
  std::uint32_t add_call(Call call, std::vector<std::uint32_t> after, Time compute_time = 0);
  /// The `after` of a step that follows the last one.
  std::vector<std::uint32_t> last_step() const;
};

/// A communicator.
struct Group {
  static constexpr int kUnknownRank = -1;  // a member of which no file tells

  std::string name;
  std::vector<int> members;  // empty for every rank of the job
};

struct Capture {
  std::string format;
  std::string place_name = "line";
  std::optional<int> world_size;
  bool world_size_is_inferred = false;  // from the files at hand, so --gpus may raise it
  bool ranks_are_alike = false;         // by the format's definition: rank 0 stands for them all
  bool is_profile = false;              // it holds kernels, and not just records of calls
  bool loses_records = false;           // differently on each rank; see unmatched.h
  bool single_kernel = false;
  std::string protocol = "auto";
  std::string gpu_model;  // that recorded a profile
  std::vector<Group> groups;
  std::map<int, RankTrace> ranks;
  Omissions omissions;               // those that belong to no rank
  std::optional<Coverage> coverage;  // set by select_domain(), or inherited by a converted trace
  std::vector<std::string> notes;
  std::string obstacle;  // why the trace cannot be replayed, although it can be summed up

  /// Throws InputError if another file holds that rank.
  RankTrace& add_rank(int rank, const std::string& file);
  /// The index of the group with this name and these members, which is added if it is new.
  std::uint32_t group(const std::string& name, const std::vector<int>& members = {});
  /// Adds a note, unless it is there already.
  void note(const std::string& text);
  /// The first obstacle stays.
  void obstruct(const std::string& reason);
  /// "step.3.et, node 12"
  std::string place_of(const RankTrace& rank, const Call& call) const;
  /// Moves the calls that `is_left_out` picks, in their order, to the rank's omissions. Their steps stay.
  void leave_out_calls(RankTrace& rank, const std::string& what,
                       const std::function<bool(const Call&)>& is_left_out) const;

 private:
  std::map<std::pair<std::string, std::vector<int>>, std::uint32_t> group_indices_;
  std::int64_t group_members_ = 0;
};

struct Total {
  std::int64_t count = 0;
  std::int64_t bytes = 0;            // whole buffers
  std::set<int> roots;               // those that the trace names, as ranks
  std::set<std::string_view> forms;  // "uneven", "gather", "by copy engine"
  auto operator<=>(const Total&) const = default;
};

/// A rank's calls by name_of(). A share of a group of unknown size counts as it stands.
std::map<std::string_view, Total> totals_of(const Capture& capture, const RankTrace& rank);

/// Those of the capture and of all its ranks.
Omissions omissions_of(const Capture& capture);
/// None for a trace that is no profile and of which nothing was left out.
std::optional<Coverage> coverage_of(const Capture& capture);

}  // namespace nvlsim
