// NVML's calls, under NVML's names.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <thread>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/nvml/stand_in.h"
#include "nvlsim/monitoring/telemetry/served_result.h"

namespace nvlsim::nvml {
namespace {

constexpr std::string_view kLibraryVersion = "13.580.00.00";
constexpr int kCudaVersion = 13000;
constexpr std::uint32_t kNvidiaVendorId = 0x10DE;

struct Library {
  std::mutex mutex;
  int users = 0;
  std::unique_ptr<StandIn> stand_in;
};

Library& library() {
  static Library only;
  return only;
}

/// No exception may reach a client.
template <class Act>
Status guarded(Act act) {
  try {
    const std::scoped_lock lock(library().mutex);
    act(library());
    return Status::Success;
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const InputError& error) {
    fmt::print(stderr, "nvlsim's NVML: {}\n", error.what());
    return Status::DriverNotLoaded;
  } catch (const std::exception& error) {
    fmt::print(stderr, "nvlsim's NVML: internal error, please report it: {}\n", error.what());
    return Status::Unknown;
  }
}

template <class Act>
Status serve(Act act) {
  return guarded([&](const Library& loaded) {
    if (!loaded.stand_in) throw Refusal{Status::Uninitialized};
    loaded.stand_in->catch_up();
    act(*loaded.stand_in);
  });
}

void require(bool holds) {
  if (!holds) throw Refusal{Status::InvalidArgument};
}

template <class Value, class Ask>
Status answer(Value* out, Ask ask) {
  return serve([&](StandIn& host) {
    require(out != nullptr);
    *out = static_cast<Value>(ask(host));
  });
}

template <class Ask>
Status answer_text(char* buffer, unsigned length, Ask ask) {
  return serve([&](StandIn& host) {
    require(buffer != nullptr);
    const std::string_view text = ask(host);
    if (text.size() >= length) throw Refusal{Status::InsufficientSize};
    buffer[text.copy(buffer, text.size())] = '\0';
  });
}

template <class Matches>
Status find_gpu(const char* id, const GpuHandle** out, Matches matches) {
  return answer(out, [&](const StandIn& host) {
    require(id != nullptr);
    const auto found =
        std::ranges::find_if(host.handles(), [&](const GpuHandle& each) { return matches(host.gpu(&each)); });
    if (found == host.handles().end()) throw Refusal{Status::NotFound};
    return &*found;
  });
}

PciInfo pci_info(const std::string& bus_id) {
  PciInfo info{.device_id = bus_id == kNoBusId ? 0 : kNvidiaVendorId};
  std::sscanf(bus_id.c_str(), "%x:%x:%x", &info.domain, &info.bus, &info.device);
  bus_id.copy(info.bus_id.data(), info.bus_id.size() - 1);
  bus_id.copy(info.short_bus_id.data(), info.short_bus_id.size() - 1, 4);
  return info;
}

std::span<FieldValue> as_span(FieldValue* fields, int count) {
  require(fields != nullptr && count >= 0);
  return {fields, static_cast<std::size_t>(count)};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

Status nvmlInitWithFlags(unsigned /*flags*/) {
  return guarded([](Library& loaded) {
    if (loaded.users == 0) loaded.stand_in = std::make_unique<StandIn>();
    ++loaded.users;
  });
}

Status nvmlInit_v2() { return nvmlInitWithFlags(0); }

Status nvmlShutdown() {
  return guarded([](Library& loaded) {
    if (loaded.users == 0) throw Refusal{Status::Uninitialized};
    if (--loaded.users == 0) loaded.stand_in.reset();
  });
}

const char* nvmlErrorString(Status status) {
  switch (status) {
    case Status::Success: return "Success";
    case Status::Uninitialized: return "Uninitialized";
    case Status::InvalidArgument: return "Invalid Argument";
    case Status::NotSupported: return "Not Supported";
    case Status::NotFound: return "Not Found";
    case Status::InsufficientSize: return "Insufficient Size";
    case Status::DriverNotLoaded: return "Driver Not Loaded";
    case Status::Timeout: return "Timeout";
    case Status::GpuIsLost: return "GPU is lost";
    default: return "Unknown Error";
  }
}

Status nvmlSystemGetDriverVersion(char* buffer, unsigned length) {
  return answer_text(buffer, length, [](const StandIn&) { return kServedDriverVersion; });
}

Status nvmlSystemGetNVMLVersion(char* buffer, unsigned length) {
  return answer_text(buffer, length, [](const StandIn&) { return kLibraryVersion; });
}

Status nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return answer(version, [](const StandIn&) { return kCudaVersion; });
}

Status nvmlDeviceGetCount_v2(unsigned* count) {
  return answer(count, [](const StandIn& host) { return host.handles().size(); });
}

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, const GpuHandle** gpu) {
  return answer(gpu, [&](const StandIn& host) {
    require(index < host.handles().size());
    return &host.handles()[index];
  });
}

Status nvmlDeviceGetHandleByUUID(const char* uuid, const GpuHandle** gpu) {
  return find_gpu(uuid, gpu, [&](const DeviceReading& each) { return each.uuid == uuid; });
}

Status nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, const GpuHandle** gpu) {
  return find_gpu(bus_id, gpu,
                  [&](const DeviceReading& each) { return each.bus_id == plain_bus_id(bus_id); });
}

