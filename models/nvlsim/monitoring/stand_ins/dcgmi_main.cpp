#include "nvlsim/monitoring/stand_ins/dcgmi_program.h"
#include "nvlsim/monitoring/stand_ins/stand_in_main.h"

int main(int argc, char** argv) { return nvlsim::run_stand_in({argv, argv + argc}, nvlsim::run_dcgmi); }
