// The model's link layer as the far end of somebody else's design, one flit slot at a time.
#pragma once

#include "nvlsim/base/coding/crc.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/hardware/dpi/link_rules.h"
#include "nvlsim/hardware/link/receiver.h"
#include "nvlsim/hardware/link/transmitter.h"

namespace nvlsim {

struct LineSlot {
  enum class Kind : std::uint8_t { Idle, Sync, Header, Body };

  Kind kind = Kind::Idle;
  Flit flit = 0;
  int length_flits = 0;  // of the frame
};

class LinkPartner {
 public:
  /// Throws InputError for a link that has no such flits.
  LinkPartner(const LinkParameters& link, std::uint64_t seed);

  /// False if its queue is full.
  bool send(const Packet& packet);
  std::optional<Packet> take();

  LineSlot transmit();
  void receive(const LineSlot& slot);

  /// For each flit.
  void set_errors(double to_design, double from_design);
  void set_up(bool up);
  const LinkRules& rules() const { return rules_; }

 private:
  /// False if there is none, or only a sync.
  bool begin_frame(LineSlot& slot);
  void begin_reception(Flit header, bool crc_fails);
  void receive_frame();

  LinkParameters link_;
  LinkConfig config_;
  Random random_;
  PortBuffers buffers_;
  FrameList wire_;
  PortCounts counts_{};
  Feedback feedback_;
  Transmitter transmitter_;
  Transmitter::Streaks streaks_{};
  Receiver receiver_;
  LinkRules rules_;
  Time now_ = 0;
  bool is_up_ = false;
  double errors_to_design_ = 0;
  double errors_from_design_ = 0;

  struct Stream {
    CrcStream crc;
    FrameFlits flits{};
    int length = 0;
    int next = 0;
    bool is_body_damaged = false;  // of the last frame
  };
  Stream out_;
  Stream in_;
  bool is_in_sync_ = false;
  bool is_header_lost_ = false;
};

}  // namespace nvlsim
