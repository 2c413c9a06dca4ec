#include "nvlsim/hardware/gpu/requester.h"

#include <cstring>

#include "nvlsim/base/core/random.h"

namespace nvlsim {

void invent_data(Packet& packet, Time now) {
  if (packet.data_flits == 0) return;
  packet.payload = new Payload(packet.data_flits);
  fill_with_noise(std::span(packet.payload->bytes.data(), packet.data_flits * kFlitBytes),
                  mix(packet.address + now) + index(packet.source));
}

/// The requests of one kind to one target.
class Requester::Stream final : public Sender {
 public:
  Stream(Requester& requester, int answers)
      : config_(requester.config_),
        outbox_(requester.outbox_),
        log_(requester.log_),
        blank_(requester.blank_),
        answers_(static_cast<std::uint16_t>(answers)) {
    if (answers > 1) answered_by_.resize(config_.endpoints);
  }

  void submit(const Access& access, Time now) {
    held_.prefetch_back<4>();
    if (held_.empty()) moved_at_ = now;
    accesses_.push({access});
    issuing_ = access.listener;
    pump(now);
  }

  void resume(Time now) override {
    waiting_ = false;
    pump(now);
  }

  void on_writes_served(DeviceId by, std::uint32_t writes, Time now) {
    if (answers_ == 1) {
      if (const std::uint32_t fresh = (writes - retired_) & WriteCount::kMask; fresh <= held_.size())
        retire(fresh, now);
      return;
    }
    std::uint32_t& answered = answered_by_[index(by)];
    const std::uint32_t fresh = (writes - answered) & WriteCount::kMask;
    if (fresh > retired_ + held_.size() - answered) return;
    for (std::uint32_t n = 0; n < fresh; ++n) --held_[answered++ - retired_].answers_left;
    retire(answered_without_gap(), now);
  }

  void prefetch_oldest_access() const { accesses_.prefetch_at(0); }

  void on_data(const Packet& response, Time now) {
    const auto position = static_cast<std::uint16_t>(response.tag - retired_);
    if (position >= held_.size() || held_[position].answers_left == 0) return;
    Held& held = held_[position];
    log_.on_delivery(response, now);
    if (held.data != nullptr && response.payload) {
      std::memcpy(held.data, &response.payload->bytes[held.data_offset], held.data_bytes);
    }
    held.answers_left = 0;
    retire(answered_without_gap(), now);
  }

  void reissue(Time now) {
    sent_ = 0;
    pump(now);
  }

  OldestRequest oldest_request() const {
    if (held_.empty()) return {};
    const Packet& oldest = held_.front().packet;
    return {moved_at_, is_collective(oldest.opcode) ? std::nullopt : std::optional(oldest.target)};
  }

 private:
  struct Pending {
    Access access;
    std::int64_t cut_bytes = 0;
    std::uint32_t end = 0;  // the count of packets up to its last
  };

  struct Held {
    Packet packet;
    std::uint8_t* data;
    std::uint16_t data_bytes;
    std::uint8_t data_offset;
    bool issued;
    std::uint16_t answers_left;
  };

  [[gnu::flatten, gnu::noinline]] void pump(Time now) {
    while (!waiting_ && (sent_ < held_.size() || cut_next(now))) {
      Held& held = held_[sent_];
      if (held.answers_left > 0) {
        const std::optional<LocalPort> link = outbox_.claim(held.packet, *this, now);
        waiting_ = !link;
        if (waiting_) return;
        if (std::exchange(held.issued, true)) {
          held.packet.tracer.reissued = true;
        } else {
          log_.on_issue(held.packet, now);
        }
        outbox_.send(held.packet, *link, now);
      }
      ++sent_;
    }
    if (issuing_ != nullptr && !waiting_ && cut_accesses_ == accesses_.size())
      std::exchange(issuing_, nullptr)->on_access_issued(now);
  }

  bool cut_next(Time now) {
    const auto window = static_cast<std::uint32_t>(config_.parameters.max_outstanding);
    if (cut_accesses_ == accesses_.size() || held_.size() == window) return false;
    Pending& pending = accesses_[cut_accesses_];
    const Access& access = pending.access;
    const std::int64_t done = pending.cut_bytes;
    const std::uint64_t address = access.address + done;
    const int most =
        access.byte_enables != nullptr ? std::min(access.packet_bytes, kMaxMaskedBytes) : access.packet_bytes;

    const auto tag = static_cast<std::uint16_t>(retired_ + held_.size());
    Held& held = held_.append();
    held_.prefetch_back<1, 3>();
    Packet& packet = held.packet;
    packet.assign(blank_);
    packet.target = access.target;
    packet.tag = tag;
    packet.opcode = access.opcode;
    const int bytes = cut_packet(packet, address, access.bytes - done, most, access.always_masked);
    held.data = access.data == nullptr ? nullptr : access.data + done;
    held.data_bytes = static_cast<std::uint16_t>(bytes);
    held.data_offset = static_cast<std::uint8_t>(address % kFlitBytes);
    held.issued = false;
    held.answers_left = answers_;
    if (access.data != nullptr) {
      load(packet, held.data, access.byte_enables == nullptr ? nullptr : access.byte_enables + done);
    } else if (config_.invents_data) {
      invent_data(packet, now);
    }

    pending.cut_bytes += bytes;
    const bool last = pending.cut_bytes == access.bytes;
    packet.wants_response = (last && !access.more_follows) || held_.size() == window;
    pending.end = retired_ + held_.size();
    cut_accesses_ += last ? 1 : 0;
    return true;
  }

