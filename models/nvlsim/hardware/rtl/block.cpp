#include "nvlsim/hardware/rtl/block.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {

void Pin::set_bits(int lowest, int count, Uint128 value) {
  for (int bit = lowest; count > 0;) {
    const int taken = std::min(count, 8 - bit % 8);
    const unsigned mask = ((1U << taken) - 1) << bit % 8;
    std::uint8_t& byte = storage_[bit / 8];
    byte = static_cast<std::uint8_t>((byte & ~mask) | (static_cast<unsigned>(value) << bit % 8 & mask));
    value >>= taken;
    bit += taken;
    count -= taken;
  }
}

void Block::adopt(std::string module, std::vector<Pin> pins) {
  module_ = std::move(module);
  pins_ = std::move(pins);
  for (Pin& each : pins_) {
    if (each.is_input()) each.clear();
  }
  clock_ = &pin("clk_i", 1);
}

Pin& Block::pin(std::string_view name) {
  const auto found = std::ranges::find(pins_, name, &Pin::name);
  if (found == pins_.end()) throw InputError("the RTL module {} has no port {}", module_, name);
  return *found;
}

Pin& Block::pin(std::string_view name, int bits) {
  Pin& found = pin(name);
  if (found.bits() != bits)
    throw InputError("port {} of the RTL module {} has {} bits; expected {}", name, module_, found.bits(),
                     bits);
  return found;
}

Pin* Block::optional_pin(std::string_view name) {
  return std::ranges::count(pins_, name, &Pin::name) > 0 ? &pin(name, 1) : nullptr;
}

void Block::settle() {
  clock_->set(0);
  evaluate();
}

void Block::tick() {
  clock_->set(1);
  evaluate();
}

void Block::reset() {
  Pin& running = pin("rst_ni", 1);
  running.set(0);
  settle();
  tick();
  running.set(1);
}

}  // namespace nvlsim
