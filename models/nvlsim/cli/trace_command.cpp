// nvlsim trace info|convert
#include <fmt/core.h>

#include <memory>

#include "nvlsim/cli/commands.h"
#include "nvlsim/core/input_error.h"
#include "nvlsim/core/units.h"
#include "nvlsim/trace/chakra_writer.h"
#include "nvlsim/trace/load.h"
#include "nvlsim/trace/rank_list.h"
#include "nvlsim/trace/read.h"
#include "nvlsim/trace/summary.h"

namespace nvlsim {
namespace {

struct TraceArguments {
  std::vector<std::string> paths;
  std::string gpus;
  std::string ranks;
  std::string groups;
  std::string size;
  std::string out;
  bool json = false;

  void declare(Command& command) {
    command.arguments("TRACE", paths, "Files, or a folder or archive with one for each rank");
    command.option("--gpus", "N", gpus, "The ranks of a job whose trace does not say");
    command.option("--groups", "FILE", groups, "Chakra's group file, if it does not lie beside the trace");
    command.option("--size", "SIZE", size, "The whole buffer of an MSCCL algorithm");
  }

  TraceRequest request() const {
    TraceRequest request{.paths = paths, .ranks = ranks, .groups_file = groups};
    if (!gpus.empty())
      request.gpus = with_context("--gpus", [&] { return as_rank_count(parse_integer(gpus)); });
    if (!size.empty()) request.size = with_context("--size", [&] { return parse_size(size); });
    return request;
  }
};

ExitStatus show_info(const TraceArguments& arguments) {
  const TraceRequest request = arguments.request();
  Capture capture = read_capture(request.paths, {request.gpus, request.groups_file, request.size});
  if (!capture.world_size && request.gpus > capture.ranks.rbegin()->first) capture.world_size = request.gpus;
  fmt::print("{}", arguments.json ? summary_json(capture) : summary_text(capture));
  return ExitStatus::Done;
}

ExitStatus save(const Workload& workload, const std::string& folder) {
  write_chakra(workload, folder);
  for (const std::string& note : workload.notes) fmt::print(stderr, "Note: {}\n", note);
  fmt::print(stderr, "Wrote {} ranks with {} operations\n", workload.ranks.size(),
             workload.collectives.size());
  return ExitStatus::Done;
}

void require_out(const std::string& folder) {
  if (folder.empty()) throw InputError("--out is missing; expected the folder for the Chakra files");
}

void add_info(Command trace) {
  auto arguments = std::make_shared<TraceArguments>();
  Command command = trace.subcommand("info", "Show a trace's format, ranks and operations");
  arguments->declare(command);
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return show_info(*arguments); });
}

void add_convert(Command trace) {
  auto arguments = std::make_shared<TraceArguments>();
  Command command = trace.subcommand("convert", "Write any trace as Chakra");
  arguments->declare(command);
  command.option("--ranks", "LIST", arguments->ranks, "One NVLink domain of a larger job, such as 0-7");
  command.option("--out", "FOLDER", arguments->out, "Where the Chakra files go");
  command.action([arguments] {
    require_out(arguments->out);
    return save(load_workload(arguments->request()), arguments->out);
  });
}

}  // namespace

void add_trace_command(Command program) {
  const Command trace = program.subcommand("trace", "Inspect, convert and generate traces");
  add_info(trace);
  add_convert(trace);
}

}  // namespace nvlsim
