#include "nvlsim/data/scenario/flow_file.h"

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/data/trace/csv_table.h"

namespace nvlsim {
namespace {

/// The scoreboard labels each size of each flow with 16 bits.
constexpr std::size_t kMostSizes = 65'535;
constexpr int kLongestBurst = 1'000'000;

enum Column : std::uint8_t { SourceGpu, TargetGpu, Load, Sizes, Burst, Start, Duration, End };

const std::vector<std::string>& column_names() {
  static const std::vector<std::string> names{"source", "target", "load",     "payload",
                                              "burst",  "start",  "duration", "end"};
  return names;
}

int parse_gpu(std::string_view text, int gpus) {
  const std::string name = lower_case(text);
  const std::string_view number = trim(std::string_view(name).substr(name.starts_with("gpu") ? 3 : 0));
  return static_cast<int>(require_in_range(parse_integer(number), 0, gpus - 1));
}

double parse_load(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  const double load =
      is_percent ? parse_number(trim(text.substr(0, text.size() - 1))) / 100 : parse_number(text);
  if (load < 0 || load > 1) throw InputError("found {}; expected 0 to 1, or 0% to 100%", in_quotes(text));
  return load;
}

/// "256", "64 256" or, with weights, "64:3 256:1". A unit may stand apart from its number.
std::vector<TrafficFlow::Size> parse_sizes(std::string_view text, const LinkParameters& link) {
  std::vector<std::string> items;
  for (const std::string_view word : words_of(text, " \t")) {
    if (items.empty() || std::isdigit(static_cast<unsigned char>(word.front())) != 0) items.emplace_back();
    items.back() += word;
  }
  std::vector<TrafficFlow::Size> sizes;
  for (const std::string_view item : items) {
    const std::size_t colon = item.find(':');
    const double weight = colon == std::string_view::npos ? 1 : parse_number(item.substr(colon + 1));
    if (weight <= 0 || weight > 1e9)
      throw InputError("found {}; expected a weight above 0, as in 64:3", in_quotes(item));
    sizes.push_back({parse_payload(item.substr(0, colon), link), weight});
  }
  return sizes;
}

TrafficFlow parse_flow(CsvTable::Cells cells, const CsvTable& table, const System& system,
                       int payload_bytes) {
  TrafficFlow flow{.sizes = {{payload_bytes, 1}}};
  const auto read = [&](Column column, auto parse) {
    if (column <= Load || !cells[column].empty())
      with_context(column_names()[column], [&] { parse(table.with_decimal_point(cells[column])); });
  };
  const int gpus = system.topology.gpu_count();
  read(SourceGpu, [&](const auto& cell) { flow.source = parse_gpu(cell, gpus); });
  read(TargetGpu, [&](const auto& cell) { flow.target = parse_gpu(cell, gpus); });
  read(Load, [&](const auto& cell) { flow.load = parse_load(cell); });
  read(Sizes, [&](const auto& cell) { flow.sizes = parse_sizes(cell, system.parameters.values().link); });
  read(Burst, [&](const auto& cell) {
    flow.burst = static_cast<int>(require_in_range(parse_integer(cell), 1, kLongestBurst));
  });
  read(Start, [&](const auto& cell) { flow.start = parse_time(cell); });
  read(Duration, [&](const auto& cell) { flow.end = later_by(flow.start, parse_time(cell)); });
  read(End, [&](const auto& cell) {
    if (flow.end != kNever && flow.end != parse_time(cell))
      throw InputError("found {}, which is not the start and the duration together", in_quotes(cell));
    flow.end = parse_time(cell);
  });
  if (flow.source == flow.target)
    throw InputError("gpu{} sends to itself; expected another target", flow.source);
  if (flow.end <= flow.start)
    throw InputError("the flow ends at {}; expected a time after its start", exact_time(flow.end));
  return flow;
}

}  // namespace

int parse_payload(std::string_view text, const LinkParameters& link) {
  const std::int64_t bytes = parse_size(text);
  if (bytes < 1 || bytes > link.framing.max_payload_bytes)
    throw InputError("found {}; expected 1 to {}, which is link.max_payload_bytes", bytes,
                     link.framing.max_payload_bytes);
  if (bytes > kMaxMaskedBytes && bytes % kFlitBytes != 0) {
    throw InputError("found {}; above {} bytes a packet has no byte enables, so expected a multiple of {}",
                     bytes, kMaxMaskedBytes, kFlitBytes);
  }
  return static_cast<int>(bytes);
}

void read_flow_file(const std::string& path, const System& system, SyntheticTraffic& traffic) {
  const std::string bytes = read_file(path);
  with_context(printable(path), [&] {
    const std::string text = without_markup(bytes);
    std::optional<CsvTable> table = CsvTable::find(text, column_names());
    if (!table) throw InputError("found no header; expected source,target,load");
    std::size_t sizes = 0;
    table->for_each_row([&](const std::string& note) { traffic.notes.push_back(note); },
                        [&](CsvTable::Cells cells) {
                          traffic.flows.push_back(parse_flow(cells, *table, system, traffic.payload_bytes));
                          sizes += traffic.flows.back().sizes.size();
                          if (sizes > kMostSizes)
                            throw InputError("the flows have more than the limit of {} sizes in all",
                                             kMostSizes);
                        });
    if (std::ranges::none_of(traffic.flows, &TrafficFlow::load))
      throw InputError("has no flow with a load above 0");
  });
}

}  // namespace nvlsim
