#include "nvlsim/gpu/outbox.h"

#include "nvlsim/protocol/spray.h"
#include "nvlsim/topology/multicast.h"

namespace nvlsim {

Outbox::Outbox(const EndpointConfig& config)
    : id_(config.id),
      policy_(config.parameters.spray),
      latency_(config.parameters.latency),
      groups_(config.groups),
      errors_(config.errors) {}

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
  links_[link].buffers->has_room(response.vc, now);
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
      link.last_relief = now;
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

LocalPort Outbox::choose(const Packet& packet, const std::vector<LocalPort>& candidates, std::uint32_t turn,
                         Time now) {
  const auto count = static_cast<std::uint32_t>(candidates.size());
  if (count == 1) return candidates[0];
  if (policy_ == SprayPolicy::Hash && packet.opcode != Opcode::Response) {
    return candidates[source_spray(packet.address, packet.target, count)];
  }
  LocalPort best = candidates[turn % count];
  if (policy_ != SprayPolicy::Adaptive) return best;
  // The emptiest link, or if all are full, the one that moved last.
  const auto merit = [&](LocalPort link) {
    const int room = links_[link].buffers->room_flits(packet.vc, now);
    return room >= packet.buffer_flits() ? std::pair(room, Time{0}) : std::pair(0, links_[link].last_relief);
  };
  auto best_merit = merit(best);
  for (const LocalPort link : candidates) {
    if (const auto other = merit(link); other > best_merit)
      std::tie(best, best_merit) = std::pair(link, other);
  }
  return best;
}

}  // namespace nvlsim
