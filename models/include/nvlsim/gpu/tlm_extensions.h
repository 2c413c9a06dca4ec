// What remote memory adds to the generic payload. The initiator owns both extensions, and nothing changes
// them. Both are ignorable: a target that knows neither sees a plain read, or a command to ignore.
#pragma once

#include <cstdint>
#include <tlm>

namespace nvlsim {

template <class Extension>
struct CopyableExtension : tlm::tlm_extension<Extension> {
  tlm::tlm_extension_base* clone() const override {
    return new Extension(static_cast<const Extension&>(*this));
  }
  void copy_from(const tlm::tlm_extension_base& other) override {
    static_cast<Extension&>(*this) = static_cast<const Extension&>(other);
  }
};

/// Makes a TLM_READ_COMMAND of 4 or 8 aligned bytes a fetch-and-add, which reads the old value.
struct AtomicAddExtension : CopyableExtension<AtomicAddExtension> {
  std::uint64_t addend = 0;
};

/// Makes a TLM_IGNORE_COMMAND, at any address, a flush. It completes when every earlier write and atomic at
/// its socket has been served by its owner, and later accesses at that socket wait for it.
struct FlushExtension : CopyableExtension<FlushExtension> {};

}  // namespace nvlsim
