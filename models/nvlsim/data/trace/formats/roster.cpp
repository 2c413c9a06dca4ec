#include "nvlsim/data/trace/formats/roster.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/rank_list.h"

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

/// Processes that communicators join.
struct Run {
  std::vector<Roster::Seat*> seats;
  std::int64_t records = 0;
};

/// In the order of their first appearance.
std::vector<Run> runs_of(std::vector<Roster::Seat>& seats) {
  std::vector<std::size_t> leaders(seats.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t seat) {
    while (leaders[seat] != seat) seat = leaders[seat] = leaders[leaders[seat]];
    return seat;
  };
  const auto unite = [&](std::size_t one, std::size_t other) {
    const auto [first, last] = std::minmax({leader_of(one), leader_of(other)});
    leaders[last] = first;
  };
  std::map<Roster::Gpu, std::size_t> by_gpu;
  std::map<std::pair<std::string, std::size_t>, std::size_t> by_communicator;
  // A second run may reuse a communicator's name, and then a place in it is taken a second time.
  std::map<std::tuple<std::string, int, std::optional<int>>, std::map<Roster::Gpu, std::size_t>> holders;
  for (std::size_t i = 0; i < seats.size(); ++i) {
    const Roster::Seat& seat = seats[i];
    unite(i, by_gpu.try_emplace(seat.gpu, i).first->second);
    if (seat.communicator.empty() || seat.size == 1) continue;
    auto& earlier = holders[{seat.communicator, seat.size, seat.position}];
    const std::size_t use = earlier.try_emplace(seat.gpu, earlier.size()).first->second;
    unite(i, by_communicator.try_emplace({seat.communicator, use}, i).first->second);
  }
  std::vector<Run> runs(seats.size());
  for (std::size_t i = 0; i < seats.size(); ++i) {
    runs[leader_of(i)].seats.push_back(&seats[i]);
    runs[leader_of(i)].records += seats[i].records;
  }
  return runs;
}

bool are_concurrent(const Roster::Seat& one, const Roster::Seat& other) {
  return one.lifetime && other.lifetime && one.lifetime->start_ns <= other.lifetime->end_ns &&
         other.lifetime->start_ns <= one.lifetime->end_ns;
}

}  // namespace

void Roster::settle(Capture& capture) {
  if (seats.empty()) return;
  mark_other_runs();
  for (Seat& seat : seats) {
    if (!seat.is_of_other_run) {
      kept_.push_back(&seat);
    } else if (seat.records > 0) {
      capture.omissions.add("records of another run on the same GPUs",
                            {.count = seat.records, .untimed = seat.records},
                            fmt::format("process {} in {}", seat.gpu.process, seat.file));
    }
  }
  number_ranks(capture);
  form_groups(capture);
}

void Roster::mark_other_runs() {
  std::set<Gpu> gpus;
  std::set<std::pair<std::string, std::int64_t>> devices;
  for (const Seat& seat : seats) {
    gpus.insert(seat.gpu);
    devices.emplace(seat.gpu.host, seat.gpu.device);
  }
  const int largest = std::ranges::max(seats, {}, &Seat::size).size;
  if (std::ssize(gpus) <= largest) return;
  // A device's number tells nothing where each process sees only its own GPU.
  for (Seat& seat : seats) {
    if (seat.slot.empty() && std::ssize(devices) == largest) seat.slot = std::to_string(seat.gpu.device);
  }

  std::vector<Run> runs = runs_of(seats);
  std::ranges::stable_sort(runs, std::greater{}, &Run::records);
  std::map<std::pair<std::string, std::string>, const Seat*> taken;
  for (const Run& run : runs) {
    const bool is_other = std::ranges::any_of(run.seats, [&](const Seat* seat) {
      const auto holder = taken.find({seat->gpu.host, seat->slot});
      return holder != taken.end() && !are_concurrent(*holder->second, *seat);
    });
    for (Seat* seat : run.seats) {
      seat->is_of_other_run = is_other;
      if (!is_other && !seat->slot.empty()) taken.try_emplace({seat->gpu.host, seat->slot}, seat);
    }
  }
}

void Roster::number_ranks(Capture& capture) {
  Numbering numbering;
  for (const Seat* seat : kept_) numbering[seat->gpu] = -1;
  const int world_size = as_rank_count(
      std::max<std::int64_t>(std::ranges::max(kept_, {}, &Seat::size)->size, std::ssize(numbering)));
  capture.world_size = world_size;

  for (const Seat* seat : kept_) {
    const std::optional<int> known = seat->global_rank          ? seat->global_rank
                                     : seat->size == world_size ? seat->position
                                                                : std::nullopt;
    if (known && numbering[seat->gpu] < 0) numbering[seat->gpu] = *known;
  }
  if (!is_sound(numbering, world_size)) {
    capture.note("the log gives no global ranks; GPUs are numbered by host and device");
    for (auto& [gpu, rank] : numbering) rank = gpu.device;
    if (numbering.begin()->first.host != numbering.rbegin()->first.host || !is_sound(numbering, world_size)) {
      int next = 0;
      for (auto& [gpu, rank] : numbering) rank = next++;
    }
  }
  for (Seat* seat : kept_) {
    seat->rank = static_cast<int>(numbering[seat->gpu]);
    if (!capture.ranks.contains(seat->rank)) capture.add_rank(seat->rank, seat->file);
  }
}

void Roster::form_groups(Capture& capture) {
  std::map<std::pair<std::string, int>, std::vector<Seat*>> communicators;
  std::map<std::pair<int, int>, int> unnamed;  // how many of each size a rank has
  for (Seat* kept : kept_) {
    Seat& seat = *kept;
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
