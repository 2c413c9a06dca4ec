// One reader for each kind of output. Each is offered the lines that the readers before it have left, and
// claims only those that it understands. What nobody claims is never taken for absent: see wording.h.
#pragma once

#include <memory>
#include <string_view>

#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/monitoring/health/readers/draft.h"

namespace nvlsim {

struct OutputLine {
  std::string_view text;  // not empty; without its prefix, and with one space between words
  const PastedLine& pasted;
};

class OutputReader {
 public:
  explicit OutputReader(PasteDraft& draft) : draft_(draft) {}
  OutputReader(const OutputReader&) = delete;
  OutputReader& operator=(const OutputReader&) = delete;
  virtual ~OutputReader() = default;

  /// Whether it has understood the line. Throws InputError for a value that cannot be.
  virtual bool read(const OutputLine& line) = 0;
  /// For a line that it has not understood: whether that is its tool's all the same, and so is unread.
  virtual bool owns(const OutputLine& /*line*/) const { return false; }
  /// At a shell's prompt, and at the end of the text.
  virtual void end_output() {}

 protected:
  PasteDraft& draft_;
};

std::unique_ptr<OutputReader> smi_links_reader(PasteDraft& draft);     // nvidia-smi nvlink, and -L
std::unique_ptr<OutputReader> smi_topo_reader(PasteDraft& draft);      // nvidia-smi topo
std::unique_ptr<OutputReader> smi_query_reader(PasteDraft& draft);     // nvidia-smi -q, as text or XML
std::unique_ptr<OutputReader> smi_csv_reader(PasteDraft& draft);       // nvidia-smi --query-gpu
std::unique_ptr<OutputReader> smi_overview_reader(PasteDraft& draft);  // nvidia-smi alone
std::unique_ptr<OutputReader> dcgmi_status_reader(PasteDraft& draft);  // dcgmi nvlink -s
std::unique_ptr<OutputReader> dcgmi_table_reader(PasteDraft& draft);   // dcgmi nvlink -e, and health
std::unique_ptr<OutputReader> dcgmi_dmon_reader(PasteDraft& draft);
std::unique_ptr<OutputReader> exporter_reader(PasteDraft& draft);
std::unique_ptr<OutputReader> fabric_manager_reader(PasteDraft& draft);
std::unique_ptr<OutputReader> driver_log_reader(PasteDraft& draft);  // NVIDIA's lines in the kernel's log
std::unique_ptr<OutputReader> kernel_log_reader(PasteDraft& draft);  // the others there

/// The host that a series of the exporter's is labelled with. Empty for any other line.
std::string_view exporter_host(std::string_view line);

/// What `dcgmi -j` prints in place of a table. False unless all of it was understood.
bool read_dcgmi_json(std::string_view document, PasteDraft& draft);

}  // namespace nvlsim
