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
      groups_(config.groups),
      errors_(errors) {
  for (DevicePort* port : ports) links_.push_back({&port->buffers});
}

void Outbox::use_routes(const Routes& routes, Time now) {
  routes_ = &routes;
  group_links_.clear();
  contested_links_ = 0;
  std::vector<Sender*> senders;
  for (Link& link : links_) {
    for (; !link.waiting.empty(); link.waiting.pop()) senders.push_back(link.waiting.front().sender);
  }
  for (Sender* sender : senders) sender->resume(now);
}

[[gnu::flatten]] std::optional<LocalPort> Outbox::claim(const Packet& request, Sender& sender, Time now) {
  const std::vector<LocalPort>& candidates = links_for(request, now);
  if (candidates.empty()) [[unlikely]]
    return std::nullopt;
  const LocalPort chosen = choose(request, candidates, requests_sent_, now);
  Link& link = links_[chosen];
  const bool its_turn = link.waiting.empty() || chosen == link_being_shared_out_;
  if (its_turn && link.buffers->has_room(request.vc, now, request.buffer_flits())) [[likely]] {
    ++requests_sent_;
    return chosen;
  }
  link.waiting.push({&sender, request.buffer_flits()});
  contested_links_ |= std::uint64_t{1} << chosen;
  return std::nullopt;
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
  for (std::uint64_t links = contested_links_; links != 0; links &= links - 1) {
    const Link& link = links_[std::countr_zero(links)];
    relief = std::min(relief, link.buffers->room_since(0, link.waiting.front().flits));
  }
  return relief;
}

void Outbox::resume_senders(Time now) {
  for (std::uint64_t links = contested_links_; links != 0; links &= links - 1) {
    link_being_shared_out_ = std::countr_zero(links);
    Link& link = links_[link_being_shared_out_];
    while (!link.waiting.empty() && link.buffers->has_room(0, now, link.waiting.front().flits)) {
      Sender* sender = link.waiting.front().sender;
      link.waiting.pop();
      link.last_unblocked = now;
      sender->resume(now);
    }
    if (link.waiting.empty()) contested_links_ &= ~(std::uint64_t{1} << link_being_shared_out_);
  }
  link_being_shared_out_ = -1;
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
  const GroupLinks usable = links_to_all(*routes_, id_, links_.size(), groups_[index(group)]);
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
