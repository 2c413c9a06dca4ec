#include "nvlsim/tools/validation/measurements.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

constexpr std::string_view kCollectivesCsv =
#include "collectives.inc"
    ;
constexpr std::string_view kCopiesCsv =
#include "copies.inc"
    ;
constexpr std::string_view kFoldsCsv =
#include "folds.inc"
    ;

using Cells = std::vector<std::string_view>;

template <class Row>
std::vector<Row> read_rows(std::string_view csv, Row (*read)(const Cells&)) {
  std::vector<Row> rows;
  for (const std::string_view line : words_of(csv.substr(csv.find('\n')), "\n"))
    rows.push_back(read(split(line, ',')));
  return rows;
}

MeasuredRow read_measurement(const Cells& cells) {
  const bool is_superseded = cells.at(9) == "old nccl";
  const Variant variant{
      static_cast<Protocol>(choose("protocol", cells.at(8), protocol_names())),
      is_superseded ? Library::Auto : static_cast<Library>(choose("kernels", cells.at(9), library_names())),
      expert_kernel_named(cells.at(3)), std::string(cells.at(10)), is_superseded};
  return {std::string(cells.at(0)),
          std::string(cells.at(1)),
          static_cast<int>(parse_integer(cells.at(2))),
          is_for_experts(variant.kernel) ? CollectiveKind::AllToAll : benchmark_kind(cells.at(3)),
          static_cast<Algorithm>(choose("algorithm", cells.at(4), algorithm_names())),
          static_cast<Launch>(choose("launch", cells.at(5), launch_names())),
          parse_size(cells.at(6)),
          parse_number(cells.at(7)),
          variant};
}

Fold read_fold(const Cells& cells) {
  Fold fold{std::string(cells.at(0)), std::string(cells.at(1)), std::string(cells.at(2))};
  for (const std::string_view setting : words_of(cells.at(3))) {
    const Cells parts = split(setting, '=');
    fold.values.emplace_back(parts.at(0), parts.at(1));
  }
  return fold;
}

CopyMeasurement read_copy_measurement(const Cells& cells) {
  return {std::string(cells.at(0)),
          std::string(cells.at(1)),
          static_cast<int>(parse_integer(cells.at(2))),
          cells.at(3) == "host_staged",
          {static_cast<CopyTest>(choose("test", cells.at(4), copy_test_names())),
           static_cast<CopyEngine>(choose("engine", cells.at(5), copy_engine_names()))},
          parse_number(cells.at(6))};
}

}  // namespace

const std::vector<Fold>& bundled_folds() {
  static const std::vector<Fold> rows = read_rows(kFoldsCsv, read_fold);
  return rows;
}

const std::vector<MeasuredRow>& bundled_measurements() {
  static const std::vector<MeasuredRow> rows = read_rows(kCollectivesCsv, read_measurement);
  return rows;
}

const std::vector<CopyMeasurement>& bundled_copy_measurements() {
  static const std::vector<CopyMeasurement> rows = read_rows(kCopiesCsv, read_copy_measurement);
  return rows;
}

}  // namespace nvlsim
