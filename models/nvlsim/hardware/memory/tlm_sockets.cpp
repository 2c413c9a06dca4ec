#include "nvlsim/hardware/memory/tlm_sockets.h"

#include <utility>

#include "nvlsim/gpu/tlm_extensions.h"
#include "nvlsim/hardware/kernel/kernel.h"

namespace nvlsim {
namespace {

using sc_core::sc_time;
using tlm::tlm_generic_payload;

static_assert(kEnabled == TLM_BYTE_ENABLED);

tlm::tlm_response_status check_atomic(const tlm_generic_payload& payload) {
  const unsigned bytes = payload.get_data_length();
  if (!payload.is_read()) return tlm::TLM_COMMAND_ERROR_RESPONSE;
  if (bytes != sizeof(std::uint32_t) && bytes != sizeof(std::uint64_t)) return tlm::TLM_BURST_ERROR_RESPONSE;
  if (payload.get_address() % bytes != 0) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  return payload.get_byte_enable_ptr() == nullptr ? tlm::TLM_OK_RESPONSE
                                                  : tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
}

/// The response to a payload that needs no work, or else TLM_INCOMPLETE_RESPONSE.
tlm::tlm_response_status answer_at_once(const tlm_generic_payload& payload, const AddressSpace& space) {
  const bool ignores = payload.get_command() == tlm::TLM_IGNORE_COMMAND;
  if (payload.get_extension<AtomicAddExtension>() != nullptr) {
    if (const auto status = check_atomic(payload); status != tlm::TLM_OK_RESPONSE) return status;
  }
  if (payload.get_extension<FlushExtension>() != nullptr) {
    return ignores ? tlm::TLM_INCOMPLETE_RESPONSE : tlm::TLM_COMMAND_ERROR_RESPONSE;
  }
  const unsigned bytes = payload.get_data_length();
  if (space.bytes_from(payload.get_address()) < std::max(bytes, 1U)) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  if (ignores) return tlm::TLM_OK_RESPONSE;
  // A width of 0 is a payload's default, which many initiators leave in place.
  const bool streams = payload.get_streaming_width() != 0 && payload.get_streaming_width() < bytes;
  if (bytes == 0 || streams) return tlm::TLM_BURST_ERROR_RESPONSE;
  if (payload.get_data_ptr() == nullptr) return tlm::TLM_GENERIC_ERROR_RESPONSE;
  if (payload.get_byte_enable_ptr() != nullptr && payload.get_byte_enable_length() == 0) {
    return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  }
  return tlm::TLM_INCOMPLETE_RESPONSE;
}

MemoryRequest request_for(const tlm_generic_payload& payload) {
  using enum MemoryRequest::Kind;
  if (payload.get_extension<FlushExtension>() != nullptr) return {.kind = Flush};
  MemoryRequest request{.kind = payload.is_write() ? Write : Read,
                        .address = payload.get_address(),
                        .data = {payload.get_data_ptr(), payload.get_data_length()}};
  if (payload.get_byte_enable_ptr() != nullptr) {
    request.byte_enables = {payload.get_byte_enable_ptr(), payload.get_byte_enable_length()};
  }
  if (const auto* atomic = payload.get_extension<AtomicAddExtension>()) {
    request.kind = AtomicAdd;
    request.addend = atomic->addend;
  }
  return request;
}

tlm::tlm_response_status status_for(Outcome outcome) {
  if (outcome == Outcome::Done) return tlm::TLM_OK_RESPONSE;
  return outcome == Outcome::OutOfReach ? tlm::TLM_ADDRESS_ERROR_RESPONSE : tlm::TLM_GENERIC_ERROR_RESPONSE;
}

void describe_in(tlm_generic_payload& payload, const StoreAccess& access) {
  payload.set_command(access.writes ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  payload.set_address(access.offset);
  payload.set_data_ptr(access.data.data());
  payload.set_data_length(static_cast<unsigned>(access.data.size()));
  payload.set_streaming_width(payload.get_data_length());
  payload.set_byte_enable_ptr(access.byte_enables.empty() ? nullptr : access.byte_enables.data());
  payload.set_byte_enable_length(static_cast<unsigned>(access.byte_enables.size()));
  payload.set_dmi_allowed(false);
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

}  // namespace

TlmEntry::TlmEntry(const sc_core::sc_module_name& name, DeviceId id, AddressSpace& space)
    : sc_module(name), id_(id), space_(space) {
  socket.bind(*this);
  SC_METHOD(send_responses);
  sensitive << response_due_;
  dont_initialize();
}

bool TlmEntry::submit(tlm_generic_payload& payload, const sc_time& delay, Continuation on_done) {
  payload.set_response_status(answer_at_once(payload, space_));
  if (payload.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE) return false;
  MemoryRequest request = request_for(payload);
  request.done = [&payload, on_done = std::move(on_done)](Outcome outcome, Time time) {
    payload.set_response_status(status_for(outcome));
    on_done(time);
  };
  space_.submit(id_, std::move(request), after(delay));
  return true;
}

void TlmEntry::b_transport(tlm_generic_payload& payload, sc_time& delay) {
  sc_core::sc_event done;
  if (!submit(payload, delay, [&done](Time time) { done.notify(until(time)); })) return;
  wait(done);
  delay = sc_core::SC_ZERO_TIME;
}

tlm::tlm_sync_enum TlmEntry::nb_transport_fw(tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                             sc_time& delay) {
  if (phase == tlm::END_RESP && &payload == open_response_) {
    end_response(delay);
    return tlm::TLM_COMPLETED;
  }
  if (phase != tlm::BEGIN_REQ) return tlm::TLM_ACCEPTED;
  const auto respond = [this, &payload](Time time) {
    responses_.emplace(time, &payload);
    response_due_.notify(until(time));
  };
  if (!submit(payload, delay, respond)) return tlm::TLM_COMPLETED;
  if (payload.has_mm()) payload.acquire();
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void TlmEntry::send_responses() {
  while (open_response_ == nullptr && !responses_.empty()) {
    const Time due = std::max(responses_.begin()->first, last_response_end_);
    if (due > kernel_time()) return response_due_.notify(until(due));
    open_response_ = responses_.extract(responses_.begin()).mapped();
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    sc_time delay;
    if (socket->nb_transport_bw(*open_response_, phase, delay) != tlm::TLM_ACCEPTED) end_response(delay);
  }
}

void TlmEntry::end_response(const sc_time& delay) {
  tlm_generic_payload* payload = std::exchange(open_response_, nullptr);
  if (payload->has_mm()) payload->release();
  last_response_end_ = after(delay);
  response_due_.notify(delay);
}

unsigned TlmEntry::transport_dbg(tlm_generic_payload& payload) {
  const std::uint64_t bytes =
      std::min<std::uint64_t>(payload.get_data_length(), space_.bytes_from(payload.get_address()));
  if (bytes == 0 || payload.get_command() == tlm::TLM_IGNORE_COMMAND) return 0;
  return static_cast<unsigned>(
      space_.debug(payload.is_write(), payload.get_address(), {payload.get_data_ptr(), bytes}));
}

/// A pointer would bypass the links, and with them all that is modelled.
bool TlmEntry::get_direct_mem_ptr(tlm_generic_payload& /*payload*/, tlm::tlm_dmi& dmi) {
  dmi.init();
  dmi.allow_read_write();  // with a refusal, the kinds of access that are refused
  return false;
}

/// A payload that is its own memory manager.
class TlmStore::Transaction final : public tlm_generic_payload, private tlm::tlm_mm_interface {
 public:
  explicit Transaction(std::vector<Transaction*>& unused) : unused_(unused) { set_mm(this); }

  Continuation done;

 private:
  void free(tlm_generic_payload* /*self*/) override {
    reset();
    unused_.push_back(this);
  }

  std::vector<Transaction*>& unused_;
};

TlmStore::TlmStore(const sc_core::sc_module_name& name, EndpointCore& core, Refusal on_refusal)
    : sc_module(name), core_(core), on_refusal_(std::move(on_refusal)) {
  socket.bind(*this);
  SC_THREAD(send_requests);
}

TlmStore::~TlmStore() = default;

void TlmStore::access(const StoreAccess& access, Continuation done, Time now) {
  if (unused_.empty()) unused_.push_back(pool_.emplace_back(std::make_unique<Transaction>(unused_)).get());
  Transaction& transaction = *unused_.back();
  unused_.pop_back();
  transaction.acquire();
  describe_in(transaction, access);
  transaction.done = std::move(done);
  requests_.notify(transaction, until(now));
}

std::size_t TlmStore::debug(const StoreAccess& access) {
  tlm_generic_payload payload;
  describe_in(payload, access);
  return socket->transport_dbg(payload);
}

void TlmStore::send_requests() {
  while (socket.size() > 0) {
    tlm_generic_payload* payload = requests_.get_next_transaction();
    if (payload == nullptr) {
      wait(requests_.get_event());
    } else if (blocks) {
      sc_time delay;
      socket->b_transport(*payload, delay);
      finish(*payload, delay);
    } else {
      send_without_blocking(*payload);
      wait(request_ended_);
    }
  }
}

void TlmStore::send_without_blocking(tlm_generic_payload& payload) {
  open_request_ = &payload;
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_time delay;
  const tlm::tlm_sync_enum progress = socket->nb_transport_fw(payload, phase, delay);
  if (progress == tlm::TLM_ACCEPTED) return;
  end_request(payload, delay);
  if (progress == tlm::TLM_UPDATED) {
    if (phase != tlm::BEGIN_RESP) return;
    phase = tlm::END_RESP;
    socket->nb_transport_fw(payload, phase, delay);
  }
  finish(payload, delay);
}

tlm::tlm_sync_enum TlmStore::nb_transport_bw(tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                             sc_time& delay) {
  // A response ends its request too.
  if (phase == tlm::END_REQ || phase == tlm::BEGIN_RESP) end_request(payload, delay);
  if (phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;
  finish(payload, delay);
  return tlm::TLM_COMPLETED;
}

void TlmStore::end_request(const tlm_generic_payload& payload, const sc_time& delay) {
  if (&payload != open_request_) return;
  open_request_ = nullptr;
  request_ended_.notify(delay);
}

void TlmStore::finish(tlm_generic_payload& payload, const sc_time& delay) {
  if (payload.is_response_ok()) {
    core_.enter(after(delay), std::move(static_cast<Transaction&>(payload).done));
  } else {
    on_refusal_(payload);
  }
  payload.release();
}

}  // namespace nvlsim
