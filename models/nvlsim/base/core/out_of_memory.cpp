#include "nvlsim/base/core/out_of_memory.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <new>
#include <system_error>

#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

rlim_t address_space_limit_bytes() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

}  // namespace

bool is_out_of_memory(const std::exception& error) {
  const auto* refusal = dynamic_cast<const std::system_error*>(&error);
  if (refusal == nullptr) return dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  // A thread whose stack does not fit is refused with "try again".
  return refusal->code() == std::errc::not_enough_memory ||
         (refusal->code() == std::errc::resource_unavailable_try_again &&
          address_space_limit_bytes() != RLIM_INFINITY);
}

std::string out_of_memory_message() {
  const rlim_t limit_bytes = address_space_limit_bytes();
  if (limit_bytes == RLIM_INFINITY) return "out of memory: the job needs more than this machine has free";
  return fmt::format("out of memory: the job needs more than the {} that `ulimit -v` allows",
                     readable_size(static_cast<std::int64_t>(limit_bytes)));
}

}  // namespace nvlsim
