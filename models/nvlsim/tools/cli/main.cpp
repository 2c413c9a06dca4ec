#include "nvlsim/tools/cli/commands.h"

namespace nvlsim {
namespace {

void add_commands(Command program) {
  add_run_command(program);
  add_bench_command(program);
  add_traffic_command(program);
  add_burn_in_command(program);
  add_sweep_command(program);
  add_campaign_command(program);
  add_mttf_command(program);
  add_report_command(program);
  add_validate_command(program);
  add_params_command(program);
  add_systems_command(program);
  add_topo_command(program);
  add_trace_command(program);
  add_smi_command(program);
  add_counters_command(program);
}

}  // namespace
}  // namespace nvlsim

int main(int argc, char** argv) {
  return static_cast<int>(nvlsim::Command::run_program(argc, argv, nvlsim::add_commands));
}
