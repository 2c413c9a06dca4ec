// What trace files say, rank by rank, before ranks are chosen, mirrored or matched. Every reader makes one:
//
//   files -> read_capture() -> Capture -> select_domain() -> match_ranks() -> Workload
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/trace/limits.h"
#include "nvlsim/trace/operation.h"

namespace nvlsim {

/// One rank's part in a communication.
struct Call {
  Operation operation = Operation::AllReduce;
  bool bytes_are_share = false;  // the whole buffer is `bytes` times the size of the group
  std::uint32_t group = 0;       // index into Capture::groups
  int peer = 0;                  // the root, or the other end of a send, as a position in the group
  std::int64_t bytes = 0;
  std::int64_t tag = 0;                  // a send meets a receive with the same tag
  std::int64_t place = 0;                // in the file, for messages; see Capture::place_name
  std::optional<std::int64_t> sequence;  // the same on every member, in formats that lose records
  std::optional<Time> recorded_time;
  std::vector<std::int64_t> splits;  // an uneven all-to-all: the bytes for each member
};

struct RankTrace {
  std::string file;
  std::vector<Step> steps;  // Step::collective is an index into `calls`
  std::vector<Call> calls;
  std::optional<Time> recorded_time;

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
  bool single_kernel = false;
  std::vector<Group> groups;
  std::map<int, RankTrace> ranks;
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

 private:
  std::map<std::pair<std::string, std::vector<int>>, std::uint32_t> group_indices_;
  std::int64_t group_members_ = 0;
};

struct Total {
  std::int64_t count = 0;
  std::int64_t bytes = 0;  // whole buffers
  auto operator<=>(const Total&) const = default;
};

/// A rank's calls by name_of(). A share of a group of unknown size counts as it stands.
std::map<std::string_view, Total> totals_of(const Capture& capture, const RankTrace& rank);

}  // namespace nvlsim
