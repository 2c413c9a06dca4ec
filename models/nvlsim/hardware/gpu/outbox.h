// Sprays an endpoint's packets over its links, and makes senders queue for a link whose buffer is full.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "nvlsim/base/core/ring.h"
#include "nvlsim/base/topology/routes.h"
#include "nvlsim/hardware/gpu/access.h"
#include "nvlsim/hardware/kernel/device_port.h"
#include "nvlsim/hardware/kernel/wayfinder.h"
#include "nvlsim/plugin.h"

namespace nvlsim {

class Sender {
 public:
  virtual ~Sender() = default;
  /// There may be room now.
  virtual void resume(Time now) = 0;
};

class Outbox {
 public:
  Outbox(const EndpointConfig& config, std::span<DevicePort* const> ports, ErrorListener& errors);

  void use_routes(const Routes& routes, Time now);

  const std::vector<LocalPort>& links_to(DeviceId target) const { return routes_->from(id_, target).ports; }
  bool reaches(DeviceId target) const { return !links_to(target).empty(); }

  /// The link that `request` may take now. If there is none, `sender` is resumed later, once.
  std::optional<LocalPort> claim(const Packet& request, Sender& sender, Time now);
  /// The same for a packet whose link is settled.
  bool claim_link(LocalPort port, const Packet& packet, Sender& sender, Time now);
  void send(const Packet& packet, LocalPort link, Time now) {
    links_[link].buffers->enqueue(packet, now + latency_).tracer.leave_by(link);
  }
  /// A response never waits here, since the requests that cause it are bounded already.
  void send_response(const Packet& response, Time now);

  /// When to call resume_senders().
  Time next_due() const;
  [[gnu::noinline]] void resume_senders(Time now);

 private:
  struct Waiter {
    Sender* sender;
    int flits;
    bool in_transit;
  };
  /// One virtual channel of a link. A GPU's own requests take the first, so only a GPU that forwards has
  /// more.
  struct Link {
    PortBuffers* buffers;
    Ring<Waiter> waiting;
    Time last_unblocked = 0;
    int waiting_in_transit = 0;
    TransitPriority priority;
  };

  class Candidates;

  const std::vector<LocalPort>& links_for(const Packet& packet, Time now);
  [[gnu::noinline]] const std::vector<LocalPort>& links_to_group(DeviceId group, Time now);
  void share_out(Link& link, Vc vc, Time now);
  LocalPort choose(const Packet& packet, const std::vector<LocalPort>& candidates, std::uint32_t number,
                   Time now);

  DeviceId id_;
  std::unique_ptr<Spray> spray_;
  Time latency_;
  const Routes* routes_ = nullptr;
  std::size_t link_count_;
  std::vector<Link> links_;  // by virtual channel, then by port
  unsigned contested_vcs_ = 0;
  std::array<std::uint64_t, kMaxVcs> contested_links_{};
  const Link* link_being_shared_out_ = nullptr;
  std::uint32_t requests_sent_ = 0;
  std::uint32_t responses_sent_ = 0;
  const MulticastGroups& groups_;
  std::map<DeviceId, std::vector<LocalPort>> group_links_;
  ErrorListener& errors_;
};

}  // namespace nvlsim
