#include "harness.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "nvlsim/core/files.h"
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
  return read_file(project_path("testbenches/trace/data/" + name));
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
