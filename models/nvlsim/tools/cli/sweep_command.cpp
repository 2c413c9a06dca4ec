#include <memory>

#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/study_options.h"
#include "nvlsim/tools/study/csv.h"

namespace nvlsim {

void add_sweep_command(Command program) {
  auto options = std::make_shared<StudyOptions>();
  Command command =
      program.subcommand("sweep", "Run a command over a grid, a list or a sample, and print CSV");
  options->declare(command);
  command.action([options] {
    const Study study = options->read(StudyKind::Sweep);
    return options->run(study, [&](const StudyRow& row) {
      if (options->saves_table()) return;
      if (row.number == 0) print_text(csv_header(study));
      print_text(csv_line(study, row));
    });
  });
}

}  // namespace nvlsim
