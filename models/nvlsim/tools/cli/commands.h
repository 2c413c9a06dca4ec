// One function, and one file, for each command.
#pragma once

#include "nvlsim/tools/cli/command.h"

namespace nvlsim {

void add_run_command(Command program);
void add_bench_command(Command program);
void add_traffic_command(Command program);
void add_burn_in_command(Command program);
void add_sweep_command(Command program);
void add_campaign_command(Command program);
void add_mttf_command(Command program);
void add_report_command(Command program);
void add_validate_command(Command program);
void add_params_command(Command program);
void add_systems_command(Command program);
void add_topo_command(Command program);
void add_trace_command(Command program);
void add_smi_command(Command program);
void add_counters_command(Command program);
void add_counters_check(Command counters);
void add_counters_diagnose(Command counters);

}  // namespace nvlsim
