// What a command's file needs to join the command line. CLI11 is slow to compile, so only command.cpp sees
// it.
//
//   void add_systems_command(Command program) {
//     auto json = std::make_shared<bool>();
//     Command command = program.subcommand("systems", "List the presets");
//     command.flag("--json", *json, "Print JSON");
//     command.action([json] { ...; return ExitStatus::Done; });
//   }
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace nvlsim {

enum class ExitStatus : int { Done = 0, JobFailed = 1, BadInput = 2, Bug = 3 };

class Command {
 public:
  /// Builds the command line with `declare`, parses the arguments, runs the chosen action and reports errors.
  static ExitStatus run_program(int argc, char** argv, void (*declare)(Command program));

  Command subcommand(const std::string& name, const std::string& help);

  /// Values stay text, so that core/units.h reads them all and words the errors. Help shows a preset value.
  void option(const std::string& names, const std::string& placeholder, std::string& value,
              const std::string& help);
  /// Where the command writes. It may not be empty, and goes on the list of CommandFiles before the action
  /// runs.
  void output_file(const std::string& names, std::string& path, const std::string& help);
  void output_folder(const std::string& names, std::string& path, const std::string& help);
  void repeated_option(const std::string& names, const std::string& placeholder,
                       std::vector<std::string>& values, const std::string& help);
  void flag(const std::string& names, bool& value, const std::string& help);
  void argument(const std::string& name, std::string& value, const std::string& help);
  void optional_argument(const std::string& name, std::string& value, const std::string& help);
  void arguments(const std::string& name, std::vector<std::string>& values, const std::string& help);

  void action(std::function<ExitStatus()> run);
  /// For a command that speaks another program's language: `run` gets every word that was not declared.
  void action_with_other_words(std::function<ExitStatus(const std::vector<std::string>&)> run);

 private:
  Command(CLI::App& app, ExitStatus& status) : app_(&app), status_(&status) {}

  CLI::App* app_;
  ExitStatus* status_;
};

}  // namespace nvlsim
