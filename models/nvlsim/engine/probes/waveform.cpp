#include "nvlsim/engine/probes/waveform.h"
#include "nvlsim/base/protocol/framing.h"

#include <fmt/format.h>

#include <utility>

namespace nvlsim {
namespace {

enum Signal : int {
  State,
  StateName,
  Width,
  ReplayFlits,
  TxFlit,
  TxTag,
  RxFlit,
  RxTag,
  RxError,
  FirstCreditPool
};

int credit_pools_of(const ManagedEnd& end) { return 2 * std::max(kVcs, end.parameters().virtual_channels); }

struct SignalSpec {
  std::string name;
  int bits;
};

SignalSpec signal_spec(int signal) {
  static const std::array<SignalSpec, FirstCreditPool> named{{{"state", 4},
                                                              {"state_name", 128},
                                                              {"active_lanes", 4},
                                                              {"replay_flits", 32},
                                                              {"tx_flit", 3},
                                                              {"tx_tag", 16},
                                                              {"rx_flit", 3},
                                                              {"rx_tag", 16},
                                                              {"rx_error", 1}}};
  if (signal < FirstCreditPool) return named[signal];
  const int pool = signal - FirstCreditPool;
  return {fmt::format("vc{}_{}_credits_in_use", pool / 2, pool % 2 == 0 ? "header" : "data"), 32};
}

enum FlitCode : int { Idle, Header, AddressExtension, ByteEnable, Data, Control, Marker };

class Waveform final : public Probe {
 public:
  explicit Waveform(DraftFile& file) : file_(file) {
    file_.write(
        "$version nvlsim $end\n$timescale 1ps $end\n"
        "$comment flits: 0 idle, 1 header, 2 address extension, 3 byte enable, 4 data, 5 ACK or credits, "
        "6 marker; show state_name as ASCII $end\n");
  }

  void watch(const std::string& name, ManagedEnd& end) override {
    const int first = first_signal_[&end] = static_cast<int>(written_.size());
    const int signals = FirstCreditPool + credit_pools_of(end);
    written_.resize(first + signals, ~Uint128{0});
    const std::size_t dot = name.find('.');
    file_.write(fmt::format("$scope module {} $end\n$scope module {} $end\n", name.substr(0, dot),
                            name.substr(dot + 1)));
    for (int signal = 0; signal < signals; ++signal) {
      const SignalSpec spec = signal_spec(signal);
      file_.write(fmt::format("$var reg {} s{} {} $end\n", spec.bits, first + signal, spec.name));
      set(end, signal, 0, 0);
    }
    file_.write("$upscope $end\n$upscope $end\n");
    set_state(end, end.state(), 0);
    end.watch_states(*this);
    end.watch_frames(*this);
  }

  void close() override {
    write_before(kNever);
    write_instant();
    file_.close();
  }

 private:
  struct Change {
    int signal;
    Uint128 value;
  };

  void on_change(const ManagedEnd& end, const StateChange& change) override {
    set_state(end, change.to, change.time);
  }
  void on_sent(const ManagedEnd& end, const Frame& frame) override { show(end, frame, TxFlit); }
  void on_received(const ManagedEnd& end, const Frame& frame, Verdict verdict) override {
    set(end, RxError, frame.time, verdict == Verdict::Good ? 0 : 1);
    if (verdict == Verdict::Good) show(end, frame, RxFlit);
  }

  void set_state(const ManagedEnd& end, LinkState state, Time time) {
    Uint128 letters = 0;
    for (const char letter : name_of(state, end.parameters().training.states))
      letters = letters << 8 | static_cast<unsigned char>(letter);
    set(end, State, time, index(state));
    set(end, StateName, time, letters);
    set(end, Width, time, kCarriesTraffic.has(state) ? end.format().width() : 0);
  }

  void show(const ManagedEnd& end, const Frame& frame, Signal flit_signal) {
    if (frame.is_message()) return;
    // In another format than NVLink's, the parts of a frame are shown in NVLink's proportions.
    const auto slots = static_cast<double>(Framing(end.parameters()).end_of(frame) - frame.slot);
    const double flit_ps = slot_time_ps(end.parameters(), end.format()) * (slots / frame.flits());
    int flit = 0;
    const auto show_flits = [&](FlitCode code, int count) {
      if (count > 0) set(end, flit_signal, frame.time + static_cast<Time>(flit * flit_ps), code);
      flit += count;
    };
    if (frame.link.kind == FrameKind::Packet) {
      set(end, flit_signal + 1, frame.time, frame.packet.tag);
      show_flits(Header, 1);
      show_flits(AddressExtension, frame.packet.has_address_extension ? 1 : 0);
      show_flits(ByteEnable, frame.packet.has_byte_enables ? 1 : 0);
      show_flits(Data, frame.packet.data_flits);
    } else {
      show_flits(frame.link.kind == FrameKind::Marker ? Marker : Control, 1);
    }
    show_flits(Idle, 1);
    set(end, ReplayFlits, frame.time, end.replay_flits());
    for (int pool = 0; pool < credit_pools_of(end); ++pool)
      set(end, FirstCreditPool + pool, frame.time, end.credits_in_use(static_cast<CreditPool>(pool)));
    write_before(kernel_time());
  }

  void set(const ManagedEnd& end, int signal, Time time, Uint128 value) {
    if (time < until) changes_.add(time, {first_signal_[&end] + signal, value});
  }

  void write_before(Time limit) {
    if (!std::exchange(defined_, true)) file_.write("$enddefinitions $end\n");
    changes_.release_before(limit, [&](Time time, const Change& change) {
      // Flit times are rounded, so one frame's end and the next one's start can be a picosecond apart.
      if (time > std::max(instant_, from) + 1) {
        write_instant();
        instant_ = time;
      }
      instant_values_[change.signal] = change.value;
    });
  }

  void write_instant() {
    std::string text;
    for (const auto& [signal, value] : std::exchange(instant_values_, {})) {
      if (std::exchange(written_[signal], value) != value) text += fmt::format("b{:b} s{}\n", value, signal);
    }
    if (!text.empty()) file_.write(fmt::format("#{}\n{}", std::max(instant_, from), text));
  }

  DraftFile& file_;
  bool defined_ = false;
  std::map<const ManagedEnd*, int> first_signal_;
  InTimeOrder<Change> changes_;
  Time instant_ = 0;
  std::map<int, Uint128> instant_values_;
  std::vector<Uint128> written_;
};

}  // namespace

std::unique_ptr<Probe> make_waveform(DraftFile& file) { return std::make_unique<Waveform>(file); }

}  // namespace nvlsim
