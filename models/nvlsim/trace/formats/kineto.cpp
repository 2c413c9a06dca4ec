// Profiles from torch.profiler (Kineto): Chrome trace JSON, one file for each rank, read as a stream.
//
// One collective shows up as a GPU kernel, as an operator and as two annotations. The kernel is what counts.
// Since 2024 it carries its own description; before, that is on the host event that encloses the kernel's
// launch.
#include <algorithm>
#include <utility>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/trace/formats/pytorch.h"
#include "nvlsim/trace/rank_list.h"
#include "nvlsim/trace/step_order.h"
#include "nvlsim/trace/timeline.h"

namespace nvlsim {
namespace {

/// The collective in the name of a kernel or operator that bypasses NCCL, such as multimem_all_reduce_kernel.
std::string_view direct_collective(std::string_view name) {
  if (contains(name, "cross_device_reduce")) return "all_reduce";
  for (const std::string_view stem : {"all_reduce", "all_gather", "reduce_scatter"}) {
    if (contains(name, stem)) return stem;
  }
  return {};
}

/// The first input tensor, which is there with record_shapes=True.
std::optional<std::int64_t> input_bytes(const Value& arguments) {
  const Value& types = arguments["Input type"];
  for (std::size_t i = 0; i < types.items.size(); ++i) {
    const std::string& type = types.item(i).text;
    if (type.empty() || type.starts_with("Scalar")) continue;
    if (type == "TensorList" || !arguments["Input Dims"].item(i)) break;
    return size_product(element_count(arguments["Input Dims"].item(i)), element_bytes(type));
  }
  return std::nullopt;
}

Span span_of(const Value& event) {
  return span_from_microseconds(event["ts"].number("ts"), event["dur"] ? event["dur"].number("dur") : 0);
}
std::size_t thread_of(const Value& event) { return std::hash<std::string>{}(event["tid"].label()); }

struct HostEvent : Span {
  std::size_t thread = 0;
  std::unique_ptr<Call> call;
  int peer = Group::kUnknownRank;  // an annotation names it even without shapes
  bool is_claimed = false;

  auto key() const { return std::pair(thread, start_ns); }
};

/// Host events of one kind, which do not nest.
struct HostEvents {
  std::vector<HostEvent> events;

  HostEvent& add(const Value& event, std::optional<Call> call) {
    return events.emplace_back(HostEvent{span_of(event), thread_of(event),
                                         call ? std::make_unique<Call>(std::move(*call)) : nullptr});
  }
  void sort() { std::ranges::stable_sort(events, {}, &HostEvent::key); }
  auto first_after(std::size_t thread, std::int64_t time_ns) {
    return std::ranges::upper_bound(events, std::pair(thread, time_ns), {}, &HostEvent::key);
  }
  HostEvent* enclosing(std::size_t thread, std::int64_t time_ns) {
    const auto later = first_after(thread, time_ns);
    if (later == events.begin()) return nullptr;
    HostEvent& event = *std::prev(later);
    return event.thread == thread && time_ns <= event.end_ns ? &event : nullptr;
  }
};

struct Launch {
  std::int64_t correlation;
  std::int64_t time_ns;
  std::size_t thread;
};

/// The events of one file that matter, a few dozen bytes of each.
class Profile {
 public:
  explicit Profile(Capture& capture) : capture_(capture) {}

  void take(const Value& event) {
    ++event_index_;
    if (event["ph"].text != "X") return;
    const std::string category = lower_case(event["cat"].text);
    if (category == "kernel" || category.ends_with("memcpy") || category.ends_with("memset")) {
      take_kernel(event);
    } else if (category.ends_with("runtime") || category == "cuda_driver") {
      take_launch(event);
    } else if (category != "gpu_user_annotation" && category != "python_function") {
      take_operator(event);
    }
  }

  void finish(ProcessGroups& groups, RankTrace& rank) {
    std::ranges::sort(launches_, {}, &Launch::correlation);
    records_.sort();
    annotations_.sort();
    link_records();
    const std::int64_t unsized = link_kernels();
    const bool has_kernels = !timeline_.calls.empty();
    if (!has_kernels) take_calls_from_host();
    if (unsized > 0) report_unsized(unsized, rank);

    std::vector<std::optional<std::uint32_t>> resolved(clues_.size());
    for (Call& call : timeline_.calls) {
      if (!resolved[call.group]) resolved[call.group] = groups.resolve(clues_[call.group], capture_);
      call.group = *resolved[call.group];
    }
    if (has_kernels) return add_steps(std::move(timeline_), rank);
    IssueOrder order(rank);
    for (Call& call : timeline_.calls) order.add(std::move(call));
  }

 private:
  enum class Role : std::uint8_t { Compute, Nccl, Direct };

  struct KernelLink {
    std::int64_t correlation;
    Role role;
  };

