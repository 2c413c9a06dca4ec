#include "nvlsim/monitoring/telemetry/smi_program.h"

#include <map>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/telemetry/smi.h"
#include "nvlsim/monitoring/telemetry/smi_queries.h"

namespace nvlsim {
namespace {

/// nvidia-smi has flags of two letters after one dash, which CLI11 cannot take.
class SmiArguments {
 public:
  explicit SmiArguments(const std::vector<std::string>& typed) {
    for (const std::string& word : typed) {
      for (const std::string_view part : split(word, '=')) words_.emplace_back(part);
    }
    const bool names_nvlink = std::erase(words_, "nvlink") > 0;
    const bool names_topo = std::erase(words_, "topo") > 0;
    while (next_ < words_.size()) take_flag(words_[next_++]);
    const bool asks_nothing = views.empty() && !lists && !shows_matrix && !queries && fields.empty();
    if (asks_nothing || names_nvlink == views.empty() || names_topo != shows_matrix)
      throw InputError("found {}; expected {}", in_quotes(join(typed, " ")), kSmiUsage);
  }

  std::vector<SmiView> views;
  SmiQuery query{};
  bool lists = false;
  bool shows_matrix = false;
  bool queries = false;
  std::vector<std::string> fields;
  bool has_header = true;

 private:
  void take_flag(const std::string& flag) {
    static const std::map<std::string_view, SmiView> plain{
        {"-s", SmiView::Status},      {"--status", SmiView::Status},
        {"-R", SmiView::Remote},      {"--remotelinkinfo", SmiView::Remote},
        {"-e", SmiView::Errors},      {"--errorcounters", SmiView::Errors},
        {"-ec", SmiView::LaneErrors}, {"--crcerrorcounters", SmiView::LaneErrors}};
    static const std::map<std::string_view, bool SmiArguments::*> switches{
        {"-L", &SmiArguments::lists},        {"--list-gpus", &SmiArguments::lists},
        {"-m", &SmiArguments::shows_matrix}, {"--matrix", &SmiArguments::shows_matrix},
        {"-q", &SmiArguments::queries},      {"--query", &SmiArguments::queries}};
    if (plain.contains(flag)) {
      views.push_back(plain.at(flag));
    } else if (switches.contains(flag)) {
      this->*switches.at(flag) = true;
    } else if (flag == "-gt" || flag == "--getthroughput") {
      views.push_back(choose(flag, value_of(flag), {"d", "r"}) == 0 ? SmiView::Data : SmiView::Raw);
    } else if (flag == "-i" || flag == "--id") {
      query.gpus = list_of(flag);
    } else if (flag == "-l" || flag == "--link") {
      query.link = static_cast<int>(require_in_range(
          with_context(flag, [&] { return parse_integer(value_of(flag)); }), 0, kMaxEndpointPorts - 1, flag));
    } else if (flag == "--query-gpu") {
      fields = list_of(flag);
    } else if (flag == "--format") {
      for (const std::string& option : list_of(flag))
        has_header &= choose(flag, option, {"noheader", "csv", "nounits"}) != 0;
    } else if (flag == "-re" || flag == "--reseterrorcounters") {
      throw InputError("{} cannot change a saved result; run it again with --reset-counters TIME", flag);
    } else {
      throw InputError("found {}; expected {}", in_quotes(flag), kSmiUsage);
    }
  }

  const std::string& value_of(const std::string& flag) {
    if (next_ == words_.size()) throw InputError("{} needs a value; expected {}", flag, kSmiUsage);
    return words_[next_++];
  }

  std::vector<std::string> list_of(const std::string& flag) {
    std::vector<std::string> items;
    for (const std::string_view item : split(value_of(flag), ',')) items.emplace_back(trim(item));
    return items;
  }

  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

}  // namespace

SmiOutput run_smi(const Host& host, std::size_t reading, const std::vector<std::string>& arguments) {
  SmiArguments asked(arguments);
  const Snapshot snapshot = host.snapshot(reading);
  const std::vector<const DeviceReading*> gpus = gpus_called(snapshot, asked.query.gpus);
  if (asked.lists) return {format_smi_list(gpus)};
  if (asked.shows_matrix) return {format_smi_topo(snapshot)};
  if (asked.queries) return {format_smi_query(host, gpus)};
  if (!asked.fields.empty()) return {format_smi_csv(host, gpus, asked.fields, asked.has_header)};
  SmiOutput output;
  for (const SmiView view : asked.views) {
    asked.query.view = view;
    output.text += format_smi(snapshot, asked.query);
    output.is_layout_assumed |= is_layout_assumed(view, host.parameters().link.generation);
  }
  return output;
}

}  // namespace nvlsim
