#include "nvlsim/monitoring/stand_ins/stand_in_main.h"
#include "nvlsim/monitoring/telemetry/smi_program.h"

int main(int argc, char** argv) {
  return nvlsim::run_stand_in({argv, argv + argc}, [](const nvlsim::Host& host, std::size_t reading,
                                                      const std::vector<std::string>& arguments) {
    return nvlsim::run_smi(host, reading, arguments.empty() ? std::vector<std::string>{"-L"} : arguments)
        .text;
  });
}