  void take_kernel(const Value& event) {
    const Value& arguments = event["args"];
    const std::string& name = event["name"].text;
    const bool is_nccl =
        name.starts_with("nccl") || contains(name, "ncclKernel") || contains(name, "ncclDevKernel");
    const Role role = is_nccl ? Role::Nccl : direct_collective(name).empty() ? Role::Compute : Role::Direct;
    if (contains(name, "deep_ep::")) capture_.note("DeepEP's kernels record no sizes, and count as compute");
    Kernel kernel{span_of(event)};
    kernel.stream = arguments["stream"] ? arguments["stream"].whole : event["tid"].whole;
    if (is_nccl) {
      if (auto call = described_call(arguments)) attach(kernel, std::move(*call));
    }
    timeline_.kernels.push_back(kernel);
    links_.push_back({arguments["correlation"] ? arguments["correlation"].whole : -1, role});
  }

  void take_launch(const Value& event) {
    const std::string& name = event["name"].text;
    const Span span = span_of(event);
    if (name.ends_with("Synchronize")) {
      timeline_.host_waits.push_back(span);
      if (contains(name, "Device")) timeline_.joins_ns.push_back(span.end_ns);
    } else if (const Value& correlation = event["args"]["correlation"]) {
      launches_.push_back({correlation.whole, span.start_ns, thread_of(event)});
    }
  }

  void take_operator(const Value& event) {
    const std::string& name = event["name"].text;
    const Value& arguments = event["args"];
    if (name == "record_param_comms") {
      records_.add(event, described_call(arguments));
    } else if (name.starts_with("nccl:") && name != "nccl:coalesced") {
      annotations_.add(event, annotated_call(name, arguments)).peer = peer_in(name);
    } else if ((name.starts_with("symm_mem::") || name.starts_with("_C_custom_ar::")) &&
               !direct_collective(name).empty()) {
      annotations_.add(event, annotated_call(direct_collective(name), arguments));
    } else if (name.starts_with("Optimizer.step")) {
      timeline_.joins_ns.push_back(span_of(event).start_ns);
    }
  }

  /// Until finish(), a call's group is an index into `clues_`.
  void place(Call& call, GroupClue clue) {
    const auto [entry, is_new] =
        clue_indices_.try_emplace({clue.name, clue.size, clue.members}, clues_.size());
    if (is_new) clues_.push_back(std::move(clue));
    call.group = entry->second;
    call.place = event_index_;
    note_assumed_root(call.operation, capture_);
  }

  std::optional<Call> described_call(const Value& arguments) {
    const std::string& name = arguments["Collective name"].text;
    if (name.empty() || name == "wait" || !arguments["In msg nelems"] || !arguments["dtype"])
      return std::nullopt;
    const std::int64_t bytes_each = element_bytes(arguments["dtype"].text);
    std::optional<Call> call =
        pytorch_call(name, size_product(arguments["In msg nelems"].integer("In msg nelems"), bytes_each),
                     size_product(arguments["Out msg nelems"].whole, bytes_each), capture_);
    if (!call) return std::nullopt;
    const Value& peer = arguments[call->operation == Operation::Send ? "Dst Rank" : "Src Rank"];
    if (peer && is_point_to_point(call->operation)) call->peer = as_rank(peer.integer("the peer"));
    if (const Value& splits = arguments["In split size"]; contains(splits.text, "...")) {
      capture_.note("PyTorch cut the splits of an all-to-all short; equal shares are assumed");
    } else {
      set_splits(*call, splits.integers("In split size"));
    }
    GroupClue clue{.name = arguments["Process Group Name"].label(),
                   .members = ranks_in(arguments["Process Group Ranks"])};
    clue.set_layout(arguments["Global rank start"], arguments["Global rank stride"], arguments["Group size"]);
    place(*call, std::move(clue));
    return call;
  }

  std::optional<Call> annotated_call(std::string_view name, const Value& arguments) {
    const std::optional<std::int64_t> bytes = input_bytes(arguments);
    std::optional<Call> call = bytes ? pytorch_call(name, *bytes, 0, capture_) : std::nullopt;
    if (call) place(*call, {});
    return call;
  }

  void attach(Kernel& kernel, Call call) {
    if (kernel.call_count++ == 0) kernel.first_call = static_cast<std::uint32_t>(timeline_.calls.size());
    timeline_.calls.push_back(std::move(call));
    require_step_count(std::ssize(timeline_.calls));
  }

  /// A record that neither describes a call nor holds an annotation is a wait.
  void link_records() {
    for (HostEvent& record : records_.events) {
      const auto inner = annotations_.first_after(record.thread, record.start_ns - 1);
      const bool has_annotation = inner != annotations_.events.end() && inner->thread == record.thread &&
                                  inner->start_ns <= record.end_ns;
      if (!record.call && !has_annotation) timeline_.joins_ns.push_back(record.start_ns);
      if (record.call && has_annotation && record.call->peer == Group::kUnknownRank)
        record.call->peer = inner->peer;
    }
  }

