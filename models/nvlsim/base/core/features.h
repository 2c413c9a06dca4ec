// What a run must have for a parameter to be read. Each parameter declares the features that it needs.
#pragma once

#include "nvlsim/base/core/set_of.h"

namespace nvlsim {

enum class Feature : std::uint8_t {
  // Parts of the system. A key of a part that is missing is refused.
  Trunks,
  C2c,
  Pcie,
  Switch,
  NvLinkLanes,
  // The system and its settings:
  NvLink,
  NvSwitch,
  SeveralLinks,
  Generation4,
  Fec,
  ReedSolomon,
  Frames,
  SelectiveRetry,
  Channel,
  Retimers,
  Optics,
  LowPower,
  ErrorMonitor,
  IterativeArbiter,
  // The command:
  Topo,
  Platform,
  Simulation,
  Traffic,
  Routing,
  Responses,
  Kernels,
  Transfers,
  CopyEngine,
  Nccl,
  LongJob,
  Drain,
  // What NCCL runs:
  KernelLimits,
  Tuner,
  AllToAll,
  Sends,
  Simple,
  Ll,
  Ll128,
  Nvls,
  Inference,
  Experts,
  // The faults:
  Errors,
  Relocking,
  Repair,
  Heat,
  Seating,
  Cable,
  // The level:
  Packets,
};
using Features = SetOf<Feature>;

}  // namespace nvlsim
