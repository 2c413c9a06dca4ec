#include "nvlsim/hardware/traffic/library_choice.h"

#include <array>

namespace nvlsim {
namespace {

using enum KernelKind;

constexpr std::int64_t kKibibytes = 1 << 10;
constexpr std::int64_t kMebibytes = 1 << 20;

/// vLLM 0.24: custom_all_reduce.cuh, all_reduce_utils.py and symm_mem.py.
std::optional<LibraryChoice> as_vllm(std::int64_t bytes, const GroupTopology& group, int generation) {
  struct Limits {
    std::int64_t custom_bytes;
    std::int64_t symmetric_bytes;
    bool takes_multimem;
  };
  // For 2, 4, 6 and 8 GPUs.
  constexpr auto kHopper = std::to_array<Limits>({{8 * kMebibytes, 64 * kMebibytes, false},
                                                  {8 * kMebibytes, 32 * kMebibytes, true},
                                                  {512 * kKibibytes, 64 * kMebibytes, true},
                                                  {256 * kKibibytes, 64 * kMebibytes, true}});
  constexpr auto kBlackwell = std::to_array<Limits>({{2 * kMebibytes, 8 * kMebibytes, false},
                                                     {2 * kMebibytes, 32 * kMebibytes, false},
                                                     {kMebibytes, 128 * kMebibytes, true},
                                                     {kMebibytes, 128 * kMebibytes, true}});
  const int members = group.members;
  if (members > 8 || members % 2 != 0 || (members > 2 && !group.is_fully_linked)) return std::nullopt;
  const Limits limits = generation < 4 || group.over_pcie
                            ? Limits{8 * kMebibytes, 0, false}
                            : (generation == 4 ? kHopper : kBlackwell)[members / 2 - 1];
  if (bytes < limits.custom_bytes)
    return LibraryChoice{members == 2 || bytes < (members == 4 ? 512 : 256) * kKibibytes ? OneShotPull
                                                                                         : TwoShotPull};
  if (bytes > limits.symmetric_bytes || !group.has_nvls) return std::nullopt;
  return LibraryChoice{limits.takes_multimem ? Multimem : TwoShotPush, true};
}

/// TensorRT-LLM 1.x: the workspace and the thresholds of customAllReduceUtils.h, for 16-bit values. Its tuned
/// tables need a tensor's shape.
std::optional<LibraryChoice> as_trtllm(std::int64_t bytes, const GroupTopology& group, int generation) {
  const int members = group.members;
  if (members > 16 || !group.is_fully_linked || bytes > (members == 2 ? 16'000'000 : 8'000'000))
    return std::nullopt;
  const std::int64_t two_shot_bytes = members <= 4 ? (generation < 5 ? 2 : 4) * kMebibytes
                                                   : (generation < 5 ? 512 * kKibibytes : 2 * kMebibytes);
  return LibraryChoice{members == 2 || bytes < two_shot_bytes ? OneShotPush : TwoShotPush};
}

}  // namespace

bool may_bypass_nccl(const Collective& collective, const CollectiveWork& work) {
  if (collective.kind != CollectiveKind::AllReduce) return false;
  if (work.algorithm != Algorithm::Auto) return work.algorithm >= Algorithm::OneShot;
  return work.library == Library::Auto ? is_inference_all_reduce(collective.kernel)
                                       : work.library != Library::Nccl;
}

std::optional<LibraryChoice> choose_all_reduce(const Collective& collective, const CollectiveWork& work,
                                               const GroupTopology& group, const Parameters& parameters) {
  if (!group.is_fully_linked && parameters.pcie.path == PciePath::HostStaged) return std::nullopt;
  const bool pushes = work.library == Library::Trtllm;
  const auto as_named = [&](KernelKind kernel) {
    return LibraryChoice{kernel == Multimem && !group.has_nvls ? TwoShotPush : kernel};
  };
  switch (work.algorithm) {
    case Algorithm::OneShot: return as_named(pushes ? OneShotPush : OneShotPull);
    case Algorithm::TwoShot: return as_named(pushes ? TwoShotPush : TwoShotPull);
    case Algorithm::Multimem: return as_named(Multimem);
    default: break;
  }
  if (work.library == Library::Auto) return as_named(collective.kernel);
  return (pushes ? as_trtllm : as_vllm)(collective.bytes, group, parameters.link.generation);
}

}  // namespace nvlsim
