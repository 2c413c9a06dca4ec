// The types of values, under the names of nccl-tests and of the block-scaled formats.
#pragma once

#include <cstdint>
#include <string_view>

namespace nvlsim {

struct DataType {
  std::string_view name;
  int bits;
  int scaled_values = 1;  // this many share a scale
  int scale_bytes = 0;

  /// With their scales.
  std::int64_t bytes_of(std::int64_t values) const {
    return (values * bits + 7) / 8 + (values + scaled_values - 1) / scaled_values * scale_bytes;
  }
  std::int64_t values_in(std::int64_t bytes) const {
    return bytes * 8 * scaled_values / (bits * scaled_values + 8 * scale_bytes);
  }
};

/// `option` names it in an InputError.
const DataType& data_type(std::string_view option, std::string_view name);

}  // namespace nvlsim
