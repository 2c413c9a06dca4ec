#include "nvlsim/engine/probes/packet_log.h"

#include <fmt/core.h>
#include "nvlsim/base/core/files.h"

namespace nvlsim {
namespace {

std::string contents_of(const Frame& frame) {
  const LinkHeader& link = frame.link;
  switch (link.kind) {
    case FrameKind::Packet: return describe(frame.packet);
    case FrameKind::Idle: return "idle";
    case FrameKind::Marker:
      return fmt::format("{} marker, next {}", link.is_replay ? "replay" : "plain", link.next_sequence);
    default: return "retry request";
  }
}

std::string describe(const Frame& frame) {
  const LinkHeader& link = frame.link;
  if (frame.is_message()) {
    return fmt::format("training {} lanes {:#04x} rate 1/{}", name_of(trigger_of(frame.message.kind)),
                       frame.message.format.lanes, 1 << frame.message.format.rate_step);
  }
  std::string text = fmt::format("{} | ack {}", contents_of(frame), link.ack % (1 << kSequenceBits));
  for (int place = 0; place < link.credit_reports(); ++place) {
    text += fmt::format(" vc{} {} {}", link.pools[place] / 2, link.pools[place] % 2 == 0 ? "hdr" : "data",
                        link.freed[place] % (1 << kCreditBits));
  }
  return link.stomp ? text + " | STOMPS the packet before" : text;
}

class PacketLog final : public Probe {
 public:
  explicit PacketLog(std::FILE* output) : output_(output) {}

  void watch(const std::string& name, ManagedEnd& end) override {
    ports_.emplace(&end, Watched{name, ports_.size()});
    end.watch_states(*this);
    end.watch_frames(*this);
  }
  void close() override {
    write_before(kNever);
    output_.flush();
  }

 private:
  struct Watched {
    std::string name;
    std::size_t number;
  };

  void on_change(const ManagedEnd& end, const StateChange& change) override {
    const StateSet family = end.parameters().training.states;
    note(change.time, end, "--",
         fmt::format("{} -> {} ({})", name_of(change.from, family), name_of(change.to, family),
                     name_of(change.trigger)));
  }
  void on_sent(const ManagedEnd& end, const Frame& frame) override {
    note(frame.time, end, "tx", describe(frame));
  }
  void on_received(const ManagedEnd& end, const Frame& frame, Verdict verdict) override {
    note(frame.time, end, "rx",
         verdict == Verdict::Good     ? describe(frame)
         : verdict == Verdict::BadCrc ? "BAD CRC"
                                      : "REJECTED CODEWORD");
  }

  void note(Time time, const ManagedEnd& end, std::string_view direction, const std::string& text) {
    if (time < from || time >= until) return;
    const Watched& port = ports_.at(&end);
    lines_.add(time, fmt::format("{:<15} {} {}", port.name, direction, text), port.number);
    write_before(kernel_time());
  }

  void write_before(Time limit) {
    lines_.release_before(limit, [&](Time time, const std::string& line) {
      output_.write(fmt::format("{:>9}.{:06} us  {}\n", time / kMicrosecond, time % kMicrosecond, line));
    });
  }

  Output output_;
  std::map<const ManagedEnd*, Watched> ports_;
  InTimeOrder<std::string> lines_;
};

}  // namespace

std::unique_ptr<Probe> make_packet_log(std::FILE* output) { return std::make_unique<PacketLog>(output); }

}  // namespace nvlsim
