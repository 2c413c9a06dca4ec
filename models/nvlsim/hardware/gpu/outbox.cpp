#include "nvlsim/hardware/gpu/outbox.h"

#include "nvlsim/base/topology/multicast.h"
#include "nvlsim/hardware/gpu/sprays.h"

namespace nvlsim {

class Outbox::Candidates final : public Spray::Links {
 public:
  Candidates(const Link* links, const std::vector<LocalPort>& ports, Vc vc, Time now)
      : links_(links), ports_(ports.data()), vc_(vc), now_(now) {
    count = static_cast<int>(ports.size());
  }

  int room_flits(int link) override { return at(link).buffers->room_flits(vc_, now_); }
  Time last_unblocked_ps(int link) const override { return at(link).last_unblocked; }

 private:
  const Link& at(int link) const {
    if (link < 0 || link >= count)
      throw InputError("it asked about link {}; expected 0 to {}", link, count - 1);
    return links_[ports_[link]];
  }

  const Link* links_;
  const LocalPort* ports_;
  Vc vc_;
  Time now_;
};

Outbox::Outbox(const EndpointConfig& config, std::span<DevicePort* const> ports, ErrorListener& errors)
    : id_(config.id),
      spray_(sprays().make(config.parameters.spray, {config.random})),
      latency_(config.parameters.latency),
      link_count_(ports.size()),
      groups_(config.groups),
      errors_(errors) {
  for (int vc = 0; vc < (config.forwarding ? config.forwarding->virtual_channels : 1); ++vc) {
    for (DevicePort* port : ports) links_.push_back({&port->buffers});
  }
}

void Outbox::use_routes(const Routes& routes, Time now) {
  routes_ = &routes;
  group_links_.clear();
  contested_vcs_ = 0;
  contested_links_ = {};
  std::vector<Sender*> senders;
  for (Link& link : links_) {
    for (; !link.waiting.empty(); link.waiting.pop()) senders.push_back(link.waiting.front().sender);
    link.waiting_in_transit = 0;
  }
  for (Sender* sender : senders) sender->resume(now);
}

[[gnu::flatten]] std::optional<LocalPort> Outbox::claim(const Packet& request, Sender& sender, Time now) {
  const std::vector<LocalPort>& candidates = links_for(request, now);
  if (candidates.empty()) [[unlikely]]
    return std::nullopt;
  const LocalPort chosen = choose(request, candidates, requests_sent_, now);
  if (!claim_link(chosen, request, sender, now)) return std::nullopt;
  ++requests_sent_;
  return chosen;
}

bool Outbox::claim_link(LocalPort port, const Packet& packet, Sender& sender, Time now) {
  Link& link = links_[packet.vc * link_count_ + port];
  const bool its_turn = link.waiting.empty() || &link == link_being_shared_out_;
  if (its_turn && link.buffers->has_room(packet.vc, now, packet.buffer_flits())) [[likely]]
    return true;
  const bool in_transit = packet.source != id_;
  link.waiting.push({&sender, packet.buffer_flits(), in_transit});
  link.waiting_in_transit += in_transit ? 1 : 0;
  contested_vcs_ |= 1U << packet.vc;
  contested_links_[packet.vc] |= std::uint64_t{1} << port;
  return false;
}

void Outbox::send_response(const Packet& response, Time now) {
  const std::vector<LocalPort>& candidates = links_for(response, now);
  if (candidates.empty()) [[unlikely]]
    return;
  const LocalPort link = choose(response, candidates, responses_sent_++, now);
  // Taking in the link's departures now and then keeps their queue short.
  links_[link].buffers->has_room(response.vc, now, response.buffer_flits());
  send(response, link, now);
}

Time Outbox::next_due() const {
  Time relief = kNever;
  for_each_vc(contested_vcs_, [&](Vc vc) {
    for (std::uint64_t ports = contested_links_[vc]; ports != 0; ports &= ports - 1) {
      const Link& link = links_[vc * link_count_ + std::countr_zero(ports)];
      relief = std::min(relief, link.buffers->room_since(vc, link.waiting.front().flits));
    }
  });
  return relief;
}

void Outbox::resume_senders(Time now) {
  for_each_vc(contested_vcs_, [&](Vc vc) {
    for (std::uint64_t ports = contested_links_[vc]; ports != 0; ports &= ports - 1) {
      const int port = std::countr_zero(ports);
      Link& link = links_[vc * link_count_ + port];
      share_out(link, vc, now);
      if (link.waiting.empty()) contested_links_[vc] &= ~(std::uint64_t{1} << port);
    }
    if (contested_links_[vc] == 0) contested_vcs_ &= ~(1U << vc);
  });
}

void Outbox::share_out(Link& link, Vc vc, Time now) {
  link_being_shared_out_ = &link;
  while (!link.waiting.empty() && link.buffers->has_room(vc, now, link.waiting.front().flits)) {
    const Waiter first = link.waiting.front();
    link.waiting.pop();
    if (link.waiting_in_transit > 0) [[unlikely]] {
      if (!first.in_transit && link.priority.holds()) {
        link.waiting.push(first);
        continue;
      }
      link.priority.count_grant(first.in_transit);
      link.waiting_in_transit -= first.in_transit ? 1 : 0;
    }
    link.last_unblocked = now;
    first.sender->resume(now);
  }
  link_being_shared_out_ = nullptr;
}

const std::vector<LocalPort>& Outbox::links_for(const Packet& packet, Time now) {
  if (is_collective(packet.opcode)) [[unlikely]]
    return links_to_group(packet.target, now);
  const std::vector<LocalPort>& links = routes_->from(id_, packet.target).ports;
  if (links.empty()) [[unlikely]]
    errors_.on_unreachable(id_, packet.target, now);
  return links;
}

const std::vector<LocalPort>& Outbox::links_to_group(DeviceId group, Time now) {
  const auto [found, fresh] = group_links_.try_emplace(group);
  if (!fresh) return found->second;
  const GroupLinks usable = links_to_all(*routes_, id_, link_count_, groups_[index(group)]);
  if (usable.unreachable) errors_.on_unreachable(id_, *usable.unreachable, now);
  return found->second = usable.links;
}

LocalPort Outbox::choose(const Packet& packet, const std::vector<LocalPort>& candidates, std::uint32_t number,
                         Time now) {
  if (candidates.size() == 1) return candidates[0];
  Candidates links(links_.data(), candidates, packet.vc, now);
  return candidates[spray_->choose({.target = static_cast<int>(packet.target),
                                    .address = packet.address,
                                    .has_address = packet.opcode != Opcode::Response,
                                    .flits = packet.buffer_flits(),
                                    .number = number,
                                    .bytes = packet.bytes},
                                   links)];
}

}  // namespace nvlsim
