#include "nvlsim/cli/commands.h"

namespace nvlsim {
namespace {

void add_commands([[maybe_unused]] Command program) {}

}  // namespace
}  // namespace nvlsim

int main(int argc, char** argv) {
  return static_cast<int>(nvlsim::Command::run_program(argc, argv, nvlsim::add_commands));
}
