#include <memory>

#include <map>
#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/telemetry/smi.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/reading_options.h"

namespace nvlsim {
namespace {

constexpr std::string_view kSmiUsage = "nvlink -s|-e|-ec|-R|-gt d|-gt r [-i GPU] [-l LINK]";

struct SmiOptions {
  std::string result;
  ReadingOptions reading;
};

/// nvidia-smi has flags of two letters after one dash, which CLI11 cannot take.
class SmiArguments {
 public:
  explicit SmiArguments(const std::vector<std::string>& typed) {
    for (const std::string& word : typed) {
      for (const std::string_view part : split(word, '=')) words_.emplace_back(part);
    }
    const bool names_nvlink = std::erase(words_, "nvlink") > 0;
    while (next_ < words_.size()) take_flag(words_[next_++]);
    if (!names_nvlink || views.empty())
      throw InputError("found {} after the result; expected {}", in_quotes(join(typed, " ")), kSmiUsage);
  }

  std::vector<SmiView> views;
  SmiQuery query{};

 private:
  void take_flag(const std::string& flag) {
    static const std::map<std::string_view, SmiView> plain{
        {"-s", SmiView::Status},      {"--status", SmiView::Status},
        {"-R", SmiView::Remote},      {"--remotelinkinfo", SmiView::Remote},
        {"-e", SmiView::Errors},      {"--errorcounters", SmiView::Errors},
        {"-ec", SmiView::LaneErrors}, {"--crcerrorcounters", SmiView::LaneErrors}};
    if (plain.contains(flag)) {
      views.push_back(plain.at(flag));
    } else if (flag == "-gt" || flag == "--getthroughput") {
      views.push_back(choose(flag, value_of(flag), {"d", "r"}) == 0 ? SmiView::Data : SmiView::Raw);
    } else if (flag == "-i" || flag == "--id") {
      for (const std::string_view id : split(value_of(flag), ',')) query.gpus.emplace_back(id);
    } else if (flag == "-l" || flag == "--link") {
      query.link = read_int(flag, value_of(flag), 0, kMaxEndpointPorts - 1);
    } else if (flag == "-re" || flag == "--reseterrorcounters") {
      throw InputError("{} cannot change a saved result; run it again with --reset-counters TIME", flag);
    } else {
      throw InputError("found {}; expected --at, --node, or {}", in_quotes(flag), kSmiUsage);
    }
  }

  const std::string& value_of(const std::string& flag) {
    if (next_ == words_.size()) throw InputError("{} needs a value; expected {}", flag, kSmiUsage);
    return words_[next_++];
  }

  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

void print_smi(const SmiOptions& options, const std::vector<std::string>& words) {
  SmiArguments arguments(words);
  const Result result = read_saved_result(options.result);
  const Host host(result, options.reading.node());
  const Snapshot snapshot = host.snapshot(options.reading.reading_of(host));
  for (const SmiView view : arguments.views) {
    arguments.query.view = view;
    print_text(format_smi(snapshot, arguments.query));
    if (is_layout_assumed(view, host.parameters().link.generation))
      tell("note: this layout is assumed, as no whole output of the real tool is public");
  }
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