Status nvmlDeviceGetName(const GpuHandle* gpu, char* buffer, unsigned length) {
  return answer_text(buffer, length,
                     [&](const StandIn& host) { return std::string_view(host.gpu(gpu).name); });
}

Status nvmlDeviceGetUUID(const GpuHandle* gpu, char* buffer, unsigned length) {
  return answer_text(buffer, length,
                     [&](const StandIn& host) { return std::string_view(host.gpu(gpu).uuid); });
}

Status nvmlDeviceGetIndex(const GpuHandle* gpu, unsigned* index) {
  return answer(index, [&](const StandIn& host) { return host.gpu(gpu).index; });
}

Status nvmlDeviceGetPciInfo_v3(const GpuHandle* gpu, PciInfo* info) {
  return answer(info, [&](const StandIn& host) { return pci_info(host.gpu(gpu).bus_id); });
}

Status nvmlDeviceGetArchitecture(const GpuHandle* gpu, unsigned* architecture) {
  // Pascal, Volta, Ampere, Hopper, Blackwell, and the code for one that is not known.
  static constexpr std::array<unsigned, 6> kByGeneration{4, 5, 7, 9, 10, ~0U};
  return answer(architecture, [&](const StandIn& host) {
    return host.gpu(gpu).links.empty() ? kByGeneration.back() : kByGeneration[host.generation() - 1];
  });
}

Status nvmlDeviceGetGpuFabricInfo(const GpuHandle* gpu, PlainFabricInfo* info) {
  return answer(info, [&](const StandIn& host) { return host.fabric_info(gpu).plain; });
}

Status nvmlDeviceGetGpuFabricInfoV(const GpuHandle* gpu, std::uint32_t* versioned) {
  constexpr std::uint32_t kVersion2 = 2U << 24 | offsetof(FabricInfo, summary);
  constexpr std::uint32_t kVersion3 = 3U << 24 | sizeof(FabricInfo);
  return serve([&](const StandIn& host) {
    require(versioned != nullptr);
    if (*versioned != kVersion2 && *versioned != kVersion3) throw Refusal{Status::VersionMismatch};
    FabricInfo info = host.fabric_info(gpu);
    info.version = *versioned;
    std::memcpy(versioned, &info, info.version & 0xFFFFFF);
  });
}

Status nvmlDeviceGetNvLinkState(const GpuHandle* gpu, unsigned link, int* is_active) {
  return answer(is_active, [&](StandIn& host) { return host.link_status(gpu, link) != LinkStatus::Down; });
}

Status nvmlDeviceGetNvLinkVersion(const GpuHandle* gpu, unsigned link, unsigned* version) {
  return answer(version, [&](const StandIn& host) {
    host.link(gpu, link);
    return host.link_version();
  });
}

Status nvmlDeviceGetNvLinkCapability(const GpuHandle* gpu, unsigned link, int capability, unsigned* has_it) {
  enum Capability { Peer, HostMemory, PeerAtomics, HostAtomics, Sli, Valid };
  return answer(has_it, [&](const StandIn& host) {
    require(capability >= Peer && capability <= Valid);
    const bool leads_to_cpu = host.live_link(gpu, link).peer->kind == DeviceKind::Cpu;
    if (capability >= Sli) return capability == Valid;
    return leads_to_cpu == (capability == HostMemory || capability == HostAtomics);
  });
}

