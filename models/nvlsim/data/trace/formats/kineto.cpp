// Profiles from torch.profiler (Kineto): Chrome trace JSON, one file for each rank, read as a stream.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/formats/kernel_links.h"
#include "nvlsim/data/trace/formats/pytorch.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/step_order.h"
#include "nvlsim/data/trace/unsized.h"

namespace nvlsim {
namespace {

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

/// PyTorch cuts a list of more than 30 splits short, and then only their sum is known.
Tensors tensors_of(std::int64_t elements, const Value& splits, std::int64_t bytes_each) {
  Tensors tensors{.bytes = size_product(elements, bytes_each)};
  if (contains(splits.text, "...")) return tensors;
  for (const std::int64_t split : splits.integers("the splits"))
    tensors.parts.push_back(size_product(split, bytes_each));
  return tensors;
}

Span span_of(const Value& event) {
  return span_from_microseconds(event["ts"].number("ts"), event["dur"] ? event["dur"].number("dur") : 0);
}
std::size_t thread_of(const Value& event) { return std::hash<std::string>{}(event["tid"].label()); }

HostEvent& add_event(HostEvents& host, const Value& event, std::optional<Call> call = {}) {
  return host.events.emplace_back(
      HostEvent{span_of(event), thread_of(event), call ? std::make_unique<Call>(std::move(*call)) : nullptr});
}

class Profile {
 public:
  explicit Profile(Capture& capture) : capture_(capture) {}

  void take(const Value& event) {
    ++event_index_;
    if (event["ph"].text != "X") return;
    const std::string category = lower_case(event["cat"].text);
    if (category == "gpu_user_annotation" || category == "python_function") return;
    if (category.ends_with("runtime") || category == "cuda_driver") {
      take_launch(event);
    } else if (category == "kernel" || category.ends_with("memcpy") || category.ends_with("memset") ||
               is_nccl_kernel(event["name"].text)) {  // other profilers write no such categories
      take_kernel(event);
    } else {
      take_operator(event);
    }
  }

  void finish(ProcessGroups& groups, RankTrace& rank) {
    Timeline timeline = link_kernels(std::move(events_), rank, capture_);
    std::vector<std::optional<std::uint32_t>> resolved(clues_.size());
    for (Call& call : timeline.calls) {
      if (call.is_unsized) {
        call.group = capture_.group("kernels without a size");
        continue;
      }
      const GroupClue& clue = clues_[call.group];
      if (!resolved[call.group]) resolved[call.group] = groups.resolve(clue, capture_);
      call.group = *resolved[call.group];
      const std::vector<int>& members = capture_.groups[call.group].members;
      if (clue.has_global_peers && !members.empty())
        call.peer = position_of(call.peer, members).value_or(Group::kUnknownRank);
    }
    if (!timeline.kernels.empty()) return add_steps(std::move(timeline), rank);
    IssueOrder order(rank);
    for (Call& call : timeline.calls) order.add(std::move(call));
  }

 private:
  using Role = KernelClass::Role;

  const KernelClass& class_of(const std::string& name) {
    const auto known = classes_.find(name);
    return (known != classes_.end() ? known : classes_.emplace(name, classify_kernel(name)).first)->second;
  }

  void take_kernel(const Value& event) {
    const Value& arguments = event["args"];
    const KernelClass* kind = &class_of(event["name"].text);
    Kernel kernel{span_of(event)};
    kernel.stream = arguments["stream"] ? arguments["stream"].whole : event["tid"].whole;
    if (kind->role == Role::Nccl || kind->role == Role::Direct) {
      const std::string& name = arguments["Collective name"].text;
      if (auto call = described_call(arguments)) events_.timeline.attach(kernel, std::move(*call));
      if (!name.empty() && !pytorch_operation(name)) {
        const std::string what = unknown_operations(name);
        kind = &classes_.try_emplace(what, KernelClass{kind->role, what}).first->second;
      }
    }
    if (kind->role != Role::Compute)
      events_.candidates.push_back({events_.timeline.kernels.size(), kind, event_index_});
    events_.timeline.kernels.push_back(kernel);
    events_.correlations.push_back(arguments["correlation"] ? arguments["correlation"].whole : -1);
  }

  void take_launch(const Value& event) {
    const std::string& name = event["name"].text;
    const Span span = span_of(event);
    if (name.ends_with("Synchronize")) {
      events_.timeline.host_waits.push_back(span);
      if (contains(name, "Device")) events_.timeline.joins_ns.push_back(span.end_ns);
    } else if (const Value& correlation = event["args"]["correlation"]) {
      events_.launches.push_back({correlation.whole, span.start_ns, thread_of(event)});
    }
  }

