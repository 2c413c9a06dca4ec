#include "nvlsim/data/trace/formats/foreign.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kCaptureInstead =
    "capture a PyTorch profile with torch.profiler.profile(activities=[CPU, CUDA], record_shapes=True), or "
    "an "
    "NCCL log with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL";
constexpr std::string_view kUnpack = "unpack it, or pack it with tar and gzip";

struct ForeignFormat {
  std::string_view sign;
  std::string_view name;
  std::string_view remedy;

  std::string message() const {
    return fmt::format("it is {}, which nvlsim does not read; {}", name, remedy);
  }
};

/// By their first bytes.
constexpr auto kContainers = std::to_array<ForeignFormat>({
    {"SQLite format 3\0"sv, "an SQLite database, such as Nsight Systems exports", kCaptureInstead},
    {"NVIDIA Tegra Profiler Report", "a report of Nsight Systems", kCaptureInstead},
    {"\x89HDF", "an HDF5 file, such as Nsight Systems exports", kCaptureInstead},
    {"PK\x03\x04", "a zip archive", kUnpack},
    {"\x28\xb5\x2f\xfd", "packed with zstd", kUnpack},
    {"\xfd\x37zXZ", "packed with xz", kUnpack},
    {"BZh91AY&SY", "packed with bzip2", kUnpack},
});

/// By a key or heading near their start.
constexpr auto kForeignTexts = std::to_array<ForeignFormat>({
    {"Duration (ns)", "a table of Nsight Systems", kCaptureInstead},
    {"Total Time (ns)", "a table of Nsight Systems", kCaptureInstead},
    {"Self CPU %", "the PyTorch profiler's table", "save the profile itself with export_chrome_trace()"},
    {"\"in_msg_size\"", "a PARAM trace", "give the execution trace or profile from which it was made"},
    {"comm_group_size", "AICB's workload for real clusters", "give the workload that AICB writes for SimAI"},
    {"busbw", "the output of nccl-tests", "`nvlsim validate` compares such a log with the model"},
    {"\"traceEvents\"", "a profile with other text before it", "remove what precedes its first '{'"},
    {"\"coll_perf\"", "an Inspector log with other text before it", "remove what precedes its first '{'"},
    {"\"ph\"", "a Chrome trace without PyTorch's traceEvents", kCaptureInstead},
});

}  // namespace

bool is_binary(std::string_view head) {
  return std::ranges::any_of(head.substr(0, 512),
                             [](unsigned char c) { return c < '\t' || (c > '\r' && c < '\x1b'); });
}

std::optional<std::string> foreign_container(std::string_view head) {
  for (const ForeignFormat& format : kContainers) {
    if (head.starts_with(format.sign)) return format.message();
  }
  return std::nullopt;
}

std::string why_unrecognised(std::string_view head) {
  head = trim(head);
  if (head.empty()) return "the file is empty";
  if (is_binary(head)) {
    return fmt::format(
        "it is binary, and none of the formats that nvlsim reads: neither a Chakra trace nor a "
        "flight-recorder "
        "dump{}; {}",
        contains(head, "/device:") || contains(head, "/host:")
            ? ", but it looks like an XPlane profile of JAX or TensorFlow"
            : "",
        kCaptureInstead);
  }
  for (const ForeignFormat& format : kForeignTexts) {
    if (contains(head.substr(0, 1 << 16), format.sign)) return format.message();
  }
  return fmt::format(
      "found {}; expected CSV with a header that has 'op' and 'size', a PyTorch profile, execution trace or "
      "flight-recorder dump, an NCCL debug or Inspector log, a Chakra trace, a SimAI workload or MSCCL XML",
      in_quotes(trim(head.substr(0, head.find('\n')))));
}

}  // namespace nvlsim
