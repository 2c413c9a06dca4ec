#pragma once

#include <cstddef>
#include <cstdint>

namespace nvlsim {

constexpr std::size_t kCacheLineBytes = 64;

/// Asks for the memory from `first` on ahead of its use. A fabric's state outgrows the cache, and each window
/// goes through all of it, but in an order that is known. The memory need not exist.
template <std::size_t kBytes, std::size_t kSkippedBytes = 0>
[[gnu::always_inline]] inline void prefetch(const void* first) {
  const auto address = reinterpret_cast<std::uintptr_t>(first) + kSkippedBytes;
#pragma GCC unroll 32
  for (std::size_t offset = 0; offset < kBytes; offset += kCacheLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(address + offset));  // NOLINT(performance-no-int-to-ptr)
  }
  // GCC drops calls to a function that does nothing but prefetch.
  asm volatile("");
}

}  // namespace nvlsim