  void take_operator(const Value& event) {
    const std::string& name = event["name"].text;
    const Value& arguments = event["args"];
    if (name == "record_param_comms") {
      HostEvent& record = add_event(events_.records, event, described_call(arguments));
      record.is_described = record.call != nullptr;
      record.is_counted = arguments["Group size"].whole == 1;  // needs no kernel
    } else if (name == "nccl:coalesced") {
      add_event(events_.batches, event);
    } else if (name.starts_with("nccl:")) {
      add_event(events_.annotations, event, annotated_call(name, arguments)).peer = peer_in(name);
    } else if (const auto operation = direct_operator(name); operation && operation != Operation::AllToAll) {
      // The tensor of such an all-to-all is only the most that it may send.
      add_event(events_.annotations, event, annotated_call(name_of(*operation), arguments));
    } else if (name.starts_with("Optimizer.step")) {
      events_.timeline.joins_ns.push_back(span_of(event).start_ns);
    }
  }

  /// Until finish(), a call's group is an index into `clues_`.
  void place(Call& call, GroupClue clue) {
    const auto [entry, is_new] = clue_indices_.try_emplace(clue, clues_.size());
    if (is_new) clues_.push_back(std::move(clue));
    call.group = entry->second;
    call.place = event_index_;
  }

  std::optional<Call> described_call(const Value& arguments) {
    const std::string& name = arguments["Collective name"].text;
    if (!pytorch_operation(name) || !arguments["In msg nelems"] || !arguments["dtype"]) return std::nullopt;
    const std::int64_t bytes_each = element_bytes(arguments["dtype"].text);
    const Value& splits = arguments["In split size"];
    Call call = pytorch_call(
        name, tensors_of(arguments["In msg nelems"].integer("In msg nelems"), splits, bytes_each),
        tensors_of(arguments["Out msg nelems"].whole, arguments["Out split size"], bytes_each));
    if (call.operation == Operation::AllToAll && contains(splits.text, "..."))
      call.evenness = Evenness::Uneven;
    GroupClue clue{.name = arguments["Process Group Name"].label(),
                   .members = ranks_in(arguments["Process Group Ranks"])};
    clue.set_layout(arguments["Global rank start"], arguments["Global rank stride"], arguments["Group size"]);
    read_peer(arguments, call, clue);
    if (arguments["Seq"] && !is_point_to_point(call.operation)) {
      call.sequence = arguments["Seq"].integer("Seq");
      capture_.loses_records = true;
    }
    place(call, std::move(clue));
    return call;
  }

  /// `Rank` is the root or the peer within the group. `Dst Rank` and `Src Rank` are global.
  static void read_peer(const Value& arguments, Call& call, GroupClue& clue) {
    const bool is_pair = is_point_to_point(call.operation);
    const Value& global = arguments[call.operation == Operation::Send ? "Dst Rank" : "Src Rank"];
    clue.has_global_peers = is_pair && global;
    const Value& peer = clue.has_global_peers ? global : arguments["Rank"];
    if (!peer || peer.whole < 0 || (!is_pair && !has_root(call.operation))) return;
    call.peer = as_rank(peer.integer("the peer"));
    call.knows_root = true;
  }

  std::optional<Call> annotated_call(std::string_view name, const Value& arguments) {
    const std::optional<std::int64_t> bytes = pytorch_operation(name) ? input_bytes(arguments) : std::nullopt;
    if (!bytes) return std::nullopt;
    Call call = pytorch_call(name, {*bytes}, {});
    place(call, {});
    return call;
  }

  Capture& capture_;
  ProfileEvents events_;
  std::unordered_map<std::string, KernelClass> classes_;  // by the kernel's name
  std::vector<GroupClue> clues_;
  std::map<GroupClue, std::uint32_t> clue_indices_;
  std::int64_t event_index_ = -1;
};

class KinetoReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    capture.place_name = "event";
    capture.is_profile = true;
    Profile profile(capture);
    ValuePool pool;
    const Value& root =
        read_json(input, pool, "traceEvents", [&](const Value& event) { profile.take(event); });
    const Value& job = root["distributedInfo"];
    capture.gpu_model = root["deviceProperties"].item(0)["name"].text;
    ProcessGroups groups;
    groups.add(job["pg_config"]);
    if (job["world_size"]) groups.world_size = as_rank_count(job["world_size"].integer("world_size"));
    groups.give_world_size(capture);
    RankTrace& rank = job["rank"] ? capture.add_rank(as_rank(job["rank"].integer("rank")), input.name())
                                  : add_rank_by_file_name(input, capture);
    profile.finish(groups, rank);
    rank.origin_ns += root["baseTimeNanoseconds"].whole;
  }

  void finish(Capture& capture, const ReadContext& context) override {
    settle_job(capture);
    settle_unsized(capture, context.options.buffer_bytes);
  }
};

bool is_kineto(std::string_view head) {
  return is_json_with(head, "traceEvents") || is_json_with(head, "distributedInfo");
}

}  // namespace

const Format kKinetoFormat{"kineto", is_kineto, make_reader<KinetoReader>};

}  // namespace nvlsim
