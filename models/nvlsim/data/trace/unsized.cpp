#include "nvlsim/data/trace/unsized.h"

#include <fmt/core.h>

#include <array>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

bool has_unsized(const Capture& capture) {
  return std::ranges::any_of(capture.ranks, [](const auto& rank) {
    return std::ranges::any_of(rank.second.calls, &Call::is_unsized);
  });
}

void leave_out_unsized(Capture& capture, std::string_view reason, bool (*is_such)(const Call&) = nullptr) {
  for (auto& [number, rank] : capture.ranks) {
    const std::size_t before = rank.calls.size();
    capture.leave_out_calls(rank, "kernels without a size", [&](const Call& call) {
      return call.is_unsized && (is_such == nullptr || is_such(call));
    });
    if (rank.calls.size() < before)
      capture.note(fmt::format("kernels without a size count as compute, as {}", reason));
  }
}

/// Otherwise they belong to smaller groups, of which the profile says nothing.
bool can_span_all_ranks(const Capture& capture) {
  std::set<std::vector<std::pair<Operation, KernelKind>>> sequences;
  for (const auto& [number, rank] : capture.ranks) {
    if (std::ranges::any_of(rank.calls, is_point_to_point, &Call::operation)) return false;
    std::vector<std::pair<Operation, KernelKind>> sequence;
    for (const Call& call : rank.calls) {
      if (call.is_unsized) sequence.emplace_back(call.operation, call.kernel);
    }
    sequences.insert(std::move(sequence));
  }
  return sequences.size() == 1;
}

}  // namespace

RecordingSystem recording_system(std::string_view gpu_model) {
  static constexpr auto kByMark = std::to_array<std::pair<std::string_view, RecordingSystem>>({
      {"PCIe", {}},
      {"PCIE", {}},
      {" NVL", {}},
      {"GB300", {"gb300-nvl72", 72}},
      {"GB200", {"gb200-nvl72", 72}},
      {"GH200", {"gh200-quad", 4}},
      {"B300", {"hgx-b300", 8}},
      {"B200", {"hgx-b200", 8}},
      {"H800", {"hgx-h800", 8}},
      {"H200", {"hgx-h200", 8}},
      {"H100", {"hgx-h100", 8}},
      {"A100-SXM", {"hgx-a100", 8}},
  });
  const auto found =
      std::ranges::find_if(kByMark, [&](const auto& entry) { return contains(gpu_model, entry.first); });
  return found == kByMark.end() ? RecordingSystem() : found->second;
}

void settle_unsized(Capture& capture, std::optional<std::int64_t> bytes) {
  if (!has_unsized(capture)) return;
  if (!can_span_all_ranks(capture))
    return leave_out_unsized(
        capture, "the ranks form a pipeline or run different ones, so their groups are not known");
  if (!bytes) {
    if (recording_system(capture.gpu_model).gpus == 0)
      leave_out_unsized(capture, "no preset has the GPU that recorded them; --size gives them one");
    const int world_size = capture.world_size.value_or(0);
    return leave_out_beyond_domain(capture, world_size,
                                   std::min(world_size, recording_system(capture.gpu_model).gpus));
  }
  for (auto& [number, rank] : capture.ranks) {
    for (Call& call : rank.calls) {
      if (std::exchange(call.is_unsized, false)) call.bytes = *bytes;
    }
  }
  capture.note("kernels without a size have that of --size, and are taken to span all ranks");
}

void leave_out_beyond_domain(Capture& capture, int world_size, int domain_size) {
  constexpr std::string_view kReason = "they may have crossed between NVLink domains; --size gives them one";
  if (domain_size > recording_system(capture.gpu_model).gpus) return leave_out_unsized(capture, kReason);
  // These all-reduces never leave a domain.
  if (domain_size < world_size)
    leave_out_unsized(capture, kReason,
                      [](const Call& call) { return !is_inference_all_reduce(call.kernel); });
}

}  // namespace nvlsim
