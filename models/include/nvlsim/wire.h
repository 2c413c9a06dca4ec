// The TLM-2.0 protocol of one direction of a link. docs/components.md has a module that uses it.
//
// A transaction is one call of nb_transport_fw, with BEGIN_REQ, that returns TLM_COMPLETED. Its payload is a
// batch of frames. The first of them is at the socket at sc_time_stamp() + delay, and the others follow at
// their offsets, so adding to `delay` delays them all. The batch is the caller's again after the call: to
// pass it on later, copy it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tlm>

namespace nvlsim {

class FrameBatch {
 public:
  enum class Kind : std::uint8_t {
    Packet,
    Control,   // one flit for a CRC, ACKs and credits, or to begin or ask for a replay
    Training,  // a message between the two ends, while no flits flow
  };
  struct FrameInfo {
    Kind kind;
    sc_core::sc_time offset;
    int flits;
    // Of a packet:
    int source;
    int target;
    int data_bytes;
    bool is_response;
  };

  FrameBatch();
  FrameBatch(const FrameBatch& other);
  FrameBatch& operator=(const FrameBatch& other);
  ~FrameBatch();

  std::size_t size() const;
  FrameInfo operator[](std::size_t frame) const;

  /// The receiver can make nothing of the frame, and no FEC brings it back. It keeps its place in the batch.
  void drop(std::size_t frame);
  /// Before the FEC decodes it. Bit 0 is the first of the frame's header, and a flit has 128.
  void flip_bit(std::size_t frame, int bit);

  /// For code within nvlsim.
  struct Contents;
  Contents& contents() { return *contents_; }

 private:
  std::unique_ptr<Contents> contents_;
};

/// A type of its own, so that binding a wire to a memory-mapped socket fails to compile.
struct WireProtocol {
  using tlm_payload_type = FrameBatch;
  using tlm_phase_type = tlm::tlm_phase;
};

/// Bind it to a WireTarget.
using WireInput = tlm::tlm_target_socket<128, WireProtocol, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;

/// Leaves only nb_transport_fw to be written.
class WireTarget : public tlm::tlm_fw_transport_if<WireProtocol> {
  void b_transport(FrameBatch& batch, sc_core::sc_time& delay) override;
  bool get_direct_mem_ptr(FrameBatch& /*batch*/, tlm::tlm_dmi& /*dmi*/) override { return false; }
  unsigned transport_dbg(FrameBatch& /*batch*/) override { return 0; }
};

/// An initiator socket that needs no backward interface. Unbound, it is a cable that leads nowhere.
class WireOutput final
    : public tlm::tlm_initiator_socket<128, WireProtocol, 1, sc_core::SC_ZERO_OR_MORE_BOUND> {
 public:
  explicit WireOutput(const char* name);

  /// One whole transaction.
  tlm::tlm_sync_enum send(FrameBatch& batch, sc_core::sc_time delay);
};

}  // namespace nvlsim
