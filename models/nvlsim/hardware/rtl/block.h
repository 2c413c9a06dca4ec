// A Verilated module, known only by the names of its pins. Nothing but the generated code sees Verilator's
// headers, so a change to the RTL recompiles nothing else.
//
//   block.pin("valid_i").set(1);
//   block.settle();   // the outputs now show this cycle
//   block.tick();
#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/core/slot_clock.h"

namespace nvlsim {

class Pin {
 public:
  Pin(std::string_view name, int bits, bool is_input, void* storage, std::size_t bytes)
      : name_(name),
        bits_(bits),
        is_input_(is_input),
        storage_(static_cast<std::uint8_t*>(storage)),
        bytes_(bytes) {}

  std::string_view name() const { return name_; }
  int bits() const { return bits_; }
  bool is_input() const { return is_input_; }
  /// Lowest byte first.
  std::basic_string_view<std::uint8_t> bytes() const { return {storage_, bytes_}; }

  /// Of a pin of at most 128 bits.
  template <class Value = Uint128>
  Value get() const {
    Uint128 value = 0;
    std::memcpy(&value, storage_, bytes_);
    return static_cast<Value>(value);
  }
  bool is_high() const { return *storage_ != 0; }
  /// Bits that the pin has no room for are left off.
  void set(Uint128 value) {
    if (bits_ < 128) value &= (Uint128{1} << bits_) - 1;
    std::memcpy(storage_, &value, bytes_);
  }

  /// Of a pin of any width.
  void set_bits(int lowest, int count, Uint128 value);
  void clear() { std::memset(storage_, 0, bytes_); }

 private:
  std::string_view name_;
  int bits_;
  bool is_input_;
  std::uint8_t* storage_;
  std::size_t bytes_;
};

/// A module with a clock `clk_i` and a synchronous reset `rst_ni`.
class Block {
 public:
  virtual ~Block() = default;

  /// As it would be instantiated, such as "nvl_striper #(.Lanes(8))".
  const std::string& module() const { return module_; }
  std::vector<Pin>& pins() { return pins_; }
  /// Both throw InputError if the module has no such pin.
  Pin& pin(std::string_view name);
  Pin& pin(std::string_view name, int bits);
  /// For an input of one bit that only some runs use. Null if the module lacks it.
  Pin* optional_pin(std::string_view name);

  void settle();
  void tick();
  /// One cycle in reset.
  void reset();
  virtual bool has_failed_an_assertion() const = 0;

 protected:
  /// Sets every input to zero.
  void adopt(std::string module, std::vector<Pin> pins);

 private:
  virtual void evaluate() = 0;

  std::string module_;
  std::vector<Pin> pins_;
  Pin* clock_ = nullptr;
};

using BlockPtr = std::unique_ptr<Block>;

namespace verilated {
/// cmake/rtl.cmake defines one such function for each block.
BlockPtr link_layer();
}  // namespace verilated

}  // namespace nvlsim
