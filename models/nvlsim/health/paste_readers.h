// One reader for each tool. Each is offered every line, and says whether it is one of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "nvlsim/health/paste_draft.h"

namespace nvlsim {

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
