// An outside initiator on gpu0 of an HGX H100 board uses an outside memory on gpu1.
#include <nvlsim/platform.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <iostream>

struct Dram : sc_core::sc_module {
  explicit Dram(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_b_transport(this, &Dram::serve);
  }

  void serve(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    std::uint8_t* data = payload.get_data_ptr();
    const std::uint8_t* enables = payload.get_byte_enable_ptr();
    for (unsigned n = 0; n < payload.get_data_length(); ++n) {
      if (enables != nullptr && enables[n % payload.get_byte_enable_length()] == TLM_BYTE_DISABLED) continue;
      std::uint8_t& cell = cells.at(payload.get_address() + n);
      payload.is_write() ? cell = data[n] : data[n] = cell;
    }
    delay += sc_core::sc_time(100, sc_core::SC_NS);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm_utils::simple_target_socket<Dram> socket{"socket"};
  std::vector<std::uint8_t> cells = std::vector<std::uint8_t>(4096);
};

struct Core : sc_core::sc_module {
  SC_HAS_PROCESS(Core);
  Core(const sc_core::sc_module_name& name, std::uint64_t counter_address)
      : sc_module(name), address(counter_address) {
    SC_THREAD(run);
  }

  void run() {
    nvlsim::AtomicAddExtension add;
    add.addend = 2;
    nvlsim::FlushExtension flush;
    access("write", tlm::TLM_WRITE_COMMAND);
    access("flush", tlm::TLM_IGNORE_COMMAND, &flush);
    access("fetch and add", tlm::TLM_READ_COMMAND, &add);
    access("read", tlm::TLM_READ_COMMAND);
  }

  template <class Extension = nvlsim::FlushExtension>
  void access(const char* what, tlm::tlm_command command, Extension* extension = nullptr) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(&value));
    payload.set_data_length(sizeof value);
    payload.set_streaming_width(sizeof value);
    payload.set_extension(extension);
    sc_core::sc_time delay;
    socket->b_transport(payload, delay);
    payload.clear_extension(extension);  // or the payload would delete it
    std::cout << what << ": " << payload.get_response_string() << ", value " << value << ", at "
              << sc_core::sc_time_stamp() + delay << '\n';
  }

  tlm_utils::simple_initiator_socket<Core> socket{"socket"};
  std::uint64_t address;
  std::uint64_t value = 40;
};

int sc_main(int /*argc*/, char* /*argv*/[]) {  // NOLINT(modernize-avoid-c-arrays)
  nvlsim::Platform nvlink("nvlink", {.system = "hgx-h100", .memory_bytes = 4096});
  Core core("core", nvlink.region("gpu1").base + 64);
  Dram dram("dram");
  core.socket.bind(nvlink.target_socket("gpu0"));
  nvlink.memory_socket("gpu1").bind(dram.socket);

  sc_core::sc_start();

  const nvlsim::RunResult result = nvlsim::result_of(nvlink);
  std::cout << result.summary();
  return result.succeeded() && core.value == 42 && dram.cells[64] == 42 ? 0 : 1;
}
