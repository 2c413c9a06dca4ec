#include "nvlsim/hardware/traffic/flow_generator.h"

#include <fmt/core.h>

#include <cmath>

#include "nvlsim/hardware/traffic/load.h"

namespace nvlsim {

FlowGenerator::Queue::Queue(FlowGenerator& generator, const Scenario& scenario, std::size_t number,
                            std::uint16_t label)
    : generator_(generator),
      number_(number),
      flow_(std::get<SyntheticTraffic>(scenario.work).flows[number]),
      first_label_(label),
      random_(scenario.seed, fmt::format("flow{}", number)),
      burst_interval_ps_(flow_.burst * packet_interval_ps(scenario, flow_)) {
  std::vector<double> weights(flow_.sizes.size());
  std::ranges::transform(flow_.sizes, weights.begin(), &TrafficFlow::Size::weight);
  sizes_ = {weights.begin(), weights.end()};
}

void FlowGenerator::Queue::start(Time now, Time end) {
  end_ = std::min(end, now + flow_.end);
  offered_ = now + flow_.start;
  draw_next();
}

void FlowGenerator::Queue::serve(Time now) {
  if (now >= end_) is_waiting_ = true;
  while (due() <= now) {
    is_waiting_ =
        !generator_.try_write(next_, *this, offered_, now, static_cast<std::uint16_t>(first_label_ + size_));
    if (!is_waiting_) draw_next();
  }
}

void FlowGenerator::Queue::resume(Time now) {
  is_waiting_ = false;
  serve(now);
  generator_.due = std::min(generator_.due, due());
}

void FlowGenerator::Queue::draw_next() {
  if (left_in_burst_-- == 0) {
    left_in_burst_ = flow_.burst - 1;
    offered_ += std::llround(
        std::min(-std::log(random_.uniform()) * burst_interval_ps_, static_cast<double>(kLongestTime)));
  }
  size_ = sizes_(random_);
  next_ = posted_write(static_cast<DeviceId>(flow_.source), flow_.sizes[size_].bytes);
  next_.target = static_cast<DeviceId>(flow_.target);
  // Each packet has a block of its own, so that consecutive ones go round the links.
  const std::uint64_t block_bytes = spray_block_bytes(next_.bytes);
  next_.address = address_ = (address_ / block_bytes + 1) * block_bytes % kPageBytes;
}

FlowGenerator::FlowGenerator(const sc_core::sc_module_name& name, const Scenario& scenario, Endpoint& gpu,
                             const TrafficMeter& meter, Listener listener)
    : OpenLoopGenerator(name, gpu, std::move(listener)),
      duration_(std::get<SyntheticTraffic>(scenario.work).duration) {
  const std::vector<TrafficFlow>& flows = std::get<SyntheticTraffic>(scenario.work).flows;
  for (std::size_t number = 0; number < flows.size(); ++number) {
    if (static_cast<DeviceId>(flows[number].source) == gpu.config().id && flows[number].load > 0)
      queues_.emplace_back(*this, scenario, number, meter.label_of(number));
  }
}

void FlowGenerator::start(Time now) {
  end_ = now + duration_;
  for (Queue& queue : queues_) queue.start(now, end_);
  tick(now);
}

void FlowGenerator::report_lags(std::span<Time> lags) const {
  for (const Queue& queue : queues_) queue.report_lag(lags);
}

void FlowGenerator::tick(Time now) {
  due = kNever;
  if (now >= end_) return stop(now);
  due = end_;
  for (Queue& queue : queues_) {
    queue.serve(now);
    due = std::min(due, queue.due());
  }
}

}  // namespace nvlsim
