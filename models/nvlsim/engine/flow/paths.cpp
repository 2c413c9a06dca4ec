#include "nvlsim/engine/flow/paths.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace nvlsim {

void Paths::use_routes(const Routes& routes) {
  routes_ = &routes;
  first_steps_.clear();
  steps_.clear();
  trees_.clear();
  forks_.clear();
  slowest_rates_.clear();
  paths_.clear();
  ++edition_;
}

void Paths::steer_by(Rate rate) {
  rate_ = std::move(rate);
  slowest_rates_.clear();
  paths_.clear();
  ++edition_;
}

const std::vector<StageId>& Paths::between(DeviceId source, DeviceId target) {
  if (paths_.empty()) paths_.resize(topology_.endpoint_count());
  std::vector<std::vector<StageId>>& from_source = paths_[index(source)];
  if (from_source.empty()) from_source.resize(paths_.size());
  std::vector<StageId>& path = from_source[index(target)];
  if (path.empty()) path = find_path(source, target);
  return path;
}

std::vector<StageId> Paths::find_path(DeviceId source, DeviceId target) {
  const Route& route = routes_->from(source, target);
  if (route.ports.empty()) throw Unreachable{source, target};
  const auto [first, fresh] = first_steps_.try_emplace({source, &route});
  if (fresh || rate_ || topology_.gpus_forward) first->second = first_step(source, route.ports, {&target, 1});
  std::vector<StageId> path{first->second.stage};
  for (FrontId front = first->second.next; !fronts_[front]->empty();) {
    const Step next = step(front, target);
    path.push_back(next.stage);
    front = next.next;
  }
  return path;
}

std::vector<LocalPort> Paths::links_to_group(DeviceId source, const std::vector<DeviceId>& members) const {
  GroupLinks usable = links_to_all(*routes_, source, topology_[source].ports.size(), members);
  if (usable.unreachable) throw Unreachable{source, *usable.unreachable};
  return std::move(usable.links);
}

GroupPath Paths::to_group(DeviceId source, int group, const std::vector<DeviceId>& members) {
  const std::vector<LocalPort> links = links_to_group(source, members);
  const Step up = first_step(source, links, members);
  const auto [tree, fresh] = trees_.try_emplace({up.next, group});
  if (fresh) tree->second = grow_tree(up.next, group, members);
  return {up.stage, tree->second.copies, tree->second.answers, reversed(up.stage), tree->second.adders};
}

Paths::Step Paths::first_step(DeviceId source, const std::vector<LocalPort>& links,
                              std::span<const DeviceId> targets) {
  if (!rate_) return spread({{source, 1}}, {&links}, targets[0]);
  Stage stage{.hops = 1};
  double total = 0;
  for (const LocalPort local : links) {
    const PortId port = topology_[source].ports[local];
    double rate = rate_(port);
    for (const DeviceId target : targets) rate = std::min(rate, slowest_rate(port, target));
    stage.portions.push_back({static_cast<Resource>(port), rate});
    total += rate;
  }
  Front next;
  for (Portion& portion : stage.portions) {
    portion.share /= total;
    const DeviceId across = topology_.across(static_cast<PortId>(portion.resource));
    if (goes_on_from(across, targets[0])) next[across] += portion.share;
  }
  return {keep(std::move(stage)), keep(std::move(next))};
}

/// Switches do not adapt, so their slowest way out sets the pace.
double Paths::slowest_rate(PortId port, DeviceId target) {
  const DeviceId device = topology_.across(port);
  if (!goes_on_from(device, target)) return rate_(port);
  const auto [onward, fresh] =
      slowest_rates_.try_emplace({device, target}, std::numeric_limits<double>::max());
  if (fresh) {
    for (const LocalPort local : routes_->from(device, target).ports)
      onward->second = std::min(onward->second, slowest_rate(topology_[device].ports[local], target));
  }
  return std::min(rate_(port), onward->second);
}

Paths::Step Paths::step(FrontId front, DeviceId target) {
  const auto [found, fresh] = steps_.try_emplace(std::uint64_t{front} * kMaxEndpoints + index(target));
  if (!fresh) return found->second;
  std::vector<const std::vector<LocalPort>*> ways_out;
  for (const auto& [device, share] : *fronts_[front])
    ways_out.push_back(&routes_->from(device, target).ports);
  return found->second = spread(*fronts_[front], ways_out, target);
}

