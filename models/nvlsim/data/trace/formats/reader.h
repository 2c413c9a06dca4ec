// One reader for each format. reader.cpp holds the table that chooses among them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/read.h"

namespace nvlsim {

/// The members of Chakra's groups, by name.
using GroupTable = std::map<std::string, std::vector<int>>;

struct ReadContext {
  ReadOptions options;
  /// Looks for the group file. It is slow and may refuse, so a reader asks only if its trace names a group.
  std::function<GroupTable()> group_table;
};

class Reader {
 public:
  virtual ~Reader() = default;
  /// Called for each file of the trace.
  virtual void read(Input& input, Capture& capture) = 0;
  /// Called after each file if every rank is to be replayed. Throws InputError where that file shows that the
  /// whole is past the limits.
  virtual void require_within_limits(const Capture& /*capture*/, const ReadContext& /*context*/) {}
  /// Called after the last.
  virtual void finish(Capture& capture, const ReadContext& context) = 0;
};

struct Format {
  std::string_view name;
  bool (*recognises)(std::string_view head);
  std::unique_ptr<Reader> (*make_reader)();
  bool is_by_line = false;  // so even a large file may have what people and launchers add to lines
};

/// By the first bytes of a file; null if they are of no known format.
const Format* format_of(std::string_view head);

template <class ConcreteReader>
std::unique_ptr<Reader> make_reader() {
  return std::make_unique<ConcreteReader>();
}

/// Whether `head` starts a JSON object in which `key` occurs.
bool is_json_with(std::string_view head, std::string_view key);

/// For a file that holds one rank and does not say which. A file that is alone may go without a number.
RankTrace& add_rank_by_file_name(const Input& input, Capture& capture);
/// Where no file gave the size of the job, several files or a list of groups still suggest one.
void infer_world_size(Capture& capture);
/// What to call the omitted operations of this name.
std::string unknown_operations(std::string_view name);

extern const Format kChakraFormat;
extern const Format kCsvFormat;
extern const Format kExecutionTraceFormat;
extern const Format kFlightRecorderFormat;
extern const Format kInspectorFormat;
extern const Format kKinetoFormat;
extern const Format kMscclFormat;
extern const Format kNcclLogFormat;
extern const Format kSimAiFormat;

}  // namespace nvlsim
