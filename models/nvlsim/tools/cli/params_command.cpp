#include <memory>

#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/json_output.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/system_options.h"

namespace nvlsim {
namespace {

struct ParamsOptions {
  SystemOptions system;
  bool json = false;
};

void list_parameters(const ParamsOptions& options) {
  Json listed = Json::array();
  std::string table = fmt::format("{:<30} {:<13} {:<11} {}\n", "key", "value", "basis", "range; meaning");
  for (const ParameterRecord& record : options.system.load().parameters.records()) {
    const std::string& basis = basis_names()[index(record.basis)];
    const bool unit_is_in_value = record.unit.empty() || std::holds_alternative<std::string>(record.value);
    table += fmt::format("{:<30} {:<13} {:<11} {}{}; {}\n", record.key, to_text(record.value), basis,
                         record.range, unit_is_in_value ? "" : " (" + record.unit + ")", record.meaning);
    listed.push_back({{"key", record.key},
                      {"value", std::visit([](const auto& value) { return Json(value); }, record.value)},
                      {"unit", record.unit},
                      {"range", record.range},
                      {"basis", basis},
                      {"meaning", record.meaning}});
  }
  print_text(options.json ? json_text(listed) : table);
}

}  // namespace

void add_params_command(Command program) {
  auto options = std::make_shared<ParamsOptions>();
  Command command = program.subcommand("params", "List every parameter: value, unit, range and basis");
  options->system.declare(command);
  command.flag("--json", options->json, "Print JSON");
  command.action([options] {
    list_parameters(*options);
    return ExitStatus::Done;
  });
}

}  // namespace nvlsim
