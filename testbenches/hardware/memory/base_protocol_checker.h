// Sits between an initiator and a target, passes every call on, and notes each rule of the TLM-2.0 base
// protocol (IEEE 1666-2011, clauses 14 and 15) that either side breaks.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tlm>
#include <tuple>
#include <vector>

namespace nvlsim::test {

class BaseProtocolChecker final : public sc_core::sc_module,
                                  private tlm::tlm_fw_transport_if<>,
                                  private tlm::tlm_bw_transport_if<> {
 public:
  using Payload = tlm::tlm_generic_payload;

  explicit BaseProtocolChecker(const sc_core::sc_module_name& name) : sc_module(name) {
    from_initiator.bind(*this);
    to_target.bind(*this);
  }

  /// For when the simulation is over.
  std::set<std::string> broken_rules() {
    require(open_.empty(), "every transaction ends");
    return broken_;
  }
  int transactions() const { return transactions_; }

  tlm::tlm_target_socket<> from_initiator{"from_initiator"};
  tlm::tlm_initiator_socket<> to_target{"to_target"};

 private:
  using Time = sc_core::sc_time;
  enum class Path : std::uint8_t { Forward, Backward };

  /// A request or a response excludes the next one until it has ended.
  struct Exclusion {
    const Payload* holder = nullptr;
    Time free_from;
  };

  static auto attributes_of(const Payload& payload) {
    return std::tuple(payload.get_command(), payload.get_address(), payload.get_data_ptr(),
                      payload.get_data_length(), payload.get_byte_enable_ptr(),
                      payload.get_byte_enable_length(), payload.get_streaming_width());
  }

  struct Open {
    std::tuple<tlm::tlm_command, sc_dt::uint64, unsigned char*, unsigned, unsigned char*, unsigned, unsigned>
        attributes;
    std::vector<unsigned char> data;
    Time time;
    unsigned phase = tlm::UNINITIALIZED_PHASE;
  };

  void require(bool holds, const char* rule) {
    if (!holds) broken_.insert(rule);
  }

  void begin(const Payload& payload, const Time& delay) {
    ++transactions_;
    require(!open_.contains(&payload), "a payload is in one transaction at a time");
    require(payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE && !payload.is_dmi_allowed(),
            "a request starts with its response cleared");
    const unsigned bytes = payload.get_command() == tlm::TLM_IGNORE_COMMAND ? 0 : payload.get_data_length();
    require(
        payload.get_command() == tlm::TLM_IGNORE_COMMAND || (bytes > 0 && payload.get_streaming_width() > 0),
        "a request has a length and a streaming width");
    for (unsigned n = 0; n < payload.get_byte_enable_length(); ++n) {
      const unsigned char enable = payload.get_byte_enable_ptr()[n];
      require(enable == TLM_BYTE_ENABLED || enable == TLM_BYTE_DISABLED, "a byte enable is 0 or 0xff");
    }
    open_[&payload] = {attributes_of(payload),
                       {payload.get_data_ptr(), payload.get_data_ptr() + bytes},
                       sc_core::sc_time_stamp() + delay};
  }

  void check_response(const Payload& payload) {
    const Open& open = open_[&payload];
    require(payload.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE, "a response has a status");
    require(attributes_of(payload) == open.attributes, "a target leaves the attributes alone");
    const unsigned char* enables = payload.get_byte_enable_ptr();
    for (std::size_t n = 0; n < open.data.size(); ++n) {
      const bool is_read =
          payload.is_read() && (enables == nullptr || enables[n % payload.get_byte_enable_length()] != 0);
      require(is_read || payload.get_data_ptr()[n] == open.data[n], "a target changes only the bytes read");
    }
  }

  Time advance(const Payload& payload, const Time& delay) {
    const Time time = sc_core::sc_time_stamp() + delay;
    require(time >= std::exchange(open_[&payload].time, time), "a transaction's time never goes back");
    return time;
  }

  void take(Exclusion& exclusion, const Payload& payload, const Time& time, const char* rule) {
    require(exclusion.holder == nullptr && time >= exclusion.free_from, rule);
    exclusion.holder = &payload;
  }

  static void release(Exclusion& exclusion, const Payload& payload, const Time& time) {
    if (exclusion.holder == &payload) exclusion = {nullptr, time};
  }

  void on_phase(const Payload& payload, unsigned phase, const Time& delay, Path path) {
    if (phase == tlm::BEGIN_REQ) {
      require(payload.has_mm() && payload.get_ref_count() > 0, "a non-blocking request has a memory manager");
      begin(payload, delay);
    }
    const Time time = advance(payload, delay);
    const unsigned last = std::exchange(open_[&payload].phase, phase);
    require(phase == last + 1 || (phase == tlm::BEGIN_RESP && last == tlm::BEGIN_REQ),
            "phases come in order");
    require((phase == tlm::BEGIN_REQ || phase == tlm::END_RESP) == (path == Path::Forward),
            "each phase has its direction");
    if (phase == tlm::BEGIN_REQ) return take(request_, payload, time, "one request at a time");
    release(request_, payload, time);
    if (phase == tlm::BEGIN_RESP) {
      take(response_, payload, time, "one response at a time");
      check_response(payload);
    }
    if (phase == tlm::END_RESP) end(payload, time);
  }

  void end(const Payload& payload, const Time& time) {
    release(request_, payload, time);
    release(response_, payload, time);
    open_.erase(&payload);
  }

  tlm::tlm_sync_enum pass_on(Payload& payload, tlm::tlm_phase& phase, Time& delay, Path path) {
    const unsigned phase_sent = phase;
    const Time delay_sent = delay;
    on_phase(payload, phase, delay, path);
    const tlm::tlm_sync_enum progress = path == Path::Forward
                                            ? to_target->nb_transport_fw(payload, phase, delay)
                                            : from_initiator->nb_transport_bw(payload, phase, delay);
    if (progress == tlm::TLM_ACCEPTED) {
      require(phase == phase_sent && delay == delay_sent, "TLM_ACCEPTED changes nothing");
    } else if (progress == tlm::TLM_UPDATED) {
      on_phase(payload, phase, delay, path == Path::Forward ? Path::Backward : Path::Forward);
    } else if (phase_sent != tlm::END_RESP) {
      if (phase_sent == tlm::BEGIN_REQ) check_response(payload);
      end(payload, advance(payload, delay));
    }
    return progress;
  }

  tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& phase, Time& delay) override {
    return pass_on(payload, phase, delay, Path::Forward);
  }
  tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& phase, Time& delay) override {
    return pass_on(payload, phase, delay, Path::Backward);
  }

  void b_transport(Payload& payload, Time& delay) override {
    require(sc_core::sc_get_current_process_handle().proc_kind() == sc_core::SC_THREAD_PROC_,
            "only a thread blocks");
    begin(payload, delay);
    to_target->b_transport(payload, delay);
    check_response(payload);
    end(payload, advance(payload, delay));
  }

  unsigned transport_dbg(Payload& payload) override {
    const unsigned bytes = to_target->transport_dbg(payload);
    require(bytes <= payload.get_data_length(), "a debug access stays within its length");
    return bytes;
  }
  bool get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) override {
    return to_target->get_direct_mem_ptr(payload, dmi);
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) override {
    from_initiator->invalidate_direct_mem_ptr(first, last);
  }

  std::map<const Payload*, Open> open_;
  Exclusion request_;
  Exclusion response_;
  std::set<std::string> broken_;
  int transactions_ = 0;
};

}  // namespace nvlsim::test
