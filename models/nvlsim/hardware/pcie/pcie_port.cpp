#include "nvlsim/hardware/pcie/pcie_port.h"

#include "nvlsim/hardware/pcie/framing.h"

namespace nvlsim {
namespace {

/// Twice what the credit loop holds.
int buffer_flits(const PcieParameters& pcie, Time device_latency, int longest_flits) {
  const Time loop = 2 * (pcie.latency + kDllpInterval) + device_latency;
  return 4 * longest_flits +
         static_cast<int>(2 * static_cast<double>(loop) / (kFlitBytes * pcie_byte_time_ps(pcie)));
}

}  // namespace

tlm::tlm_sync_enum PcieRx::nb_transport_fw(FrameBatch& batch, tlm::tlm_phase& /*phase*/,
                                           sc_core::sc_time& delay) {
  FrameList& frames = batch.contents().frames;
  const Time shift = after(delay) - frames.front().time;
  for (Frame frame : frames) {
    frame.time += shift;
    in_flight.push(std::move(frame));
  }
  port_.schedule_wakeup(in_flight.next_time());
  return tlm::TLM_COMPLETED;
}

PciePort::PciePort(const sc_core::sc_module_name& name, const PcieParameters& pcie, Time device_latency,
                   int longest_flits, Schedulable& wakeup)
    : sc_module(name),
      DevicePort(buffer_flits(pcie, device_latency, longest_flits)),
      pcie_(pcie),
      byte_clock_(0, pcie_byte_time_ps(pcie)),
      credits_({buffer_flits(pcie, device_latency, longest_flits),
                buffer_flits(pcie, device_latency, longest_flits), BufferSharing::PerVc},
               ~0U),
      feedback_(kDllpInterval, buffers.releases),
      tx_("tx"),
      rx_("rx", wakeup) {}

void PciePort::advance(Time end) {
  for (Time now = next_due(); now < end; now = next_due()) now == next_arrival() ? receive() : transmit(now);
  tx_.flush(PortTx::shared_batch());
}

PortStatus PciePort::status(Time /*now*/) {
  return {.state = "active",
          .active_lanes = pcie_.lanes,
          .lane_rate_gbps = static_cast<double>(1 << pcie_.generation),
          .counts = counts_,
          .open_stall = stall_};
}

Time PciePort::next_transmit() const {
  return std::max(earliest_, std::min(feedback_.due(), buffers.first_ready(~blocked_vcs_)));
}

void PciePort::receive() {
  Frame& frame = rx_.in_flight.front();
  if (frame.link.kind == FrameKind::Packet) {
    ++counts_.packets_rx;
    counts_.data_rx_bytes += frame.packet.data_flits * kFlitBytes;
    counts_.raw_rx_bytes += tlp_bytes(pcie_, frame.packet);
    buffers.arrivals.push({frame.time, frame.time, ArrivalKind::Accepted, std::move(frame.packet)});
  } else {
    for (const int place : {0, 1}) credits_.update(frame.link.pools[place], frame.link.freed[place]);
    blocked_vcs_ = 0;
    std::exchange(stall_, {}).count_until(frame.time, counts_);
    earliest_ = std::max(earliest_, frame.time);
  }
  rx_.in_flight.pop();
}

void PciePort::transmit(Time now) {
  if (feedback_.due() <= now) return feedback_.write(send(kDllpPairBytes, now).link, FrameKind::Idle, now);
  unsigned eligible = 0;
  for (Vc vc = 0; vc < kVcs; ++vc) {
    if (buffers.first_ready(~blocked_vcs_ & 1U << vc) > now) continue;
    (credits_.admits(buffers.output(vc).front().packet) ? eligible : blocked_vcs_) |= 1U << vc;
  }
  if (blocked_vcs_ != 0 && stall_.cause == nullptr) stall_ = {&PortCounts::credit_stall_ps, now};
  if (eligible == 0) return;
  const Packet& packet = buffers.depart(scheduler_.pick(eligible), now);
  credits_.take(packet);
  ++counts_.packets_tx;
  counts_.data_tx_bytes += packet.data_flits * kFlitBytes;
  counts_.raw_tx_bytes += tlp_bytes(pcie_, packet);
  if (packet.data_flits == 0) counts_.dataless_tx_bytes += tlp_bytes(pcie_, packet);
  Frame& frame = send(tlp_bytes(pcie_, packet), now);
  frame.link.kind = FrameKind::Packet;
  frame.packet = packet;
}

Frame& PciePort::send(int bytes, Time now) {
  next_byte_ = std::max(next_byte_, byte_clock_.first_slot_from(now)) + bytes;
  earliest_ = byte_clock_.start_of(next_byte_);
  return PortTx::shared_batch().contents().frames.append(earliest_ + pcie_.latency);
}

}  // namespace nvlsim
