// nvlsim trace info|convert|generate
#include <fmt/core.h>

#include <array>
#include <memory>
#include <variant>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/chakra_writer.h"
#include "nvlsim/data/trace/generate.h"
#include "nvlsim/data/trace/read.h"
#include "nvlsim/data/trace/summary.h"
#include "nvlsim/engine/flow/size_inference.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/trace_options.h"

namespace nvlsim {
namespace {

struct TraceArguments {
  TraceOptions trace;
  std::string out;
  bool json = false;
};

void print_notes(const std::vector<std::string>& notes) {
  Output(stdout).flush();
  for (const std::string& note : notes) tell("Note: {}", note);
}

ExitStatus show_info(const TraceArguments& arguments) {
  const TraceRequest request = arguments.trace.request();
  Capture capture = read_capture(request.paths, {request.gpus, request.groups_file, request.size});
  if (!capture.world_size && request.gpus > capture.ranks.rbegin()->first) capture.world_size = request.gpus;
  print_text(arguments.json ? summary_json(capture) : summary_text(capture));
  if (arguments.json) print_notes(omissions_of(capture).notes());
  print_notes(summary_notes(capture));
  return ExitStatus::Done;
}

ExitStatus save(const Workload& workload, const std::string& folder) {
  write_chakra(workload, folder);
  if (workload.coverage) print_notes({workload.coverage->sentence()});
  print_notes(workload.notes);
  print_notes(chakra_notes(workload));
  tell("Wrote {} ranks with {} operations", workload.ranks.size(), workload.collectives.size());
  return ExitStatus::Done;
}

void require_out(const std::string& folder) {
  if (folder.empty()) throw InputError("--out is missing; expected the folder for the Chakra files");
}

void add_info(Command trace) {
  auto arguments = std::make_shared<TraceArguments>();
  Command command = trace.subcommand("info", "Show a trace's format, ranks and operations");
  arguments->trace.declare(command);
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return show_info(*arguments); });
}

void add_convert(Command trace) {
  auto arguments = std::make_shared<TraceArguments>();
  Command command = trace.subcommand("convert", "Write any trace as Chakra");
  arguments->trace.declare(command);
  arguments->trace.declare_ranks(command);
  command.output_folder("--out", arguments->out, "Where the Chakra files go");
  command.action([arguments] {
    require_out(arguments->out);
    return save(load_sized_workload(arguments->trace.request()), arguments->out);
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
    {"--shared-experts", &ModelStep::shared_experts, "Experts that every token uses, on its own GPU"},
    {"--dense-layers", &ModelStep::dense_layers, "The first layers, which have no experts"},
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
  std::string shape = "llama3-70b";
  std::string dispatch_type;
  std::array<std::string, kModelOptions.size()> values;
  std::string out;

  ModelStep model() const {
    constexpr std::int64_t kDecodedSequences = 128;
    ModelStep model =
        choose("--model", shape, {"llama3-70b", "deepseek-v3"}) == 0 ? ModelStep() : deepseek_v3();
    const std::size_t step = choose("kind of step", kind, {"training", "inference", "prefill", "decode"});
    model.is_training = step == 0;
    if (step == 3) model.tokens = kDecodedSequences;
    if (!dispatch_type.empty()) model.dispatch_type = dispatch_type;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i].empty()) continue;
      const auto& field = kModelOptions[i].field;
      with_context(kModelOptions[i].flag, [&] {
        if (const auto* count = std::get_if<std::int64_t ModelStep::*>(&field)) {
          model.** count = parse_integer(values[i]);
        } else {
          model.*std::get<double ModelStep::*>(field) = parse_number(values[i]);
        }
      });
    }
    return model;
  }
};

void add_generate(Command trace) {
  auto arguments = std::make_shared<GenerateArguments>();
  Command command = trace.subcommand("generate", "Make a transformer's step from its shape, as Chakra");
  command.argument("KIND", arguments->kind,
                   "training or inference; or prefill and decode, which is inference with 128 tokens");
  command.option("--model", "llama3-70b|deepseek-v3", arguments->shape,
                 "Gives the defaults; those below are the first's");
  command.option("-d,--datatype", "TYPE", arguments->dispatch_type,
                 "Of the tokens in a dispatch, such as bfloat16, fp8 or nvfp4");
  for (std::size_t i = 0; i < kModelOptions.size(); ++i) {
    const ModelOption& option = kModelOptions[i];
    const std::string help = std::visit(
        [&](auto field) { return fmt::format("{} ({})", option.help, ModelStep{}.*field); }, option.field);
    command.option(option.flag, "N", arguments->values[i], help);
  }
  command.output_folder("--out", arguments->out, "Where the Chakra files go");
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
