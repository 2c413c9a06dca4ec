#include "nvlsim/monitoring/nvml/stand_in.h"

#include <algorithm>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/telemetry/fabric_info.h"
#include "nvlsim/monitoring/telemetry/kernel_codes.h"
#include "nvlsim/monitoring/telemetry/served_result.h"

namespace nvlsim::nvml {
namespace {

enum Call : std::int64_t { StateCall, ErrorCounterCall, FieldCall, WaitCall };

enum StateField : std::uint32_t {
  CommonSpeed = 90,
  LinkCount = 91,
  RemoteLink = 146,
  LinksToSwitches = 147,
  Speed = 164,
  State = 165,
  Version = 166,
  PowerState = 167,
};

constexpr OlderNvmlFields kOlderSpeeds{.of_link0 = 84, .of_link6 = 132, .total = CommonSpeed};

std::optional<std::uint32_t> link_of_older_field(std::uint32_t id, const OlderNvmlFields& older) {
  for (int link = 0; link < OlderNvmlFields::kLinks; ++link) {
    if (std::cmp_equal(id, older.of_link(link))) return link;
  }
  return std::nullopt;
}

struct FieldMeaning {
  CounterSlot slot;
  std::uint32_t scope;
  bool is_older;
};

FieldMeaning meaning_of(const FieldValue& field) {
  for (const Counter& row : catalogue()) {
    const std::uint32_t element = field.field_id - row.nvml.field;
    if (row.nvml.field != 0 && element < static_cast<std::uint32_t>(row.elements(kMaxLanes)))
      return {{row.id, static_cast<int>(element)}, field.scope_id, false};
    if (row.nvml.older.total == 0) continue;
    if (std::cmp_equal(field.field_id, row.nvml.older.total)) return {{row.id}, kAllLinks, true};
    if (const auto link = link_of_older_field(field.field_id, row.nvml.older)) return {{row.id}, *link, true};
  }
  throw Refusal{Status::NotSupported};
}

template <class Act>
Status status_of(Act act) {
  try {
    act();
    return Status::Success;
  } catch (const Refusal& refusal) {
    return refusal.status;
  }
}

bool leads_to_switch(const LinkReading& link) {
  return link.status != LinkStatus::Down && link.peer->kind == DeviceKind::NvSwitch;
}

}  // namespace

StandIn::StandIn()
    : result_(served_result()),
      host_(served_host(result_)),
      clock_(host_, environment_variable("NVLSIM_AT"), environment_variable("NVLSIM_CLOCK")) {
  for (int index = 0; index < std::ssize(host_.gpus()); ++index) handles_.push_back({index});
}

unsigned StandIn::link_version() const {
  // NVML's codes also count NVLink 2.2 and 3.1.
  constexpr std::array<unsigned, 6> kVersions{1, 2, 4, 6, 7, 8};
  return kVersions[generation() - 1];
}

const DeviceReading& StandIn::gpu(const GpuHandle* handle) const {
  return snapshot_.gpus.at(number_of(handle));
}

const LinkReading& StandIn::link(const GpuHandle* handle, unsigned number) const {
  const DeviceReading& owner = gpu(handle);
  if (number >= kMostLinks) throw Refusal{Status::InvalidArgument};
  if (value_of(owner.totals, {CounterId::LastXid}) == Count{kXidFallenOffBus})
    throw Refusal{Status::GpuIsLost};
  const auto found = owner.links.find(static_cast<int>(number));
  if (found == owner.links.end()) throw Refusal{Status::NotSupported};
  return found->second;
}

const LinkReading& StandIn::live_link(const GpuHandle* handle, unsigned number) const {
  const LinkReading& found = link(handle, number);
  if (found.status == LinkStatus::Down) throw Refusal{Status::NotSupported};
  return found;
}

LinkStatus StandIn::link_status(const GpuHandle* handle, unsigned number) {
  // A client that reads counters may look at a state before each, so only the counters mark its rounds.
  if (!has_read_counters_) hear({StateCall, number_of(handle), number});
  return link(handle, number).status;
}

bool StandIn::share_nvlink(const GpuHandle* one, const GpuHandle* other) const {
  const auto has_link = [&](const GpuHandle* handle, auto test) {
    return std::ranges::any_of(gpu(handle).links, [&](const auto& held) { return test(held.second); });
  };
  const auto leads_to_other = [&](const LinkReading& each) {
    return each.status != LinkStatus::Down &&
           each.peer->owner() == PortName{DeviceKind::Gpu, number_of(other)};
  };
  return has_link(one, leads_to_other) ||
         (has_link(one, leads_to_switch) && has_link(other, leads_to_switch));
}

FabricInfo StandIn::fabric_info(const GpuHandle* handle) const {
  const std::optional<FabricHealth> health = fabric_health(host_, gpu(handle));
  if (!health) throw Refusal{Status::NotSupported};
  // Two bits each: degraded bandwidth, route recovery, an unhealthy route, recovery from a timeout.
  const auto answer = [](bool holds, int field) { return (holds ? 1U : 2U) << 2 * field; };
  constexpr std::uint32_t kRightlyConfigured = 1U << 8 | 1U << 12;
  FabricInfo info{.plain = {.status = Status::Success, .clique_id = kCliqueId, .state = kFabricCompleted},
                  .health_mask = answer(health != FabricHealth::Healthy, 0) | answer(false, 1) |
                                 answer(health == FabricHealth::Unhealthy, 2) | answer(false, 3) |
                                 kRightlyConfigured,
                  .summary = static_cast<std::uint8_t>(*health)};
  info.plain.cluster_uuid.back() = 1;
  return info;
}

Count StandIn::error_counter(const GpuHandle* handle, unsigned number, int which) {
  const auto row =
      std::ranges::find(catalogue(), which, [](const Counter& each) { return each.nvml.error_counter; });
  if (which < 0 || row == catalogue().end() || number == kAllLinks) throw Refusal{Status::InvalidArgument};
  has_read_counters_ = true;
  hear({ErrorCounterCall, number_of(handle), number, which});
  return sum_over(handle, number, {row->id});
}

void StandIn::clear_errors(const GpuHandle* handle, unsigned number) {
  link(handle, number);
  host_.clear_errors({DeviceKind::Gpu, number_of(handle), static_cast<int>(number)}, *reading_);
  snapshot_ = host_.snapshot(*reading_);
}

void StandIn::read_fields(const GpuHandle* handle, std::span<FieldValue> fields) {
  // The clock moves before the first field or not at all, so that one call shows one moment.
  const auto is_counter = [](const FieldValue& field) {
    return status_of([&] { meaning_of(field); }) == Status::Success;
  };
  const int number = number_of(handle);
  if (const auto first = std::ranges::find_if(fields, is_counter); first != fields.end()) {
    has_read_counters_ = true;
    hear({FieldCall, number, first->scope_id, first->field_id});
  } else if (!fields.empty() && fields[0].field_id == State && !has_read_counters_) {
    hear({StateCall, number, fields[0].scope_id, State});
  }
  const std::int64_t timestamp_us = clock_.timestamp_us();
  for (FieldValue& field : fields) {
    field = {field.field_id, field.scope_id, timestamp_us, 0, ValueType::UnsignedLongLong};
    field.status = status_of([&] {
      const std::optional<unsigned> state = state_field(handle, field);
      if (state) field.type = ValueType::Unsigned;
      field.value = state ? *state : counter_field(handle, field);
    });
  }
}

void StandIn::clear_fields(const GpuHandle* handle, std::span<FieldValue> fields) {
  number_of(handle);
  for (FieldValue& field : fields) {
    field.status = status_of([&] {
      counter_field(handle, field);
      const FieldMeaning meaning = meaning_of(field);
      if (counter(meaning.slot.id).symptom == Symptom::None) throw Refusal{Status::NotSupported};
      const auto links = static_cast<std::uint32_t>(gpu(handle).links.size());
      for (std::uint32_t number = 0; number < links; ++number) {
        if (meaning.scope == kAllLinks || meaning.scope == number) clear_errors(handle, number);
      }
    });
  }
}

EventSet* StandIn::add_event_set() {
  auto added = std::make_unique<EventSet>();
  EventSet* handle = added.get();
  event_sets_[handle] = std::move(added);
  return handle;
}

EventSet& StandIn::event_set(const EventSet* handle) {
  if (!event_sets_.contains(handle)) throw Refusal{Status::InvalidArgument};
  return *event_sets_[handle];
}

std::optional<EventData> StandIn::next_event(const EventSet* handle) {
  constexpr std::uint32_t kNoInstance = ~std::uint32_t{0};
  EventSet& set = event_set(handle);
  const std::vector<KernelMessage>& log = snapshot_.log;
  while (set.next_message < log.size()) {
    const KernelMessage& message = log[set.next_message++];
    const auto source =
        std::ranges::find(set.gpus, message.device, [&](const GpuHandle* each) { return number_of(each); });
    if (message.source == DeviceKind::Gpu && source != set.gpus.end())
      return EventData{*source, kXidEvent, static_cast<std::uint64_t>(message.code), kNoInstance,
                       kNoInstance};
  }
  return std::nullopt;
}

void StandIn::hear_wait() {
  if (!has_read_counters_) hear({WaitCall});
}

void StandIn::hear(const ReplayClock::Question& question) {
  clock_.hear(question);
  catch_up();
}

void StandIn::catch_up() {
  if (const std::size_t reading = clock_.reading(); reading_ != reading) {
    snapshot_ = host_.snapshot(reading);
    reading_ = reading;
  }
}

int StandIn::number_of(const GpuHandle* handle) const {
  if (std::ranges::none_of(handles_, [&](const GpuHandle& own) { return &own == handle; }))
    throw Refusal{Status::InvalidArgument};
  return host_.gpus()[handle->index];
}

std::optional<unsigned> StandIn::state_field(const GpuHandle* handle, const FieldValue& field) const {
  const std::optional<std::uint32_t> older = link_of_older_field(field.field_id, kOlderSpeeds);
  if ((older || field.field_id == CommonSpeed) && counts_as_nvlink5(generation()))
    throw Refusal{Status::NotSupported};
  if (older) return live_link(handle, *older).mbytes_per_s;
  const DeviceReading& owner = gpu(handle);
  switch (field.field_id) {
    case LinkCount: return owner.links.size();
    case LinksToSwitches:
      return std::ranges::count_if(owner.links,
                                   [](const auto& held) { return leads_to_switch(held.second); });
    case CommonSpeed:
      return live_link(handle, owner.remotes.empty() ? 0 : owner.remotes.begin()->first).mbytes_per_s;
    case Speed: return live_link(handle, field.scope_id).mbytes_per_s;
    case RemoteLink:
      live_link(handle, field.scope_id);
      return owner.remotes.at(static_cast<int>(field.scope_id)).link;
    case Version: link(handle, field.scope_id); return link_version();
    case PowerState: return live_link(handle, field.scope_id).status == LinkStatus::Asleep ? 1 : 0;
    case State: {
      const LinkStatus status = link(handle, field.scope_id).status;
      return status == LinkStatus::Down ? 0 : status == LinkStatus::Up ? 1 : 2;
    }
    default: return std::nullopt;
  }
}

Count StandIn::counter_field(const GpuHandle* handle, const FieldValue& field) const {
  const FieldMeaning meaning = meaning_of(field);
  const Count value = sum_over(handle, meaning.scope, meaning.slot);
  const std::optional<Count> shown = meaning.is_older ? older_field_value(value, host_.parameters()) : value;
  if (!shown) throw Refusal{Status::NotSupported};
  return *shown;
}

Count StandIn::sum_over(const GpuHandle* handle, std::uint32_t scope, CounterSlot slot) const {
  link(handle, scope == kAllLinks ? 0 : scope);
  std::optional<Count> sum;
  for (const auto& [number, each] : gpu(handle).links) {
    const std::optional<Count> value = value_of(each.values, slot);
    if (value && (scope == kAllLinks || scope == static_cast<std::uint32_t>(number)))
      sum = sum.value_or(0) + *value;
  }
  if (!sum) throw Refusal{Status::NotSupported};
  return *sum;
}

}  // namespace nvlsim::nvml