/// Over many blocks, both spraying rules give every way out the same share.
Paths::Step Paths::spread(const Front& front, const std::vector<const std::vector<LocalPort>*>& ways_out,
                          DeviceId target) {
  Stage stage{.hops = 1};
  Front next;
  auto ways = ways_out.begin();
  for (const auto& [device, share] : front) {
    const std::vector<LocalPort>& locals = **ways++;
    for (const LocalPort local : locals) {
      const PortId port = topology_[device].ports[local];
      stage.portions.push_back({static_cast<Resource>(port), share / static_cast<double>(locals.size())});
      const DeviceId across = topology_.across(port);
      if (goes_on_from(across, target)) next[across] += stage.portions.back().share;
    }
  }
  return {keep(std::move(stage)), keep(std::move(next))};
}

Paths::Tree Paths::grow_tree(FrontId front, int group, const std::vector<DeviceId>& members) {
  Inputs inputs;
  for (const auto& [device, share] : *fronts_[front]) inputs[{device, std::nullopt}] = share;

  // By the port that receives, which keeps each member's together.
  std::vector<double> copies(topology_.ports.size());
  std::map<DeviceId, double> additions;
  int hops = 0;
  for (; !inputs.empty(); ++hops) {
    Outputs taken;
    for (auto first = inputs.begin(); first != inputs.end();) {
      const DeviceId device = first->first.first;
      const auto end =
          std::find_if(first, inputs.end(), [&](const auto& input) { return input.first.first != device; });
      take_branches({std::exchange(first, end), end}, branches(device, group, members), taken,
                    additions[device]);
    }
    inputs = send_copies(taken, copies);
  }

  Stage answers{.hops = hops};
  for (Resource port = 0; port < copies.size(); ++port) {
    if (copies[port] > 0) answers.portions.push_back({port, copies[port]});
  }
  Stage adders{.hops = 0};
  for (const auto& [device, share] : additions) {
    if (share > 0)
      adders.portions.push_back({static_cast<Resource>(topology_.ports.size() + index(device)), share});
  }
  const StageId answers_id = keep(std::move(answers));
  return {reversed(answers_id), answers_id, keep(std::move(adders))};
}

/// For the inputs of one switch.
void Paths::take_branches(std::ranges::subrange<Inputs::iterator> inputs, const std::vector<Branch>& branches,
                          Outputs& taken, double& additions) {
  std::vector<double> shares(branches.size());
  for (const auto& [input, share] : inputs) {
    const std::optional<LocalPort> trunk = input.second;
    additions -= share;
    for (std::size_t n = 0; n < branches.size(); ++n) {
      if (trunk && branches[n].lies_beyond(*trunk)) continue;
      shares[n] += share;
      additions += share;
    }
  }
  for (std::size_t n = 0; n < branches.size(); ++n) {
    if (shares[n] > 0) taken[{inputs.begin()->first.first, &branches[n]}] = shares[n];
  }
}

/// Adds the copies to their ports' shares, and returns those that reach another switch.
Paths::Inputs Paths::send_copies(const Outputs& taken, std::span<double> copies) const {
  Inputs inputs;
  for (const auto& [way, share] : taken) {
    const auto [device, branch] = way;
    for (const LocalPort local : branch->ports) {
      const PortId receiver = topology_[topology_[device].ports[local]].peer;
      const Port& port = topology_[receiver];
      const double part = share / static_cast<double>(branch->ports.size());
      copies[index(receiver)] += part;
      if (port.kind == LinkKind::Trunk) inputs[{port.device, port.local}] += part;
    }
  }
  return inputs;
}

const std::vector<Branch>& Paths::branches(DeviceId device, int group, const std::vector<DeviceId>& members) {
  const auto [found, fresh] = forks_.try_emplace({device, group});
  if (fresh) found->second = fork_at(*routes_, device, members);
  return found->second.branches;
}

StageId Paths::reversed(StageId stage) {
  Stage back = *stages_[stage];
  for (Portion& portion : back.portions)
    portion.resource = static_cast<Resource>(topology_.ports[portion.resource].peer);
  return keep(std::move(back));
}

StageId Paths::keep(Stage stage) {
  const auto [kept, fresh] = stage_ids_.try_emplace(std::move(stage), stages_.size());
  if (fresh) stages_.push_back(&kept->first);
  return kept->second;
}

Paths::FrontId Paths::keep(Front front) {
  const auto [kept, fresh] = front_ids_.try_emplace(std::move(front), fronts_.size());
  if (fresh) fronts_.push_back(&kept->first);
  return kept->second;
}

}  // namespace nvlsim