Status nvmlDeviceGetNvLinkRemotePciInfo_v2(const GpuHandle* gpu, unsigned link, PciInfo* info) {
  return answer(info, [&](const StandIn& host) {
    host.live_link(gpu, link);
    return pci_info(host.gpu(gpu).remotes.at(static_cast<int>(link)).bus_id);
  });
}

Status nvmlDeviceGetNvLinkRemoteDeviceType(const GpuHandle* gpu, unsigned link, RemoteType* type) {
  return answer(type, [&](const StandIn& host) {
    const DeviceKind kind = host.live_link(gpu, link).peer->kind;
    return kind == DeviceKind::Gpu   ? RemoteType::Gpu
           : kind == DeviceKind::Cpu ? RemoteType::Npu
                                     : RemoteType::Switch;
  });
}

Status nvmlDeviceGetNvLinkErrorCounter(const GpuHandle* gpu, unsigned link, int which, std::uint64_t* count) {
  return answer(count, [&](StandIn& host) { return host.error_counter(gpu, link, which); });
}

Status nvmlDeviceResetNvLinkErrorCounters(const GpuHandle* gpu, unsigned link) {
  return serve([&](StandIn& host) { host.clear_errors(gpu, link); });
}

Status nvmlDeviceGetFieldValues(const GpuHandle* gpu, int count, FieldValue* fields) {
  return serve([&](StandIn& host) { host.read_fields(gpu, as_span(fields, count)); });
}

Status nvmlDeviceClearFieldValues(const GpuHandle* gpu, int count, FieldValue* fields) {
  return serve([&](StandIn& host) { host.clear_fields(gpu, as_span(fields, count)); });
}

Status nvmlDeviceGetP2PStatus(const GpuHandle* one, const GpuHandle* other, int capability, int* status) {
  enum Capability { Read, Write, OverNvlink, Atomics, OverPcie };
  constexpr int kOk = 0;
  constexpr int kUnsupported = 5;
  return answer(status, [&](const StandIn& host) {
    require(capability >= Read && capability <= OverPcie);
    return host.share_nvlink(one, other) || (capability != OverNvlink && capability != Atomics)
               ? kOk
               : kUnsupported;
  });
}

Status nvmlDeviceGetTopologyCommonAncestor(const GpuHandle* one, const GpuHandle* other, int* level) {
  // The model's PCIe is one switch.
  constexpr int kOneSwitch = 10;
  return answer(level, [&](const StandIn& host) {
    return host.gpu(one).index == host.gpu(other).index ? 0 : kOneSwitch;
  });
}

Status nvmlDeviceGetSupportedEventTypes(const GpuHandle* gpu, std::uint64_t* types) {
  return answer(types, [&](const StandIn& host) {
    host.gpu(gpu);
    return kXidEvent;
  });
}

Status nvmlEventSetCreate(EventSet** set) {
  return answer(set, [](StandIn& host) { return host.add_event_set(); });
}

Status nvmlEventSetFree(const EventSet* set) {
  return serve([&](StandIn& host) { host.drop_event_set(set); });
}

Status nvmlDeviceRegisterEvents(const GpuHandle* gpu, std::uint64_t types, const EventSet* set) {
  return serve([&](StandIn& host) {
    host.gpu(gpu);
    if ((types & kXidEvent) == 0) throw Refusal{Status::NotSupported};
    host.event_set(set).gpus.push_back(gpu);
  });
}

Status nvmlEventSetWait_v2(const EventSet* set, EventData* event, unsigned timeout_ms) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPoll{5};
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  serve([](StandIn& host) { host.hear_wait(); });
  for (;; std::this_thread::sleep_for(kPoll)) {
    const Status status = answer(event, [&](StandIn& host) {
      const std::optional<EventData> next = host.next_event(set);
      if (!next) throw Refusal{Status::Timeout};
      return *next;
    });
    if (status != Status::Timeout || Clock::now() >= deadline) return status;
  }
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace nvlsim::nvml
