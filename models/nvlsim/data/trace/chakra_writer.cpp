#include "nvlsim/data/trace/chakra_writer.h"

#include <fmt/format.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>
#include <filesystem>
#include <list>
#include <set>
#include <span>
#include <utility>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/formats/chakra_schema.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

using namespace chakra;
using protozero::pbf_writer;
using NodeIds = std::vector<std::uint64_t>;

/// ASTRA-sim reads a group's name as a number, and takes 0 for every rank.
std::string group_name(std::uint32_t group) { return std::to_string(group + 1); }

class NodeRecord {
 public:
  NodeRecord(std::uint64_t id, NodeType type, const std::string& name, const NodeIds& after) {
    writer_.add_uint64(Id, id);
    writer_.add_string(Name, name);
    writer_.add_enum(TypeOfNode, static_cast<std::int32_t>(type));
    writer_.add_packed_uint64(DataDeps, after.begin(), after.end());
    attribute("is_cpu_op").add_bool(Bool, false);
  }

  pbf_writer attribute(const char* key) {
    pbf_writer attribute(writer_, Attribute);
    attribute.add_string(Key, key);
    return attribute;
  }

  void set_duration(Time duration) {
    writer_.add_uint64(DurationMicros, (duration + kMicrosecond / 2) / kMicrosecond);
    if (duration % kMicrosecond != 0) attribute("duration_ps").add_int64(Int64, duration);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
  pbf_writer writer_{bytes_};
};

void add_tally(pbf_writer& metadata, const char* key, const Coverage::Tally& tally) {
  const std::array figures{tally.count, tally.untimed, tally.timed,
                           static_cast<std::int64_t>(std::min(tally.bytes, 0x1p61))};
  pbf_writer attribute(metadata, kMetadataAttributeField);
  attribute.add_string(Key, key);
  pbf_writer(attribute, Int64List).add_packed_int64(kValuesField, figures.begin(), figures.end());
}

std::string metadata_of(const Workload& workload) {
  std::string bytes;
  pbf_writer metadata(bytes);
  metadata.add_string(kVersionField, "0.0.4");
  if (workload.coverage && workload.coverage->left_out.count > 0) {
    add_tally(metadata, "modelled", workload.coverage->modelled);
    add_tally(metadata, "left_out", workload.coverage->left_out);
    pbf_writer unit(metadata, kMetadataAttributeField);
    unit.add_string(Key, "unit");
    unit.add_string(String, workload.coverage->unit);
  }
  return bytes;
}

class RankWriter {
 public:
  RankWriter(const Workload& workload, int rank) : workload_(workload), rank_(rank) {
    append(metadata_of(workload));
    for (const Step& step : workload.ranks[rank]) add_step(step);
    if (next_id_ == 0) add_step({});  // a file without nodes would pass for a truncated one
  }

  const std::string& bytes() const { return file_; }

 private:
  void append(const std::string& record) {
    protozero::add_varint_to_buffer(&file_, record.size());
    file_ += record;
  }

  std::uint64_t append(const NodeRecord& node) {
    append(node.bytes());
    return next_id_++;
  }

  /// Readers let a stream compute one thing at a time, so a step may only continue one whose end it waits
  /// for.
  std::int64_t stream_for(const Step& step) {
    const auto tail =
        std::ranges::find_if(step.after, [&](std::uint32_t earlier) { return stream_after_[earlier]; });
    const std::int64_t stream =
        tail == step.after.end() ? ++stream_count_ : std::exchange(stream_after_[*tail], 0);
    stream_after_.push_back(stream);
    return stream;
  }

  void add_step(const Step& step) {
    NodeIds after;
    for (const std::uint32_t earlier : step.after)
      after.insert(after.end(), ends_[earlier].begin(), ends_[earlier].end());
    const std::int64_t stream = stream_for(step);
    if (step.compute_time > 0 || !step.collective) {
      NodeRecord node(next_id_, ComputeNode, "compute", after);
      node.set_duration(step.compute_time);
      node.attribute("stream").add_int64(Int64, stream);
      after = {append(node)};
    }
    ends_.push_back(step.collective ? add_communication(workload_.collectives[*step.collective], after)
                                    : after);
  }

  NodeIds add_communication(const Collective& collective, const NodeIds& after) {
    const std::vector<int>& members = workload_.groups[collective.group];
    const std::size_t own = position_of(rank_, members).value();
    const int next = members[(own + 1) % members.size()];
    const int previous = members[(own + members.size() - 1) % members.size()];
    switch (collective.kind) {
      case CollectiveKind::Send:
        return {own == 0 ? add_transfer(collective, rank_, next, after)
                         : add_transfer(collective, previous, rank_, after)};
      case CollectiveKind::SendRecv:
        return {add_transfer(collective, rank_, next, after),
                add_transfer(collective, previous, rank_, after)};
      default: return {add_collective(collective, own, after)};
    }
  }

  std::uint64_t add_transfer(const Collective& collective, int source, int destination,
                             const NodeIds& after) {
    const bool sends = source == rank_;
    NodeRecord node(next_id_, sends ? SendNode : RecvNode, sends ? "send" : "recv", after);
    if (collective.recorded_time) node.set_duration(*collective.recorded_time);
    node.attribute("comm_size").add_int64(Int64, collective.bytes);
    node.attribute("comm_src").add_int32(Int32, source);
    node.attribute("comm_dst").add_int32(Int32, destination);
    node.attribute("comm_tag")
        .add_int32(Int32, static_cast<std::int32_t>(&collective - workload_.collectives.data()));
    return append(node);
  }