  [[gnu::noinline]] static void load(Packet& packet, const std::uint8_t* data,
                                     const std::uint8_t* byte_enables) {
    if (packet.data_flits == 0) return;
    packet.payload = new Payload(packet.data_flits);
    std::memcpy(&packet.payload->bytes[packet.data_offset()], data, packet.bytes);
    for (int byte = 0; byte_enables != nullptr && byte < packet.bytes; ++byte) {
      if (byte_enables[byte] == 0) packet.payload->holes |= Flit{1} << (packet.data_offset() + byte);
    }
    packet.has_byte_enables |= packet.payload->holes != 0;
  }

  std::uint32_t answered_without_gap() const {
    std::uint32_t count = 0;
    while (count < held_.size() && held_[count].answers_left == 0) ++count;
    return count;
  }

  void retire(std::uint32_t count, Time now) {
    held_.pop(count);
    retired_ += count;
    sent_ -= std::min(sent_, count);
    if (count > 0) moved_at_ = now;
    while (cut_accesses_ > 0 && static_cast<std::int32_t>(retired_ - accesses_.front().end) >= 0) {
      const Access done = accesses_.front().access;
      accesses_.pop();
      --cut_accesses_;
      if (done.listener != nullptr) done.listener->on_access_done(done.cookie, now);
    }
    pump(now);
  }

  const EndpointConfig& config_;
  Outbox& outbox_;
  DeliveryLog& log_;
  const Packet& blank_;
  std::uint16_t answers_;  // that each request needs
  bool waiting_ = false;
  AccessListener* issuing_ = nullptr;
  Ring<Pending> accesses_;
  std::uint32_t cut_accesses_ = 0;
  Ring<Held> held_;
  std::uint32_t sent_ = 0;
  std::uint32_t retired_ = 0;
  Time moved_at_ = 0;                       // when the oldest request became that
  std::vector<std::uint32_t> answered_by_;  // each member of a group
};

Requester::Requester(const EndpointConfig& config, Outbox& outbox, DeliveryLog& log)
    : config_(config), outbox_(outbox), log_(log), blank_{.source = config.id} {}
Requester::~Requester() = default;

void Requester::submit(const Access& access, Time now) {
  Kind kind = Kind::Fetches;
  if (access.opcode == Opcode::Write) kind = Kind::Writes;
  if (access.opcode == Opcode::MulticastWrite) kind = Kind::Multicasts;
  if (access.opcode == Opcode::ReducingRead) kind = Kind::Reductions;
  const std::size_t target = index(access.target);
  auto& streams = streams_[index(kind)];
  if (streams.size() <= target) streams.resize(target + 1);
  if (!streams[target]) {
    const std::size_t answers = kind == Kind::Multicasts ? config_.groups[target].size() : 1;
    streams[target] = std::make_unique<Stream>(*this, static_cast<int>(answers));
  }
  streams[target]->submit(access, now);
}

void Requester::on_response(const Packet& response, Time now) {
  if (response.opcode != Opcode::Response) {
    Stream* stream =
        find(response.opcode == Opcode::Sum ? Kind::Reductions : Kind::Fetches, index(response.source));
    if (stream != nullptr) stream->on_data(response, now);
    return;
  }
  const auto [writes, group] = WriteCount::read(response);
  Stream* stream = group < 0 ? find(Kind::Writes, index(response.source)) : find(Kind::Multicasts, group);
  if (stream != nullptr) stream->on_writes_served(response.source, writes, now);
}

void Requester::prefetch_response(const Packet& response, PrefetchStage stage) const {
  const bool from_group = WriteCount::read(response).group >= 0;
  const Stream* stream = from_group ? nullptr : find(Kind::Writes, index(response.source));
  if (stream == nullptr) return;
  stage == PrefetchStage::Records ? prefetch<sizeof *stream>(stream) : stream->prefetch_oldest_access();
}

void Requester::reissue(Time now) {
  for (const auto& streams : streams_) {
    for (const auto& stream : streams) {
      if (stream) stream->reissue(now);
    }
  }
}

Requester::OldestRequest Requester::oldest_request() const {
  OldestRequest longest;
  for (const auto& streams : streams_) {
    for (const auto& stream : streams) {
      if (stream && stream->oldest_request().since < longest.since) longest = stream->oldest_request();
    }
  }
  return longest;
}

Requester::Stream* Requester::find(Kind kind, std::size_t target) const {
  const auto& streams = streams_[index(kind)];
  return target < streams.size() ? streams[target].get() : nullptr;
}

}  // namespace nvlsim
