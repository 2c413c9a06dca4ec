#include <memory>

#include "nvlsim/monitoring/telemetry/smi_program.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/reading_options.h"

namespace nvlsim {
namespace {

struct SmiOptions {
  std::string result;
  ReadingOptions reading;
};

void print_smi(const SmiOptions& options, const std::vector<std::string>& words) {
  const Result result = read_saved_result(options.result);
  const Host host(result, options.reading.node());
  const SmiOutput output = run_smi(host, options.reading.reading_of(host), words);
  print_text(output.text);
  if (output.is_layout_assumed)
    tell("note: this layout is assumed, as no whole output of the real tool is public");
}

}  // namespace

void add_smi_command(Command program) {
  auto options = std::make_shared<SmiOptions>();
  Command command =
      program.subcommand("smi", fmt::format("Print a result as nvidia-smi would: smi RESULT {}", kSmiUsage));
  command.argument("RESULT", options->result, "A file that --out has saved");
  options->reading.declare(command);
  command.action_with_other_words([options](const std::vector<std::string>& words) {
    print_smi(*options, words);
    return ExitStatus::Done;
  });
}

}  // namespace nvlsim
