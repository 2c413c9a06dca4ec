// One reader for each tool. Each is offered every line, and says whether it is one of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "nvlsim/telemetry/snapshot.h"

namespace nvlsim {

/// What has been read so far.
class PasteDraft {
 public:
  Snapshot snapshot;

  DeviceReading& device(DeviceKind kind, std::int64_t number);
  static LinkReading& link(DeviceReading& device, std::int64_t number);
  /// Refuses a second GPU under the same index.
  static void identify(DeviceReading& gpu, std::string_view name, std::string_view uuid);
  /// Leaves out "N/A" and DCGM's blank values, and refuses a second reading.
  static void store(CounterValues& values, CounterSlot slot, std::string_view text);
  /// For a counter that the catalogue lacks: one that counts errors must not pass unseen.
  void store_unknown(std::string_view label, std::string_view text);
};

/// The slots by their canonical label.
std::map<std::string, CounterSlot> slots_by(std::string_view (*label)(const Counter&));

class SmiReader {
 public:
  explicit SmiReader(PasteDraft& draft) : draft_(draft) {}
  bool read(std::string_view line);

 private:
  bool read_header(std::string_view line);
  bool read_links(std::string_view line);
  bool read_matrix(std::string_view line);
  void read_fact(int number, std::string_view fact);
  DeviceReading& current_gpu();

  PasteDraft& draft_;
  DeviceReading* gpu_ = nullptr;
  int matrix_columns_ = 0;  // of GPUs; 0 until a header has told
};

class DcgmiReader {
 public:
  explicit DcgmiReader(PasteDraft& draft) : draft_(draft) {}
  bool read(std::string_view line);
  /// The documents of `dcgmi nvlink -e -j`.
  bool read_documents(std::string_view text);

 private:
  bool read_status(std::string_view line);
  bool read_row(std::string_view label, std::string_view value);

  PasteDraft& draft_;
  DeviceReading* lettered_ = nullptr;  // whose row of letters comes next
  DeviceReading* gpu_ = nullptr;
  bool awaits_gpu_ = false;
  CounterValues* block_ = nullptr;
};

bool read_exporter_line(std::string_view line, PasteDraft& draft);

class KernelLogReader {
 public:
  explicit KernelLogReader(PasteDraft& draft) : draft_(draft) {}
  bool read(std::string_view line);
  /// Gives the GPUs of the text the addresses that the log has for their UUIDs.
  void address_gpus();

 private:
  PasteDraft& draft_;
  std::map<std::string, std::string> uuids_;  // by bus id
};

}  // namespace nvlsim
