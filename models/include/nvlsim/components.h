// Links, switches and fabrics for your own sc_main. docs/components.md has whole examples.
//
//   using namespace nvlsim::components;
//   const Setup setup{.system = "pair", .settings = {"link.ber=1e-6"}};
//   Terminal a("a", setup, 0), b("b", setup, 1);
//   Lanes there("there", setup, a.port().output(), b.port().input());
//   Lanes back("back", setup, b.port().output(), a.port().input());
//
// The kernel's time resolution must be its default, 1 ps. Problems are reported under "/nvlsim/": bad input
// and misuse as errors, a dead link or a failed job as warnings, and settings without effect as information.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <systemc>
#include <vector>

#include "nvlsim/nvlsim.h"
#include "nvlsim/wire.h"

namespace nvlsim::components {

/// The system that a component is taken out of.
struct Setup {
  std::string system = "hgx-h100";      // a preset or a file, as for --system
  std::vector<std::string> settings{};  // "KEY=VALUE", as for --set
  std::uint64_t seed = 1;
};

/// They change at the very time at which the port does, although ports run ahead of the kernel.
struct LinkSignals {
  sc_core::sc_signal<unsigned> state{"state"};                // of training; docs/components.md numbers them
  sc_core::sc_signal<unsigned> active_lanes{"active_lanes"};  // 0 while the link carries no traffic
  // Of the transmitter, over all virtual channels:
  sc_core::sc_signal<unsigned> replay_flits{"replay_flits"};
  sc_core::sc_signal<unsigned> header_credits_in_use{"header_credits_in_use"};
  sc_core::sc_signal<unsigned> data_credits_in_use{"data_credits_in_use"};
};
void sc_trace(sc_core::sc_trace_file* file, const LinkSignals& signals, const std::string& name);

/// One end of an NVLink.
class Port {
 public:
  virtual ~Port() = default;

  virtual WireOutput& output() = 0;
  virtual WireInput& input() = 0;
  /// Ask before sc_start(). The port then runs more slowly, with the same result.
  virtual const LinkSignals& signals() = 0;
  /// One of the exact counts that a result has under "truth", such as "replays_tx". A list is added up.
  virtual std::uint64_t count(const std::string& name) = 0;
};

/// One direction of a link. It adds the latency, and binds itself at both ends.
class Lanes final : public sc_core::sc_module {
 public:
  Lanes(const sc_core::sc_module_name& name, const Setup& setup, WireOutput& from, WireInput& to);
  ~Lanes() override;

 private:
  struct Model;
  std::unique_ptr<Model> model_;
};

/// The first NVLink port of one of the system's GPUs, for your own threads to send and receive through.
class Terminal final : public sc_core::sc_module {
 public:
  /// One packet, which is a posted write.
  struct Message {
    int peer;         // the GPU that it goes to, or came from
    int bytes = 256;  // 1 to 128, or a multiple of 16 up to 256
    std::uint16_t tag = 0;
  };

  Terminal(const sc_core::sc_module_name& name, const Setup& setup, int gpu);
  ~Terminal() override;

  Port& port();
  // These wait, so call them from an SC_THREAD.
  void wait_until_up();
  /// Waits for room in the output buffer.
  void send(const Message& message);
  /// A packet keeps its credits until it is taken here.
  Message receive();

 private:
  struct Model;
  std::unique_ptr<Model> model_;
};

/// One of the system's NVSwitches, with the routes that it has there. Ports may stay unbound.
class Switch final : public sc_core::sc_module {
 public:
  Switch(const sc_core::sc_module_name& name, const Setup& setup, int number = 0);
  ~Switch() override;

  int ports() const;
  /// Counted over the wired ports. On the preset `crossbar`, port n leads to GPU n.
  Port& port(int position);

 private:
  struct Model;
  std::unique_ptr<Model> model_;
};

/// A whole system that runs a job as packets or bits. sc_start() returns when the job has ended.
class Fabric final : public sc_core::sc_module {
 public:
  /// As run_collective() and run_trace().
  Fabric(const sc_core::sc_module_name& name, const RunSetup& setup, const std::string& collective,
         std::int64_t bytes);
  Fabric(const sc_core::sc_module_name& name, const RunSetup& setup, const std::string& trace_path);
  ~Fabric() override;

  /// Such as "gpu0.link3". Its sockets are bound already.
  Port& port(const std::string& name);
  /// Puts your module between that port and the lanes that leave it.
  void splice(const std::string& port, WireInput& input, WireOutput& output);
  /// It keeps to the kernel's thread unless you call this, which says that your spliced modules are safe on
  /// any other: each shares nothing that changes, and neither notifies an event nor reports.
  void use_threads(int most);
  /// Once the job has ended.
  RunResult result();

 private:
  struct Model;
  std::unique_ptr<Model> model_;
};

}  // namespace nvlsim::components
