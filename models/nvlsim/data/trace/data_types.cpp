#include "nvlsim/data/trace/data_types.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {

const DataType& data_type(std::string_view option, std::string_view name) {
  // fp8 is scaled as in DeepSeek-V3.
  static constexpr auto kTypes = std::to_array<DataType>(
      {{"int8", 8},         {"uint8", 8},        {"int32", 32},       {"uint32", 32}, {"int64", 64},
       {"uint64", 64},      {"half", 16},        {"float", 32},       {"double", 64}, {"bfloat16", 16},
       {"f8e4m3", 8},       {"f8e5m2", 8},       {"bf16", 16},        {"fp16", 16},   {"fp8", 8, 128, 4},
       {"mxfp8", 8, 32, 1}, {"nvfp4", 4, 16, 1}, {"mxfp4", 4, 32, 1}, {"fp4", 4},     {"int4", 4}});
  std::vector<std::string> names(kTypes.size());
  std::ranges::transform(kTypes, names.begin(), &DataType::name);
  return kTypes[choose(option, name, names)];
}

}  // namespace nvlsim
