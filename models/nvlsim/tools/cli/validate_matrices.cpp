#include "nvlsim/tools/cli/validate_matrices.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/cli/json_output.h"

namespace nvlsim {
namespace {

std::string test_of(const CopyBenchmark& benchmark) {
  return fmt::format("bench p2p --test {} --engine {}", copy_test_names()[index(benchmark.test)],
                     copy_engine_names()[index(benchmark.engine)]);
}

std::string verdict_text(const CopyMatrix& matrix, const MatrixVerdict& verdict) {
  constexpr std::size_t kMostSlowShown = 12;
  const auto range = [](const std::map<GpuPair, double>& rates) {
    const auto [low, high] =
        std::ranges::minmax_element(rates, {}, [](const auto& entry) { return entry.second; });
    return fmt::format("{:.1f} to {:.1f} GB/s", low->second, high->second);
  };
  std::string text = fmt::format(
      "{}\n  compared with {}, on {} pairs\n  measured {}, and predicted {}; the better pairs reach {:.0f}% "
      "of the model\n",
      matrix.title, test_of(*matrix.benchmark), matrix.gbytes_per_s.size(), range(matrix.gbytes_per_s),
      range(verdict.predicted_gbytes_per_s), 100 * verdict.usual_ratio);
  for (const auto& [place, shortfall] :
       std::span(verdict.slow).first(std::min(kMostSlowShown, verdict.slow.size())))
    text += fmt::format("  {} is {:.0f}% slow\n", place, 100 * shortfall);
  if (verdict.slow.size() > kMostSlowShown)
    text += fmt::format("  and {} more, which --json lists\n", verdict.slow.size() - kMostSlowShown);
  return verdict.slow.empty() ? text + "  no GPU or pair stands out\n" : text;
}

Json verdict_json(const CopyMatrix& matrix, const MatrixVerdict& verdict) {
  Json json{{"title", matrix.title},
            {"line", matrix.line},
            {"test", test_of(*matrix.benchmark)},
            {"usual_ratio", verdict.usual_ratio},
            {"slow", Json::array()}};
  for (const auto& [place, shortfall] : verdict.slow)
    json["slow"].push_back({{"place", place}, {"shortfall", shortfall}});
  for (const auto& [pair, rate] : matrix.gbytes_per_s)
    json["pairs"].push_back({{"row", pair.first},
                             {"column", pair.second},
                             {"measured_GBps", rate},
                             {"predicted_GBps", verdict.predicted_gbytes_per_s.at(pair)}});
  return json;
}

}  // namespace

std::string validate_matrices(const std::vector<CopyMatrix>& matrices, const System& system, bool as_json) {
  Json json{{"schema", "nvlsim.validation/1"},
            {"errors", Json::array()},
            {"readings", Json::array()},
            {"matrices", Json::array()},
            {"left_out", Json::array()}};
  std::string text;
  for (const CopyMatrix& matrix : matrices) {
    if (!matrix.benchmark) {
      text += fmt::format("Left out, as it is not modelled: {}\n", matrix.title);
      json["left_out"].push_back(matrix.title);
      continue;
    }
    const MatrixVerdict verdict = judge_matrix(matrix, system);
    text += verdict_text(matrix, verdict);
    json["matrices"].push_back(verdict_json(matrix, verdict));
  }
  if (json["matrices"].empty())
    throw InputError("found only tests that are not modelled, such as {}; expected copies between two GPUs",
                     in_quotes(matrices[0].title));
  return as_json ? json_text(json) : text;
}

}  // namespace nvlsim
