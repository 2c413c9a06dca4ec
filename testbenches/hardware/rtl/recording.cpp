#include "hardware/rtl/recording.h"

#include <fmt/format.h>

#include <filesystem>

namespace nvlsim::test {
namespace {

using Bytes = std::basic_string_view<std::uint8_t>;

/// Highest first, `digit_bits` at a time.
std::string digits(Bytes bytes, int bits, int digit_bits) {
  std::string text;
  for (int low = (bits - 1) / digit_bits * digit_bits; low >= 0; low -= digit_bits)
    text += "0123456789abcdef"[bytes[low / 8] >> low % 8 & ((1 << digit_bits) - 1)];
  return text;
}

constexpr std::string_view kBench =
    R"(// Replays {name}.vectors, which has a line of hexadecimal numbers for each cycle: the inputs before the clock
// edge, and for each output whether it is checked, and its value. They come in the order of this file.
module {name}_tb;
  logic clk_i = 0;
{declarations}
  {module} u_block (.*);

  int file, cycle;
  logic checked;
  logic [127:0] expected;

  task automatic check(input string name, input logic [127:0] found);
    if ($fscanf(file, "%h %h", checked, expected) != 2) $fatal(1, "the vectors end within cycle %0d", cycle);
    if (checked && found !== expected) $fatal(1, "cycle %0d: %s is %0h; the model has %0h", cycle, name, found, expected);
  endtask

  initial begin
    file = $fopen("{name}.vectors", "r");
    if (file == 0) $fatal(1, "cannot open {name}.vectors");
    for (cycle = 0; $fscanf(file, "{formats}"{inputs}) == {input_count}; cycle++) begin
      // Some simulators do not see that $fscanf has changed a design's inputs.
{assignments}      #1;
{checks}      clk_i = 1;
      #1 clk_i = 0;
    end
    $display("{name}: %0d cycles agree", cycle);
    $finish;
  end
endmodule
)";

bool is_stimulus(const Pin& pin) { return pin.is_input() && pin.name() != "clk_i"; }

}  // namespace

void Recording::export_to(const std::string& folder, const std::string& name) {
  std::string declarations, formats, inputs, assignments, checks;
  int input_count = 0;
  for (const Pin& pin : block_.pins()) {
    if (pin.name() != "clk_i")
      declarations += fmt::format("  logic [{}:0] {};\n", pin.bits() - 1, pin.name());
    if (!pin.is_input()) checks += fmt::format("      check(\"{0}\", 128'({0}));\n", pin.name());
    if (!is_stimulus(pin)) continue;
    formats += " %h";
    declarations += fmt::format("  logic [{}:0] read_{};\n", pin.bits() - 1, pin.name());
    inputs += fmt::format(", read_{}", pin.name());
    assignments += fmt::format("      {0} = read_{0};\n", pin.name());
    ++input_count;
  }
  std::filesystem::create_directories(folder);
  write_file(fmt::format("{}/{}_tb.sv", folder, name),
             fmt::format(kBench, fmt::arg("name", name), fmt::arg("module", block_.module()),
                         fmt::arg("declarations", declarations), fmt::arg("formats", formats),
                         fmt::arg("inputs", inputs), fmt::arg("input_count", input_count),
                         fmt::arg("assignments", assignments), fmt::arg("checks", checks)));
  vectors_.emplace(fmt::format("{}/{}.vectors", folder, name));
}

void Recording::add(const Expectations& expected) {
  Cycle& cycle = recent_[cycles_++ % kKeptCycles];
  cycle.expected = expected;
  cycle.pins.clear();
  for (const Pin& pin : block_.pins()) cycle.pins += pin.bytes();
  if (!vectors_) return;

  std::string inputs, outputs;
  for (std::size_t n = 0; n < expected.size(); ++n) {
    const Pin& pin = block_.pins()[n];
    if (is_stimulus(pin)) inputs += digits(pin.bytes(), pin.bits(), 4) + " ";
    if (!pin.is_input())
      outputs += fmt::format(" {:d} {:x}", expected[n].has_value(), expected[n].value_or(0));
  }
  vectors_->write(inputs + outputs + "\n");
}

void Recording::close() {
  if (vectors_) vectors_->commit();
}

std::string Recording::write_waveform(const std::string& name) const {
  const std::vector<Pin>& pins = block_.pins();
  std::string rtl, model;
  for (const Pin& pin : pins) {
    rtl += fmt::format("$var wire {1} {0} {0} $end\n", pin.name(), pin.bits());
    if (!pin.is_input()) model += fmt::format("$var wire {1} model.{0} {0} $end\n", pin.name(), pin.bits());
  }
  std::string text = fmt::format(
      "$comment cycle n starts at n ns $end\n$timescale 100ps $end\n$scope module rtl $end\n{}$upscope $end\n"
      "$scope module model $end\n{}$upscope $end\n$enddefinitions $end\n",
      rtl, model);

  for (std::size_t number = cycles_ - std::min(cycles_, kKeptCycles); number < cycles_; ++number) {
    const Cycle& cycle = recent_[number % kKeptCycles];
    text += fmt::format("#{}\n", 10 * number);
    Bytes bytes = cycle.pins;
    for (std::size_t n = 0; n < pins.size(); bytes.remove_prefix(pins[n++].bytes().size())) {
      text += fmt::format("b{} {}\n", digits(bytes, pins[n].bits(), 1), pins[n].name());
      if (pins[n].is_input()) continue;
      const std::optional<Uint128>& expected = cycle.expected[n];
      text += fmt::format("b{} model.{}\n", expected ? fmt::format("{:b}", *expected) : "x", pins[n].name());
    }
    text += fmt::format("#{}\nb1 clk_i\n", 10 * number + 5);
  }
  const std::filesystem::path path = std::filesystem::absolute(name + ".vcd");
  write_file(path, text);
  return path;
}

}  // namespace nvlsim::test