  std::uint64_t add_collective(const Collective& collective, std::size_t own, const NodeIds& after) {
    const auto size = std::ssize(workload_.groups[collective.group]);
    const auto operation = static_cast<Operation>(collective.kind);
    NodeRecord node(next_id_, CollectiveNode, std::string(name_of(operation)), after);
    if (collective.recorded_time) node.set_duration(*collective.recorded_time);
    node.attribute("comm_type")
        .add_int64(Int64, std::ranges::find(kCommTypes, operation) - kCommTypes.begin());
    node.attribute("comm_size")
        .add_int64(Int64, operation == Operation::AllGather ? (collective.bytes + size - 1) / size
                                                            : collective.bytes);
    node.attribute("pg_name").add_string(String, group_name(collective.group));
    if (has_root(operation)) {
      node.attribute("root").add_int32(Int32, collective.root);
    }
    if (collective.by_copy_engine) node.attribute("by_copy_engine").add_bool(Bool, true);
    if (collective.kernel != KernelKind::Any)
      node.attribute("kernel_kind").add_string(String, kernel_kind_names()[index(collective.kernel)]);
    if (collective.summed_bytes > 0) node.attribute("summed_bytes").add_int64(Int64, collective.summed_bytes);
    const std::span row = collective.splits.empty() ? std::span(collective.shares)
                                                    : std::span(collective.splits).subspan(own * size, size);
    if (!row.empty()) {
      pbf_writer attribute = node.attribute("split_sizes");
      pbf_writer(attribute, Int64List).add_packed_int64(kValuesField, row.begin(), row.end());
    }
    return append(node);
  }

  const Workload& workload_;
  int rank_;
  std::string file_;
  std::uint64_t next_id_ = 0;
  std::vector<NodeIds> ends_;               // by step: the nodes with which it ends
  std::vector<std::int64_t> stream_after_;  // by step: the stream whose tail it is, or 0
  std::int64_t stream_count_ = 0;
};

std::string group_file(const Workload& workload) {
  std::set<std::uint32_t> used;
  for (const Collective& collective : workload.collectives) {
    if (is_plain_collective(static_cast<Operation>(collective.kind))) used.insert(collective.group);
  }
  std::vector<std::string> lines;
  lines.reserve(used.size());
  for (const std::uint32_t group : used)
    lines.push_back(
        fmt::format("  \"{}\": [{}]", group_name(group), fmt::join(workload.groups[group], ", ")));
  return lines.empty() ? "" : fmt::format("{{\n{}\n}}\n", join(lines, ",\n"));
}

}  // namespace

std::vector<std::string> chakra_notes(const Workload& workload) {
  std::vector<std::string> notes;
  const auto note = [&](std::string_view what, auto applies) {
    if (const auto count = std::ranges::count_if(workload.collectives, applies); count > 0)
      notes.push_back(fmt::format("ASTRA-sim {}; this trace has {}", what, count));
  };
  note("cannot run a reduce, and stops at the first",
       [](const Collective& c) { return c.kind == CollectiveKind::Reduce; });
  note("does not simulate a broadcast, but gives it its recorded time, or 1 ns without one",
       [](const Collective& c) { return c.kind == CollectiveKind::Broadcast; });
  note("gives equal shares to uneven collectives, gathers and scatters",
       [](const Collective& c) { return !c.splits.empty() || !c.shares.empty(); });
  const auto is_brief = [](const Step& step) {
    return step.compute_time > 0 && step.compute_time < kMicrosecond / 2;
  };
  if (std::ranges::any_of(workload.ranks,
                          [&](const auto& steps) { return std::ranges::any_of(steps, is_brief); }))
    notes.emplace_back("ASTRA-sim reads times in whole microseconds, so it loses compute of under 0.5 us");
  if (workload.single_kernel)
    notes.emplace_back(
        "Chakra keeps the algorithm's sends, but neither its protocol nor that they share one kernel");
  return notes;
}

void write_chakra(const Workload& workload, const std::string& folder) {
  const auto rank_file = [&](int rank) { return fmt::format("{}/trace.{}.et", folder, rank); };
  // Ranks of an older trace would be read as part of this one.
  std::vector<std::string> stale;
  std::error_code error;
  for (auto rank = static_cast<int>(workload.ranks.size()); std::filesystem::exists(rank_file(rank), error);
       ++rank)
    require_not_input(stale.emplace_back(rank_file(rank)));

  const DraftFolder made(folder);
  std::list<DraftFile> files;
  const auto draft = [&](const std::string& path, std::string_view content) {
    files.emplace_back(path).write(content);
    files.back().close();
  };
  for (int rank = 0; rank < std::ssize(workload.ranks); ++rank)
    draft(rank_file(rank), RankWriter(workload, rank).bytes());
  if (const std::string groups = group_file(workload); !groups.empty())
    draft(folder + "/groups.json", groups);

  const SignalsHeld held;
  for (DraftFile& file : files) file.commit();
  for (const std::string& file : stale) std::filesystem::remove(file, error);
}

}  // namespace nvlsim
