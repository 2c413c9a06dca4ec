#include "nvlsim/trace/formats/roster.h"

#include <algorithm>
#include <set>

#include "nvlsim/core/input_error.h"
#include "nvlsim/trace/rank_list.h"

namespace nvlsim {
namespace {

using Numbering = std::map<Roster::Gpu, std::int64_t>;

bool is_sound(const Numbering& numbering, int world_size) {
  std::set<std::int64_t> taken;
  return std::ranges::all_of(numbering, [&](const auto& entry) {
    return entry.second >= 0 && entry.second < world_size && taken.insert(entry.second).second;
  });
}

/// In a communicator of the whole job, the places that no log claims go to the ranks that have no log.
void fill_with_absent_ranks(std::vector<int>& members) {
  std::vector<bool> is_seated(members.size());
  for (const int member : members) {
    if (member != Group::kUnknownRank) is_seated[member] = true;
  }
  int next = 0;
  for (int& member : members) {
    if (member != Group::kUnknownRank) continue;
    while (is_seated[next]) ++next;
    member = next++;
  }
}

}  // namespace

void Roster::settle(Capture& capture) {
  if (seats.empty()) return;
  number_ranks(capture);
  form_groups(capture);
}

void Roster::number_ranks(Capture& capture) {
  Numbering numbering;
  for (const Seat& seat : seats) numbering[seat.gpu] = -1;
  const int world_size = as_rank_count(
      std::max<std::int64_t>(std::ranges::max(seats, {}, &Seat::size).size, std::ssize(numbering)));
  capture.world_size = world_size;

  for (const Seat& seat : seats) {
    const std::optional<int> known = seat.global_rank          ? seat.global_rank
                                     : seat.size == world_size ? seat.position
                                                               : std::nullopt;
    if (known && numbering[seat.gpu] < 0) numbering[seat.gpu] = *known;
  }
  if (!is_sound(numbering, world_size)) {
    capture.note("the log gives no global ranks; GPUs are numbered by host and device");
    for (auto& [gpu, rank] : numbering) rank = gpu.device;
    if (numbering.begin()->first.host != numbering.rbegin()->first.host || !is_sound(numbering, world_size)) {
      int next = 0;
      for (auto& [gpu, rank] : numbering) rank = next++;
    }
  }
  for (Seat& seat : seats) {
    seat.rank = static_cast<int>(numbering[seat.gpu]);
    if (!capture.ranks.contains(seat.rank)) capture.add_rank(seat.rank, seat.file);
  }
}

void Roster::form_groups(Capture& capture) {
  std::map<std::pair<std::string, int>, std::vector<Seat*>> communicators;
  std::map<std::pair<int, int>, int> unnamed;  // how many of each size a rank has
  for (Seat& seat : seats) {
    const bool is_named = !seat.communicator.empty();
    if (!is_named && seat.size > 1 && seat.size < capture.world_size) {
      capture.obstruct(
          fmt::format("{}: the log does not tell which {} of the {} ranks share a communicator; capture it "
                      "again with NCCL_DEBUG_SUBSYS=INIT,COLL, on NCCL 2.16 or later",
                      seat.file, seat.size, *capture.world_size));
    }
    const std::string name = seat.size == 1 ? fmt::format("of rank {}", seat.rank)
                             : is_named     ? seat.communicator
                                            : fmt::format("#{}", ++unnamed[{seat.rank, seat.size}]);
    communicators[{name, seat.size}].push_back(&seat);
  }
  for (const auto& [key, taken] : communicators) {
    const auto& [name, size] = key;
    std::vector<int> members(size, Group::kUnknownRank);
    std::set<int> seated;
    for (const Seat* seat : taken) {
      if (seated.insert(seat->rank).second) members[seat->position.value_or(seat->rank) % size] = seat->rank;
    }
    if (size == capture.world_size) fill_with_absent_ranks(members);
    const std::uint32_t group = capture.group(name, members);
    for (Seat* seat : taken) seat->group = group;
  }
}

}  // namespace nvlsim
