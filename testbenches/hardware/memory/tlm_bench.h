// An outside initiator and an outside memory for tests, each behind a base-protocol checker.
#pragma once

#define SC_INCLUDE_DYNAMIC_PROCESSES  // for sc_spawn; before any SystemC header

#include <cstring>
#include <deque>
#include <functional>

#include "hardware/memory/base_protocol_checker.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/engine/api/platform.h"

namespace nvlsim::test {

using Bytes = std::vector<std::uint8_t>;
using Calls = Platform::Calls;

inline sc_core::sc_time ns(double count) { return {count, sc_core::SC_NS}; }
inline double now_ns() { return sc_core::sc_time_stamp() / ns(1); }

inline Bytes bytes_of(std::uint64_t value, std::size_t length = 8) {
  Bytes bytes(length);
  std::memcpy(bytes.data(), &value, length);
  return bytes;
}

inline std::uint64_t value_of(const Bytes& bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

/// A payload that owns its data.
struct Transaction final : tlm::tlm_generic_payload, tlm::tlm_mm_interface {
  Transaction(tlm::tlm_command command, std::uint64_t address, Bytes initial_data, Bytes pattern = {})
      : data(std::move(initial_data)), enables(std::move(pattern)) {
    set_mm(this);
    acquire();
    set_command(command);
    set_address(address);
    set_data_ptr(data.data());
    set_data_length(data.size());
    set_streaming_width(data.size());
    set_byte_enable_ptr(enables.empty() ? nullptr : enables.data());
    set_byte_enable_length(enables.size());
  }

  void free(tlm::tlm_generic_payload* /*self*/) override {
    throw std::logic_error("released once too often");
  }

  void make_atomic(std::uint64_t addend) {
    auto* extension = new AtomicAddExtension;
    extension->addend = addend;
    set_extension(extension);
  }

  Bytes data;
  Bytes enables;
  bool ended = false;
  sc_core::sc_event on_end;
};

/// Any number of threads may share one. Without blocking, it ends responses in every way that the protocol
/// has.
class Initiator final : public sc_core::sc_module, private tlm::tlm_bw_transport_if<> {
 public:
  Initiator(const sc_core::sc_module_name& name, Calls calls) : sc_module(name), calls_(calls) {
    socket.bind(*this);
    socket.bind(checker.from_initiator);
  }

  /// Sends a request without blocking, and without waiting for its response.
  void begin(Transaction& transaction) {
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    sc_core::sc_time delay;
    transaction.ended = socket->nb_transport_fw(transaction, phase, delay) == tlm::TLM_COMPLETED;
  }

  static tlm::tlm_response_status await(Transaction& transaction) {
    if (!transaction.ended) sc_core::wait(transaction.on_end);
    return transaction.get_response_status();
  }

  tlm::tlm_response_status run(Transaction& transaction) {
    if (calls_ == Calls::NonBlocking) {
      begin(transaction);
      return await(transaction);
    }
    sc_core::sc_time delay;
    socket->b_transport(transaction, delay);
    sc_core::wait(delay);
    return transaction.get_response_status();
  }

  // These throw unless the access succeeds.
  void write(std::uint64_t address, Bytes data) {
    succeed({tlm::TLM_WRITE_COMMAND, address, std::move(data)});
  }
  Bytes read(std::uint64_t address, std::size_t length) {
    return succeed({tlm::TLM_READ_COMMAND, address, Bytes(length)});
  }
  void store(std::uint64_t address, std::uint64_t value) { write(address, bytes_of(value)); }
  std::uint64_t load(std::uint64_t address) { return value_of(read(address, 8)); }
  std::uint64_t fetch_and_add(std::uint64_t address, std::uint64_t addend, std::size_t length = 8) {
    Transaction transaction(tlm::TLM_READ_COMMAND, address, Bytes(length));
    transaction.make_atomic(addend);
    return value_of(succeed(std::move(transaction)));
  }
  void flush() {
    Transaction transaction(tlm::TLM_IGNORE_COMMAND, 0, {});
    transaction.set_extension(new FlushExtension);
    succeed(std::move(transaction));
  }

  /// The bytes that a debug access moved.
  Bytes debug(tlm::tlm_command command, std::uint64_t address, Bytes data) {
    Transaction transaction(command, address, std::move(data));
    transaction.data.resize(socket->transport_dbg(transaction));
    return transaction.data;
  }

  tlm::tlm_initiator_socket<> socket{"socket"};
  BaseProtocolChecker checker{"checker"};

 private:
  Bytes succeed(Transaction&& transaction) {
    if (run(transaction) != tlm::TLM_OK_RESPONSE) throw std::runtime_error(transaction.get_response_string());
    return transaction.data;
  }

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override {
    if (phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;
    auto& transaction = static_cast<Transaction&>(payload);
    const auto end = [&transaction] {
      transaction.ended = true;
      transaction.on_end.notify(sc_core::SC_ZERO_TIME);
    };
    const std::uint32_t way = random_.below(8);
    if (way == 0) {
      sc_core::sc_spawn([this, &transaction, end] {
        sc_core::wait(ns(3));
        tlm::tlm_phase last = tlm::END_RESP;
        sc_core::sc_time later = ns(2);
        socket->nb_transport_fw(transaction, last, later);
        end();
      });
      return tlm::TLM_ACCEPTED;
    }
    end();
    if (way % 2 == 0) return tlm::TLM_COMPLETED;
    phase = tlm::END_RESP;
    delay += ns(1);
    return tlm::TLM_UPDATED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*first*/, sc_dt::uint64 /*last*/) override {}

  Calls calls_;
  Random random_{1, name()};
};

/// Without blocking, it answers in every way that the protocol has.
class OutsideMemory final : public sc_core::sc_module, private tlm::tlm_fw_transport_if<> {
 public:
  static constexpr double kLatencyNs = 80;

  OutsideMemory(const sc_core::sc_module_name& name, std::size_t size) : sc_module(name), bytes(size) {
    socket_.bind(*this);
    checker.to_target.bind(socket_);
    sc_core::sc_spawn([this] { respond(); });
  }

  Bytes bytes;
  BaseProtocolChecker checker{"checker"};

 private:
  unsigned transport_dbg(tlm::tlm_generic_payload& payload) override {
    if (payload.get_address() + payload.get_data_length() > bytes.size()) return 0;
    for (unsigned n = 0; n < payload.get_data_length(); ++n) {
      const std::uint8_t* enables = payload.get_byte_enable_ptr();
      if (enables != nullptr && enables[n % payload.get_byte_enable_length()] == 0) continue;
      std::uint8_t& cell = bytes[payload.get_address() + n];
      payload.is_write() ? cell = payload.get_data_ptr()[n] : payload.get_data_ptr()[n] = cell;
    }
    return payload.get_data_length();
  }

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override {
    payload.set_response_status(transport_dbg(payload) > 0 ? tlm::TLM_OK_RESPONSE
                                                           : tlm::TLM_ADDRESS_ERROR_RESPONSE);
    delay += ns(kLatencyNs);
  }

  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override {
    if (phase == tlm::END_RESP) return tlm::TLM_COMPLETED;
    const std::uint32_t way = random_.below(5);
    if (way < 2 && pending_.empty()) {
      b_transport(payload, delay);
      phase = tlm::BEGIN_RESP;
      return way == 0 ? tlm::TLM_COMPLETED : tlm::TLM_UPDATED;
    }
    pending_.emplace_back(&payload, way == 3);
    arrived_.notify(sc_core::SC_ZERO_TIME);
    if (way >= 3) return tlm::TLM_ACCEPTED;
    phase = tlm::END_REQ;
    delay += ns(2);
    return tlm::TLM_UPDATED;
  }

  void respond() {
    for (;; pending_.pop_front()) {
      if (pending_.empty()) sc_core::wait(arrived_);
      const auto [payload, owes_end_of_request] = pending_.front();
      tlm::tlm_phase phase = tlm::END_REQ;
      sc_core::sc_time delay;
      if (owes_end_of_request) socket_->nb_transport_bw(*payload, phase, delay);
      b_transport(*payload, delay);
      sc_core::wait(std::exchange(delay, {}));
      phase = tlm::BEGIN_RESP;
      socket_->nb_transport_bw(*payload, phase, delay);
    }
  }

  bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& /*dmi*/) override {
    return false;
  }

  tlm::tlm_target_socket<> socket_{"socket"};
  Random random_{1, name()};
  std::deque<std::pair<tlm::tlm_generic_payload*, bool>> pending_;
  sc_core::sc_event arrived_;
};

}  // namespace nvlsim::test
