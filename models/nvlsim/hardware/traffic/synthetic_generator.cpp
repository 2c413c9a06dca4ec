#include "nvlsim/hardware/traffic/synthetic_generator.h"

#include <map>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/hardware/traffic/patterns.h"

namespace nvlsim {
namespace {

constexpr int kMostOpenReads = 8192;

}  // namespace

double flits_per_ps(const System& system, DeviceId gpu) {
  std::map<int, int> links;  // by class
  for (const PortId port : system.topology[gpu].ports) {
    if (system.topology[port].kind == LinkKind::NvLink &&
        system.topology[system.topology.across(port)].kind != DeviceKind::Cpu)
      ++links[system.topology[port].link_class];
  }
  double sum = 0;
  for (const auto& [link_class, count] : links) {
    const LinkParameters& link = system.parameters.values().links[link_class];
    sum += count / flit_time_ps(link, full_format(link));
  }
  return sum > 0 ? sum : 1 / (kFlitBytes * pcie_byte_time_ps(system.parameters.values().pcie));
}

double flits_of_load(const Parameters& parameters, Count packets, Count buffer_flits) {
  const double header_flits = static_cast<double>(parameters.link.framing.header_bytes) / kFlitBytes;
  return static_cast<double>(buffer_flits) + static_cast<double>(packets) * (header_flits - 1);
}

SyntheticGenerator::SyntheticGenerator(const sc_core::sc_module_name& name, const Scenario& scenario,
                                       Endpoint& gpu, const TabulatedGeometric& idle_slots, Listener listener)
    : sc_module(name),
      next_{.source = gpu.config().id, .opcode = Opcode::PostedWrite},
      random_(scenario.seed, std::string(gpu.basename()) + ".traffic"),
      traffic_(std::get<SyntheticTraffic>(scenario.work)),
      gpu_(gpu),
      pattern_(traffic_patterns().make(traffic_.pattern, {.gpu = static_cast<int>(next_.source),
                                                          .gpus = scenario.system.topology.gpu_count(),
                                                          .hot_share = traffic_.hot_share,
                                                          .seed = scenario.seed})),
      idle_slots_(idle_slots),
      listener_(std::move(listener)) {
  address_stride_ = std::bit_ceil(static_cast<unsigned>(std::max(kSectorBytes, traffic_.payload_bytes)));
  // Only a short write can be masked.
  const int unit_bytes = traffic_.payload_bytes > kMaxMaskedBytes ? kSectorBytes : 1;
  next_.set_span(0, (traffic_.payload_bytes + unit_bytes - 1) / unit_bytes * unit_bytes);
  slot_ps_ = flits_of_load(scenario.parameters(), 1, next_.buffer_flits()) /
             flits_per_ps(scenario.system, next_.source);
  gpu.pace(*this);
  gpu.map(0, *this);
  gpu.add_queue(*this);
}

void SyntheticGenerator::start(Time now) {
  due = offered_ = end_ = now + traffic_.duration;
  if (!sends()) return;
  slots_ = SlotClock(now + static_cast<Time>(random_.uniform() * slot_ps_), slot_ps_);
  end_slot_ = slots_.first_slot_from(end_);
  draw_next();
  due = offered_;
}

[[gnu::flatten]] void SyntheticGenerator::tick(Time now) {
  due = kNever;
  if (now >= end_) {
    has_stopped_ = true;
    report_.last_event = now;
    return;
  }
  for (; offered_ <= now; draw_next()) {
    if (!(is_read_ ? try_read(now) : try_write(now))) return;
    ++report_.packets_under_way;
  }
  due = offered_;
}

void SyntheticGenerator::on_access_done(std::uint64_t /*cookie*/, Time now) {
  --open_reads_;
  count_ended(now);
  if (std::exchange(awaits_read_, false)) tick(now);
}

void SyntheticGenerator::serve(const Packet& request, Completer& completer, Time now) {
  if (request.opcode == Opcode::PostedWrite) count_ended(now);
  completer.complete(request, nullptr, now);
}

void SyntheticGenerator::count_ended(Time now) {
  --report_.packets_under_way;
  report_.last_event = now;
}

void SyntheticGenerator::deliver() {
  if (has_stopped_ && (report_.is_first || report_.packets_under_way != 0))
    listener_(std::exchange(report_, {.is_first = false}));
}

void SyntheticGenerator::draw_next() {
  slot_ += 1 + idle_slots_(random_);
  offered_ = slot_ < end_slot_ ? slots_.start_of(slot_) : end_;
  next_.target = static_cast<DeviceId>(pattern_->next_target(random_));
  next_.address = (next_.address + address_stride_) % kPageBytes;
  is_read_ = traffic_.read_share > 0 && random_.chance(traffic_.read_share);
}

bool SyntheticGenerator::try_write(Time now) {
  Packetizer& packetizer = gpu_.packetizer();
  const std::optional<LocalPort> link = packetizer.outbox.claim(next_, *this, now);
  if (!link) return false;
  if (gpu_.config().invents_data) invent_data(next_, now);
  packetizer.log.on_issue(next_, offered_);
  packetizer.outbox.send(next_, *link, now);
  return true;
}

bool SyntheticGenerator::try_read(Time now) {
  awaits_read_ = open_reads_ == kMostOpenReads;
  if (awaits_read_) return false;
  ++open_reads_;
  gpu_.submit({.opcode = Opcode::Read,
               .target = next_.target,
               .address = next_.address,
               .bytes = traffic_.payload_bytes,
               .packet_bytes = spray_block_bytes(traffic_.payload_bytes),
               .listener = this},
              now);
  return true;
}

}  // namespace nvlsim
