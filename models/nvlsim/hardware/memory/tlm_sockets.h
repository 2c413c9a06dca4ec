// An endpoint's two TLM-2.0 base-protocol sockets: one for an outside initiator, one for an outside memory.
// Their processes run at the kernel's time, outside the endpoint's core.
#pragma once

#include <tlm_utils/peq_with_get.h>

#include <map>
#include <memory>
#include <tlm>
#include <vector>

#include "nvlsim/hardware/memory/remote_memory.h"

namespace nvlsim {

constexpr unsigned kBusWidthBits = 32;

/// What lies behind every endpoint's target socket.
class AddressSpace {
 public:
  virtual ~AddressSpace() = default;
  /// How many bytes from `address` on belong to its owner; 0 outside the map.
  virtual std::uint64_t bytes_from(std::uint64_t address) const = 0;
  /// `request.done` is called once, with a time that is not in the kernel's past.
  virtual void submit(DeviceId initiator, MemoryRequest request, Time time) = 0;
  virtual std::size_t debug(bool writes, std::uint64_t address, std::span<std::uint8_t> data) = 0;
};

class TlmEntry final : public sc_core::sc_module, private tlm::tlm_fw_transport_if<> {
 public:
  TlmEntry(const sc_core::sc_module_name& name, DeviceId id, AddressSpace& space);

  tlm::tlm_target_socket<kBusWidthBits, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>
      socket{"socket"};

 private:
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override;
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  unsigned transport_dbg(tlm::tlm_generic_payload& payload) override;
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi) override;

  /// Sets the response status. False if that is all there is to do; otherwise `on_done` is called later.
  bool submit(tlm::tlm_generic_payload& payload, const sc_core::sc_time& delay, Continuation on_done);
  SC_HAS_PROCESS(TlmEntry);
  void send_responses();
  void end_response(const sc_core::sc_time& delay);

  DeviceId id_;
  AddressSpace& space_;
  std::multimap<Time, tlm::tlm_generic_payload*> responses_;
  tlm::tlm_generic_payload* open_response_ = nullptr;
  Time last_response_end_ = 0;
  sc_core::sc_event response_due_;
};

/// An outside target in the place of an endpoint's built-in memory.
class TlmStore final : public sc_core::sc_module, public Store, private tlm::tlm_bw_transport_if<> {
 public:
  /// Told of an access that the target refused, which is then never done.
  using Refusal = std::function<void(const tlm::tlm_generic_payload& payload)>;

  TlmStore(const sc_core::sc_module_name& name, EndpointCore& core, Refusal on_refusal);
  ~TlmStore() override;

  void access(const StoreAccess& access, Continuation done, Time now) override;
  std::size_t debug(const StoreAccess& access) override;

  tlm::tlm_initiator_socket<kBusWidthBits, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>
      socket{"socket"};
  bool blocks = true;  // whether to call b_transport or nb_transport_fw

 private:
  class Transaction;

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*first*/, sc_dt::uint64 /*last*/) override {}

  SC_HAS_PROCESS(TlmStore);
  void send_requests();
  void send_without_blocking(tlm::tlm_generic_payload& payload);
  void end_request(const tlm::tlm_generic_payload& payload, const sc_core::sc_time& delay);
  void finish(tlm::tlm_generic_payload& payload, const sc_core::sc_time& delay);

  EndpointCore& core_;
  Refusal on_refusal_;
  std::vector<std::unique_ptr<Transaction>> pool_;
  std::vector<Transaction*> unused_;
  tlm_utils::peq_with_get<tlm::tlm_generic_payload> requests_{"requests"};
  const tlm::tlm_generic_payload* open_request_ = nullptr;
  sc_core::sc_event request_ended_;
};

}  // namespace nvlsim
