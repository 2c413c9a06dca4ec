#include <memory>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/report/report.h"

namespace nvlsim {
namespace {

struct ReportOptions {
  std::vector<std::string> paths;
  std::string html;
};

ExitStatus run(const ReportOptions& options) {
  const report::Page page = report::make_page(options.paths);
  if (!options.html.empty()) write_file(options.html, to_html(page));
  for (const auto& [subject, text] : page.findings)
    print_text(fmt::format("{}{}{}\n", subject, subject.empty() ? "" : ": ", printable(text)));
  return ExitStatus::Done;
}

}  // namespace

void add_report_command(Command program) {
  auto options = std::make_shared<ReportOptions>();
  Command command = program.subcommand("report", "Say what limited a run, and draw why");
  command.arguments("RESULT", options->paths,
                    "What --out has saved: results, or the CSV of a sweep or a campaign");
  command.output_file("--html", options->html, "Write the report, as one file that works offline");
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
