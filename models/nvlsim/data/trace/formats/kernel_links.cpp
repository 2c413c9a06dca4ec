#include "nvlsim/data/trace/formats/kernel_links.h"

#include <fmt/core.h>

#include <set>
#include <utility>

namespace nvlsim {
namespace {

const std::string kUnsizedNote =
    "kernels that are left out count as compute, so they take their recorded time on any fabric; those of "
    "NCCL "
    "and of symmetric memory get a size from torch.profiler.profile(activities=[CPU, CUDA], "
    "record_shapes=True), "
    "without CUDA graphs";

class KernelLinker {
 public:
  KernelLinker(ProfileEvents& events, RankTrace& rank, Capture& capture)
      : events_(events), timeline_(events.timeline), rank_(rank), capture_(capture) {}

  void run() {
    for (HostEvents* host : {&events_.records, &events_.annotations, &events_.batches}) host->sort();
    for (HostEvent& record : events_.records.events) link_annotations(record);
    find_launches();
    for_launched(Role::Nccl, &KernelLinker::link_enclosed);
    for_launched(Role::Direct, &KernelLinker::link_enclosed);
    for_launched(Role::Nccl, &KernelLinker::link_batch);
    for_launched(Role::PeerCopy, &KernelLinker::link_copy);
    for_launched(Role::Copy, &KernelLinker::link_copy);

    const bool runs_from_host = timeline_.calls.empty() && take_calls_from_host();
    if (!runs_from_host) take_unsized();
    leave_out_unsized(runs_from_host ? timeline_.calls.size() : 0);
    if (runs_from_host) return timeline_.kernels.clear();
    leave_out_calls_without_kernel();
    std::erase_if(timeline_.kernels, [&, first = timeline_.kernels.data()](const Kernel& kernel) {
      return merged_.contains(&kernel - first);
    });
  }

 private:
  using Candidate = ProfileEvents::Candidate;
  using Role = KernelClass::Role;

  /// A record and the annotations in it are one call. One that has neither a call nor an annotation is a
  /// wait.
  void link_annotations(HostEvent& record) {
    const std::span<HostEvent> inner = events_.annotations.within(record);
    if (inner.empty()) {
      if (!record.call) timeline_.joins_ns.push_back(record.start_ns);
      return;
    }
    if (!record.call && inner[0].call) record.call = std::make_unique<Call>(*inner[0].call);
    if (!record.call) return;
    if (record.call->peer == Group::kUnknownRank) record.call->peer = inner[0].peer;
    // An uneven all-gather or reduce-scatter is a broadcast or a reduce for each member.
    std::vector<std::int64_t> shares;
    for (HostEvent& annotation : inner) {
      annotation.is_counted = true;
      if (annotation.call && has_root(annotation.call->operation)) shares.push_back(annotation.call->bytes);
    }
    if (has_shares(record.call->operation) && shares.size() > 1) record.call->set_shares(shares);
  }

  void find_launches() {
    std::ranges::sort(events_.launches, {}, &KernelLaunch::correlation);
    const auto launch_of = [&](std::size_t kernel) -> const KernelLaunch* {
      const std::int64_t correlation = events_.correlations[kernel];
      const auto found =
          std::ranges::lower_bound(events_.launches, correlation, {}, &KernelLaunch::correlation);
      return found != events_.launches.end() && found->correlation == correlation ? &*found : nullptr;
    };
    for (std::size_t kernel = 0; kernel < timeline_.kernels.size(); ++kernel) {
      if (const KernelLaunch* launch = launch_of(kernel))
        timeline_.kernels[kernel].launch_ns = launch->time_ns;
    }
    for (Candidate& candidate : events_.candidates) candidate.launch = launch_of(candidate.kernel);
    std::ranges::stable_sort(events_.candidates, {}, [&](const Candidate& candidate) {
      return timeline_.kernels[candidate.kernel].launch_ns;
    });
  }

  void for_launched(Role role, void (KernelLinker::*action)(const Candidate&)) {
    for (const Candidate& candidate : events_.candidates) {
      if (candidate.kind->role == role && candidate.launch != nullptr) (this->*action)(candidate);
    }
  }

  static HostEvent* around(HostEvents& host, const Candidate& candidate) {
    return host.enclosing(candidate.launch->thread, candidate.launch->time_ns);
  }

  void link_enclosed(const Candidate& candidate) {
    HostEvent* annotation = around(events_.annotations, candidate);
    HostEvent* event = around(events_.records, candidate);
    if (event == nullptr || !event->call) event = annotation;
    if (event != nullptr && event->call) link(candidate.kernel, *event);

    const Kernel& kernel = timeline_.kernels[candidate.kernel];
    if (kernel.call_count == 0) return;
    launched_.emplace_back(candidate.launch->thread, candidate.launch->time_ns);
    Call& call = timeline_.calls[kernel.first_call];
    if (annotation != nullptr && call.peer == Group::kUnknownRank) call.peer = annotation->peer;
    if (candidate.kind->runs_chains && has_shares(call.operation)) call.evenness = Evenness::Uneven;
    if (candidate.kind->role != Role::Direct) return;
    if (call.operation == Operation::AllReduce && is_inference_all_reduce(candidate.kind->kind)) {
      call.kernel = candidate.kind->kind;
    } else {
      capture_.note("kernels that bypass NCCL and are no all-reduce are replayed as NCCL collectives");
    }
  }

