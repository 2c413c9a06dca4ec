#pragma once

#include <functional>
#include <string>
#include <vector>

#include "nvlsim/trace/load.h"

namespace nvlsim::test {

/// The content of a file in testbenches/trace/data.
std::string fixture(const std::string& name);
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
