#include "nvlsim/tools/cli/command.h"

#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/out_of_memory.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/cli/output.h"

namespace nvlsim {
namespace {

constexpr const char* kExamples = R"(Examples:
  nvlsim bench all_reduce -b 1K -e 1G -f 4 --system hgx-b200
  nvlsim bench all_reduce --fault 'kind=ber target=gpu0.link3.rx ber=3e-4' --baseline --out result.json
  nvlsim smi result.json nvlink -e -i 0
  nvlsim help bench)";

const CLI::App& innermost_chosen(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : innermost_chosen(*app.get_subcommands().front());
}

/// CLI11 only lists the words that it could not place; this names the nearest that it knows.
void refuse_unknown_words(const CLI::App& program) {
  const std::vector<std::string> words = program.remaining(true);
  if (words.empty()) return;
  const CLI::App& app = innermost_chosen(program);
  const std::string& word = words.front();
  std::vector<std::string> known;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    throw unknown_name("option", word.substr(0, word.find('=')), known);
  }
  if (word.find('=') != std::string::npos)
    throw InputError("found {} on its own; expected it after a --set, or within the quotes of a --fault",
                     in_quotes(word));
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  throw unknown_name(known.empty() ? "argument" : "command", word, known);
}

CLI::Option* add_output(CLI::App& app, const std::string& names, std::string& path, const std::string& help,
                        void (*note)(const std::string&)) {
  const auto take = [names, &path, note](const std::string& value) {
    if (trim(value).empty()) throw InputError("{} is empty; expected where to write", names);
    path = value;
    note(path);
  };
  return app.add_option_function<std::string>(names, take, help)->take_last();
}

/// Last first, as CLI11 takes them. It would give "--out=" the next word for its value.
std::vector<std::string> words_to_parse(int argc, char** argv) {
  std::vector<std::string> words;
  for (int n = argc - 1; n > 0; --n) {
    std::string_view word = argv[n];
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.emplace_back();
      word.remove_suffix(1);
    }
    words.emplace_back(word);
  }
  return words;
}

void parse(CLI::App& program, int argc, char** argv) {
  std::vector<std::string> words = words_to_parse(argc, argv);
  if (words.empty()) throw InputError("expected a command\n\n{}", trim(program.help()));
  if (words.back() == "help") {
    words.pop_back();
    words.insert(words.begin(), "--help");
  }
  try {
    program.parse(words);
  } catch (const CLI::Success& help) {
    program.exit(help);
  } catch (const CLI::ParseError& error) {
    refuse_unknown_words(program);
    throw InputError("{}; see --help", printable(error.what()));
  }
}

ExitStatus report(const std::exception& error) {
  if (is_out_of_memory(error)) {
    tell("nvlsim: {}", out_of_memory_message());
    return ExitStatus::BadInput;
  }
  tell("nvlsim: internal error, please report it: {}", error.what());
  return ExitStatus::Bug;
}

void prepare_process() {
  // Passing `ulimit -f` then fails a write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // A file that took the number of a closed stream would get what is printed there.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace

ExitStatus Command::run_program(int argc, char** argv, void (*declare)(Command program)) {
  prepare_process();
  try {
    const CommandFiles files;
    ExitStatus status = ExitStatus::Done;
    CLI::App program("A cycle-approximate model of NVLink and NVSwitch", "nvlsim");
    program.set_version_flag("--version", "nvlsim " NVLSIM_VERSION);
    declare(Command(program, status));
    program.footer(kExamples);
    parse(program, argc, argv);
    Output(stdout).flush();
    return status;
  } catch (const InputError& error) {
    tell("nvlsim: {}", error.what());
    return ExitStatus::BadInput;
  } catch (const std::exception& error) {
    return report(error);
  }
}

Command Command::subcommand(const std::string& name, const std::string& help) {
  app_->require_subcommand(1);
  return {*app_->add_subcommand(name, help)->require_subcommand(0, 1), *status_};
}

void Command::option(const std::string& names, const std::string& placeholder, std::string& value,
                     const std::string& help) {
  app_->add_option(names, value, help)->type_name(placeholder)->default_str(value)->take_last();
}

void Command::output_file(const std::string& names, std::string& path, const std::string& help) {
  add_output(*app_, names, path, help, note_output_file)->type_name("FILE");
}

void Command::output_folder(const std::string& names, std::string& path, const std::string& help) {
  add_output(*app_, names, path, help, note_output_folder)->type_name("FOLDER");
}

void Command::repeated_option(const std::string& names, const std::string& placeholder,
                              std::vector<std::string>& values, const std::string& help) {
  app_->add_option(names, values, help)->type_name(placeholder)->allow_extra_args(false);
}

void Command::flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help);
}

void Command::argument(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->type_name("")->required();
}

void Command::optional_argument(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->type_name("");
}

void Command::arguments(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_->add_option(name, values, help)->type_name("")->required();
}

void Command::action_with_other_words(std::function<ExitStatus(const std::vector<std::string>&)> run) {
  app_->allow_extras();
  action([app = app_, run = std::move(run)] { return run(app->remaining()); });
}

void Command::action(std::function<ExitStatus()> run) {
  app_->callback([status = status_, run = std::move(run)] { *status = run(); });
}

}  // namespace nvlsim