  /// The first kernel of a call carries it, and stretches over any later ones.
  void link(std::size_t index, HostEvent& event) {
    Kernel& kernel = timeline_.kernels[index];
    if (event.kernel) {
      Kernel& first = timeline_.kernels[*event.kernel];
      first.start_ns = std::min(first.start_ns, kernel.start_ns);
      first.end_ns = std::max(first.end_ns, kernel.end_ns);
      merged_.insert(index);
      return;
    }
    event.kernel = index;
    event.is_counted = true;
    // A record has all that its kernel has, and the layout of a group whose list is cut short as well.
    if (kernel.call_count == 0) {
      timeline_.attach(kernel, *event.call);
    } else if (event.is_described) {
      timeline_.calls[kernel.first_call] = *event.call;
    }
  }

  /// The kernel of batch_isend_irecv, or of a coalescing manager, is launched after its records have ended.
  void link_batch(const Candidate& candidate) {
    Kernel& kernel = timeline_.kernels[candidate.kernel];
    if (kernel.call_count > 0 || merged_.contains(candidate.kernel)) return;
    const bool is_announced = around(events_.batches, candidate) != nullptr;
    const auto fits = [&](const HostEvent& record) {
      return record.call && (is_announced || is_point_to_point(record.call->operation));
    };
    const auto end = events_.records.first_after(candidate.launch->thread, candidate.launch->time_ns);
    auto first = end;
    for (; first != events_.records.events.begin(); --first) {
      const HostEvent& earlier = *std::prev(first);
      if (earlier.thread != candidate.launch->thread || earlier.is_counted ||
          (!fits(earlier) && first != end))
        break;
    }
    for (; first != end; ++first) {
      if (!fits(*first)) continue;
      first->is_counted = true;
      timeline_.attach(kernel, *first->call);
    }
  }

  /// NCCL's copy-engine collectives launch copies in place of a kernel.
  void link_copy(const Candidate& candidate) {
    HostEvent* record = around(events_.records, candidate);
    if (record == nullptr || !record->call) return;
    Call& call = *record->call;
    if (record->lacks_kernel() && has_copy_engine_form(call.operation)) call.by_copy_engine = true;
    if (call.by_copy_engine) link(candidate.kernel, *record);
  }

  std::vector<HostEvent*> calls_without_kernel() {
    std::ranges::sort(launched_);
    std::vector<HostEvent*> lone;
    for (HostEvents* host : {&events_.records, &events_.annotations}) {
      for (HostEvent& event : host->events) {
        // An event that holds another, as a barrier holds its all-reduce, has that one's kernel.
        const auto launch = std::ranges::lower_bound(launched_, event.key());
        const bool holds_launch =
            launch != launched_.end() && *launch <= std::pair(event.thread, event.end_ns);
        if (event.lacks_kernel() && !holds_launch) lone.push_back(&event);
      }
    }
    std::ranges::stable_sort(lone, {}, &HostEvent::start_ns);
    return lone;
  }

  bool take_calls_from_host() {
    for (HostEvent* event : calls_without_kernel()) timeline_.calls.push_back(*event->call);
    if (timeline_.calls.empty()) return false;
    capture_.note("no kernel could be tied to the host's calls, so these run back to back, without compute");
    return true;
  }

  void leave_out_calls_without_kernel() {
    for (const HostEvent* event : calls_without_kernel()) {
      rank_.omissions.add("calls whose kernel is not in the profile", tally_of_one({}, event->call->bytes),
                          fmt::format("the {} at {}", name_of(event->call->operation),
                                      capture_.place_of(rank_, *event->call)));
      capture_.loses_records = true;
    }
  }

  void take_unsized() {
    for (const Candidate& candidate : events_.candidates) {
      Kernel& kernel = timeline_.kernels[candidate.kernel];
      const std::optional<Operation> operation = candidate.kind->operation;
      if (operation && kernel.call_count == 0 && !merged_.contains(candidate.kernel))
        timeline_.attach(kernel, {.operation = *operation,
                                  .is_unsized = true,
                                  .kernel = candidate.kind->kind,
                                  .place = candidate.place});
    }
  }

  /// `from_host` of NCCL's kernels are taken to be the calls that are replayed without one.
  void leave_out_unsized(std::size_t from_host) {
    for (const Candidate& candidate : events_.candidates) {
      const Kernel& kernel = timeline_.kernels[candidate.kernel];
      if (candidate.kind->role == Role::Copy || kernel.call_count > 0 || merged_.contains(candidate.kernel))
        continue;
      if (candidate.kind->role == Role::Nccl && from_host > 0) {
        --from_host;
      } else {
        rank_.omissions.add(candidate.kind->unsized, tally_of_one(kernel.duration()));
        capture_.note(kUnsizedNote);
      }
    }
  }

  ProfileEvents& events_;
  Timeline& timeline_;
  RankTrace& rank_;
  Capture& capture_;
  std::set<std::size_t> merged_;                                // kernels that an earlier one stretches over
  std::vector<std::pair<std::size_t, std::int64_t>> launched_;  // thread and time of each kernel with a call
};

}  // namespace

Timeline link_kernels(ProfileEvents events, RankTrace& rank, Capture& capture) {
  KernelLinker(events, rank, capture).run();
  return std::move(events.timeline);
}

}  // namespace nvlsim
