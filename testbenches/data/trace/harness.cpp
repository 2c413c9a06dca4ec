#include "harness.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/read.h"
#include "nvlsim/data/trace/summary.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

class Replay {
 public:
  Replay(const Workload& workload, const Duration& duration)
      : workload_(workload), duration_(duration), launches_(workload.collectives.size()) {
    for (const std::vector<Step>& steps : workload.ranks) ends_.emplace_back(steps.size());
  }

  Time run() {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (int rank = 0; rank < std::ssize(ends_); ++rank) {
        for (std::size_t step = 0; step < ends_[rank].size(); ++step) has_moved |= advance(rank, step);
      }
    }
    Time last = 0;
    for (const auto& ends : ends_) {
      for (const std::optional<Time>& end : ends) last = std::max(last, end.value_or(kNever));
    }
    return last;
  }

 private:
  bool advance(int rank, std::size_t index) {
    std::optional<Time>& end = ends_[rank][index];
    if (end) return false;
    const Step& step = workload_.ranks[rank][index];
    Time launch = 0;
    for (const std::uint32_t earlier : step.after) {
      if (!ends_[rank][earlier]) return false;
      launch = std::max(launch, *ends_[rank][earlier]);
    }
    launch += step.compute_time;
    if (!step.collective) {
      end = launch;
      return true;
    }
    const Collective& collective = workload_.collectives[*step.collective];
    const std::vector<int>& members = workload_.groups[collective.group];
    std::map<int, Time>& launches = launches_[*step.collective];
    const bool is_new = launches.emplace(rank, launch).second;
    if (collective.kind == CollectiveKind::Send) {
      if (launches.contains(members[0])) end = std::max(launch, launches[members[0]] + duration_(collective));
    } else if (launches.size() == members.size()) {
      for (const auto& [member, time] : launches) launch = std::max(launch, time);
      end = launch + duration_(collective);
    }
    return is_new || end;
  }

  const Workload& workload_;
  const Duration& duration_;
  std::vector<std::vector<std::optional<Time>>> ends_;
  std::vector<std::map<int, Time>> launches_;
};

Workload load_path(const std::string& path, TraceRequest request) {
  request.paths = {path};
  if (request.system_gpus == 0) request.system_gpus = 8;
  return load_workload(request);
}

}  // namespace

std::string fixture(const std::string& name) {
  return read_file(project_path("testbenches/data/trace/data/" + name));
}

std::string case_path(const std::string& name) {
  return project_path("testbenches/data/trace/cases/" + name);
}

Workload load_case(const std::string& name) { return load_path(case_path(name), {}); }

std::string info_of_case(const std::string& name) {
  const Capture capture = read_capture({case_path(name)});
  return summary_text(capture) + join(summary_notes(capture), "\n");
}

std::string profile_of(int rank, int world_size, const std::vector<std::string>& events) {
  return fmt::format(R"({{"distributedInfo": {{"rank": {}, "world_size": {}}}, "traceEvents": [{}]}})", rank,
                     world_size, join(events, ",\n"));
}

std::string host_event(const std::string& name, int start, int duration, const std::string& arguments) {
  return fmt::format(
      R"({{"ph": "X", "cat": "cpu_op", "name": "{}", "tid": 1, "ts": {}, "dur": {}, "args": {{{}}}}})", name,
      start, duration, arguments);
}

std::string kernel_event(const std::string& name, int launch, int start, int duration,
                         const std::string& arguments) {
  return fmt::format(
      R"({{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunch", "tid": 1, "ts": {0}, "args": {{"correlation": {0}}}}},)"
      R"({{"ph": "X", "cat": "{1}", "name": "{2}", "ts": {3}, "dur": {4}, "args": {{"stream": 7, "correlation": {0}, {5}}}}})",
      launch, name.starts_with("Memcpy") ? "gpu_memcpy" : "kernel", name, start, duration, arguments);
}

std::string call_arguments(const std::string& name, int input, int output, const std::string& more) {
  return fmt::format(
      R"("Collective name": "{}", "dtype": "Byte", "In msg nelems": {}, "Out msg nelems": {}, {})", name,
      input, output, more);
}

std::string dump_of(int world_size, const std::vector<std::string>& entries) {
  return fmt::format(
      R"({{"version": "2.10", "pg_config": {{"0": {{"name": "0", "desc": "default_pg", "ranks": "[{}]"}}}}, "entries": [{}]}})",
      fmt::join(rank_range(world_size), ", "), join(entries, ",\n"));
}

std::string dump_entry(const std::string& name, int sequence, const std::string& inputs,
                       const std::string& outputs) {
  return fmt::format(
      R"({{"process_group": ["0", ""], "collective_seq_id": {}, "profiling_name": "nccl:{}", )"
      R"("input_sizes": {}, "input_dtypes": ["Byte"], "output_sizes": {}, "output_dtypes": ["Byte"]}})",
      sequence, name, inputs, outputs);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  std::size_t at = text.find(from);
  if (at == std::string::npos) throw std::invalid_argument(fmt::format("no '{}' to replace", from));
  for (; at != std::string::npos; at = text.find(from, at + to.size())) text.replace(at, from.size(), to);
  return text;
}

Workload load_files(const Files& files, TraceRequest request) {
  const ScratchFolder folder;
  for (const auto& [name, content] : files) folder.write(name, content);
  return load_path(folder.path(), std::move(request));
}

Workload load_text(const std::string& text, TraceRequest request) {
  return load_path(ScratchFolder().write("trace", text), std::move(request));
}

std::string refusal_of_files(const Files& files, const TraceRequest& request) {
  return refusal([&] { load_files(files, request); });
}

std::string refusal_of_text(const std::string& text, const TraceRequest& request) {
  return refusal([&] { load_text(text, request); });
}

std::vector<std::string> calls_of(const Workload& workload, int rank) {
  std::vector<std::string> calls;
  for (const Step& step : workload.ranks.at(rank)) {
    if (!step.collective) continue;
    const Collective& collective = workload.collectives[*step.collective];
    calls.push_back(fmt::format("{} {} [{}]", collective_names()[static_cast<int>(collective.kind)],
                                collective.bytes, fmt::join(workload.groups[collective.group], " ")));
    if (collective.root != 0) calls.back() += fmt::format(" root {}", collective.root);
  }
  return calls;
}

Time finish_time(const Workload& workload, const Duration& duration) {
  return Replay(workload, duration).run();
}

}  // namespace nvlsim::test
