// nvlsim trace info|convert|generate
#include <fmt/core.h>

#include <array>
#include <memory>
#include <variant>

#include "nvlsim/cli/commands.h"
#include "nvlsim/core/input_error.h"
#include "nvlsim/core/units.h"
#include "nvlsim/trace/chakra_writer.h"
#include "nvlsim/trace/generate.h"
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

void print_notes(const std::vector<std::string>& notes) {
  std::fflush(stdout);
  for (const std::string& note : notes) fmt::print(stderr, "Note: {}\n", note);
}

ExitStatus show_info(const TraceArguments& arguments) {
  const TraceRequest request = arguments.request();
  Capture capture = read_capture(request.paths, {request.gpus, request.groups_file, request.size});
  if (!capture.world_size && request.gpus > capture.ranks.rbegin()->first) capture.world_size = request.gpus;
  fmt::print("{}", arguments.json ? summary_json(capture) : summary_text(capture));
  print_notes(summary_notes(capture));
  return ExitStatus::Done;
}

ExitStatus save(const Workload& workload, const std::string& folder) {
  write_chakra(workload, folder);
  print_notes(workload.notes);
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

struct ModelOption {
  const char* flag;
  std::variant<std::int64_t ModelStep::*, double ModelStep::*> field;
  const char* help;
};

constexpr auto kModelOptions = std::to_array<ModelOption>({
    {"--layers", &ModelStep::layers, "Transformer layers"},
    {"--hidden", &ModelStep::hidden, "Width of the model"},
    {"--kv-hidden", &ModelStep::kv_hidden, "Key-value heads times their width"},
    {"--ffn-hidden", &ModelStep::ffn_hidden, "Width of the feed-forward block, or of one expert"},
    {"--experts", &ModelStep::experts, "Experts in each layer"},
    {"--top-k", &ModelStep::top_k, "Experts for each token"},
    {"--expert-skew", &ModelStep::expert_skew, "Zipf exponent of the experts' popularity; 0 is even"},
    {"--tp", &ModelStep::tensor_parallel, "Tensor parallelism"},
    {"--pp", &ModelStep::pipeline_parallel, "Pipeline parallelism"},
    {"--dp", &ModelStep::data_parallel, "Data parallelism"},
    {"--ep", &ModelStep::expert_parallel, "Expert parallelism, among the data-parallel replicas"},
    {"--tokens", &ModelStep::tokens, "Tokens in a microbatch; for decoding, its sequences"},
    {"--microbatches", &ModelStep::microbatches, "Microbatches in the step"},
    {"--tflops", &ModelStep::tflops, "What one GPU sustains, in TFLOP/s"},
    {"--memory-tbps", &ModelStep::memory_tbps, "What its memory sustains, in TB/s"},
    {"--seed", &ModelStep::seed, "Decides which experts are popular"},
});

struct GenerateArguments {
  std::string kind;
  std::array<std::string, kModelOptions.size()> values;
  std::string out;

  ModelStep model() const {
    ModelStep model{.is_training = choose("kind of step", kind, {"training", "inference"}) == 0};
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto& field = kModelOptions[i].field;
      with_context(kModelOptions[i].flag, [&] {
        if (field.index() == 0) model.*std::get<0>(field) = parse_integer(values[i]);
        if (field.index() == 1) model.*std::get<1>(field) = parse_number(values[i]);
      });
    }
    return model;
  }
};

void add_generate(Command trace) {
  auto arguments = std::make_shared<GenerateArguments>();
  Command command = trace.subcommand("generate", "Make a transformer's step from its shape, as Chakra");
  command.argument("KIND", arguments->kind, "training or inference");
  for (std::size_t i = 0; i < kModelOptions.size(); ++i) {
    const ModelOption& option = kModelOptions[i];
    arguments->values[i] =
        std::visit([](auto field) { return fmt::format("{}", ModelStep{}.*field); }, option.field);
    command.option(option.flag, "N", arguments->values[i], option.help);
  }
  command.option("--out", "FOLDER", arguments->out, "Where the Chakra files go");
  command.action([arguments] {
    require_out(arguments->out);
    return save(generate_step(arguments->model()), arguments->out);
  });
}

}  // namespace

void add_trace_command(Command program) {
  const Command trace = program.subcommand("trace", "Inspect, convert and generate traces");
  add_info(trace);
  add_convert(trace);
  add_generate(trace);
}

}  // namespace nvlsim