  /// Returns how many of NCCL's kernels are left without a size.
  std::int64_t link_kernels() {
    std::int64_t unsized = 0;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      Kernel& kernel = timeline_.kernels[i];
      const auto launch =
          std::ranges::lower_bound(launches_, links_[i].correlation, {}, &Launch::correlation);
      if (launch != launches_.end() && launch->correlation == links_[i].correlation) {
        kernel.launch_ns = launch->time_ns;
        if (links_[i].role != Role::Compute) describe(kernel, *launch, links_[i].role);
      }
      if (links_[i].role != Role::Compute && kernel.call_count == 0) ++unsized;
    }
    // Their memory is needed for the steps.
    launches_ = std::vector<Launch>();
    links_ = std::vector<KernelLink>();
    return unsized;
  }

  void describe(Kernel& kernel, const Launch& launch, Role role) {
    HostEvent* annotation = annotations_.enclosing(launch.thread, launch.time_ns);
    for (HostEvent* event : {records_.enclosing(launch.thread, launch.time_ns), annotation}) {
      if (event == nullptr || !event->call) continue;
      if (!std::exchange(event->is_claimed, true) && kernel.call_count == 0) attach(kernel, *event->call);
    }
    if (kernel.call_count == 0 && role == Role::Nccl) claim_batch(kernel, launch);
    if (kernel.call_count > 0 && role == Role::Direct) {
      capture_.note(
          "kernels that bypass NCCL, such as multimem all-reduces, are replayed as NCCL collectives");
    }
    if (kernel.call_count == 1 && annotation != nullptr &&
        timeline_.calls[kernel.first_call].peer == Group::kUnknownRank) {
      timeline_.calls[kernel.first_call].peer = annotation->peer;
    }
  }

  /// The kernel of batch_isend_irecv is launched after the records of its sends and receives have ended.
  void claim_batch(Kernel& kernel, const Launch& launch) {
    const auto end = records_.first_after(launch.thread, launch.time_ns);
    auto first = end;
    for (; first != records_.events.begin(); --first) {
      const HostEvent& earlier = *std::prev(first);
      const bool is_pair = earlier.call && is_point_to_point(earlier.call->operation);
      if (earlier.thread != launch.thread || earlier.is_claimed || (!is_pair && first != end)) break;
    }
    for (; first != end; ++first) {
      if (!first->call || !is_point_to_point(first->call->operation)) continue;
      first->is_claimed = true;
      attach(kernel, *first->call);
    }
  }

  void take_calls_from_host() {
    for (HostEvents* host : {&records_, &annotations_}) {
      std::ranges::stable_sort(host->events, {}, &HostEvent::start_ns);
      for (HostEvent& event : host->events) {
        if (event.call) timeline_.calls.push_back(std::move(*event.call));
      }
      if (timeline_.calls.empty()) continue;
      return capture_.note(
          "no kernel could be tied to the host's calls, so these run back to back, without compute");
    }
  }

  void report_unsized(std::int64_t count, const RankTrace& rank) {
    constexpr std::string_view kRemedy =
        "capture it again with torch.profiler.profile(activities=[CPU, CUDA], record_shapes=True), without "
        "CUDA graphs";
    if (timeline_.calls.empty()) {
      return capture_.obstruct(fmt::format("none of the {} communication kernels in {} records its size; {}",
                                           count, rank.file, kRemedy));
    }
    capture_.note(fmt::format("communication kernels that record no size count as compute; to model them, {}",
                              kRemedy));
  }

  Capture& capture_;
  Timeline timeline_;
  std::vector<KernelLink> links_;  // one for each kernel
  std::vector<Launch> launches_;
  HostEvents records_;      // record_param_comms
  HostEvents annotations_;  // nccl:*, and operators that bypass NCCL
  std::vector<GroupClue> clues_;
  std::map<std::tuple<std::string, int, std::vector<int>>, std::uint32_t> clue_indices_;
  std::int64_t event_index_ = -1;
};

class KinetoReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    capture.place_name = "event";
    Profile profile(capture);
    ValuePool pool;
    const Value& root =
        read_json(input, pool, "traceEvents", [&](const Value& event) { profile.take(event); });
    const Value& job = root["distributedInfo"];
    ProcessGroups groups;
    groups.add(job["pg_config"]);
    if (job["world_size"]) groups.world_size = as_rank_count(job["world_size"].integer("world_size"));
    groups.give_world_size(capture);
    profile.finish(groups, job["rank"] ? capture.add_rank(as_rank(job["rank"].integer("rank")), input.name())
                                       : add_rank_by_file_name(input, capture));
  }

  void finish(Capture& capture, const ReadContext& /*context*/) override { infer_world_size(capture); }
};

bool is_kineto(std::string_view head) {
  return is_json_with(head, "traceEvents") || is_json_with(head, "distributedInfo");
}

}  // namespace

const Format kKinetoFormat{"kineto", is_kineto, make_reader<KinetoReader>};

}  // namespace nvlsim
