#include "nvlsim/hardware/traffic/packet_transport.h"

#include "nvlsim/hardware/traffic/collective_generator.h"

namespace nvlsim {

PacketTransport::PacketTransport(std::span<Endpoint* const> endpoints, const Parameters& parameters)
    : endpoints_(endpoints), parameters_(parameters), generators_(endpoints.size()) {
  for (Endpoint* endpoint : endpoints) {
    endpoint->install_generator([this, endpoint](const char* name) {
      auto generator = std::make_unique<CollectiveGenerator>(name, *endpoint, *this);
      generators_[index(endpoint->config().id)] = generator.get();
      return generator;
    });
  }
}

void PacketTransport::prepare(Job& job) const { list_transfers(job); }

void PacketTransport::join(const std::shared_ptr<Job>& job, int position, Time now) {
  generator(job->graph->members[position]).part(job, position).join(now);
}

void PacketTransport::cut_short(const std::shared_ptr<Job>& job, int position) {
  generator(job->graph->members[position]).part(job, position).cut_short();
}

void PacketTransport::set_alarm(DeviceId member, std::uint32_t token, Time at) {
  endpoints_[index(member)]->post(at, static_cast<std::uint32_t>(member),
                                  [this, member, token](Time now) { client_->on_alarm(member, token, now); });
}

void PacketTransport::report(DeviceId member, std::function<void()> report) {
  endpoints_[index(member)]->send_message(std::move(report));
}

double PacketTransport::progress(const Job& job) const {
  const auto answered = answered_bytes_.find(job.id);
  if (answered == answered_bytes_.end()) return 0;
  std::int64_t bytes = 0;
  for (const Transfer& transfer : job.graph->transfers) bytes += transfer.bytes * transfer.repeats;
  return static_cast<double>(answered->second) / static_cast<double>(std::max<std::int64_t>(1, bytes));
}

}  // namespace nvlsim
