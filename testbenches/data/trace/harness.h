#pragma once

#include <functional>
#include <string>
#include <vector>

#include "nvlsim/data/trace/load.h"

namespace nvlsim::test {

/// The content of a file in testbenches/data/trace/data.
std::string fixture(const std::string& name);
/// The path of a file or folder in testbenches/data/trace/cases, which are in the layouts of real reports.
std::string case_path(const std::string& name);
Workload load_case(const std::string& name);
/// What `trace info` prints for it, notes included.
std::string info_of_case(const std::string& name);

/// `text` with every `from` replaced; there must be one.
std::string replaced(std::string text, std::string_view from, std::string_view to);

/// Files by name and content.
using Files = std::vector<std::pair<std::string, std::string>>;

/// Loads a folder of `files`, or one file, on a system of 8 GPUs unless the request says otherwise.
Workload load_files(const Files& files, TraceRequest request = {});
Workload load_text(const std::string& text, TraceRequest request = {});
/// The message with which they are refused, or "accepted".
std::string refusal_of_files(const Files& files, const TraceRequest& request = {});
std::string refusal_of_text(const std::string& text, const TraceRequest& request = {});

/// Pieces of a PyTorch profile, with times in microseconds. `arguments` are members of a JSON object.
std::string profile_of(int rank, int world_size, const std::vector<std::string>& events);
std::string host_event(const std::string& name, int start, int duration, const std::string& arguments = {});
/// A kernel or copy on stream 7, and its launch.
std::string kernel_event(const std::string& name, int launch, int start, int duration,
                         const std::string& arguments = {});
/// Of a call on bytes, in the group of all ranks.
std::string call_arguments(const std::string& name, int input, int output, const std::string& more = {});

/// Pieces of a flight recorder's dump, in one group of all ranks. The shapes are JSON, and count bytes.
std::string dump_of(int world_size, const std::vector<std::string>& entries);
std::string dump_entry(const std::string& name, int sequence, const std::string& inputs,
                       const std::string& outputs);

/// A rank's communication, in order: "all_reduce 4096 [0 1]", "broadcast 64 [0 1] root 1".
std::vector<std::string> calls_of(const Workload& workload, int rank);

using Duration = std::function<Time(const Collective&)>;
inline Time as_recorded(const Collective& collective) { return collective.recorded_time.value(); }
inline Duration each(Time time) {
  return [time](const Collective& /*collective*/) { return time; };
}

/// When the workload ends, by the rules in workload.h, on a fabric where nothing contends.
Time finish_time(const Workload& workload, const Duration& duration);

}  // namespace nvlsim::test
