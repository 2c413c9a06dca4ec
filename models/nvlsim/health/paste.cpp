#include "nvlsim/health/paste.h"

#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/health/paste_readers.h"

namespace nvlsim {
namespace {

/// Without what terminals, editors and web pages add: blanks of any kind and number become one space.
std::string plain_text(std::string_view text) {
  constexpr std::array<std::string_view, 4> kBlanks{" ", "\t", "\xC2\xA0", "\xEF\xBB\xBF"};
  const std::string typed = without_terminal_codes(text);
  std::string plain;
  for (std::string_view rest = typed; !rest.empty();) {
    const auto* blank =
        std::ranges::find_if(kBlanks, [&](std::string_view each) { return rest.starts_with(each); });
    if (blank == kBlanks.end()) {
      plain += rest.front();
    } else if (!plain.ends_with(' ')) {
      plain += ' ';
    }
    rest.remove_prefix(blank != kBlanks.end() ? blank->size() : 1);
  }
  return plain;
}

/// Mail and issue trackers quote with '>'.
std::string_view unquoted(std::string_view line) {
  return trim(line.substr(std::min(line.size(), line.find_first_not_of(" >"))));
}

}  // namespace

Snapshot read_paste(std::string_view text, std::string_view source) {
  const std::string name = printable(source);
  if (std::ssize(text) > kLargestPasteBytes)
    throw InputError("{} is no result, and larger than the {} that pasted text may be", name,
                     readable_size(kLargestPasteBytes));
  const std::string plain = plain_text(text);
  PasteDraft draft;
  SmiReader smi(draft);
  DcgmiReader dcgmi(draft);
  KernelLogReader kernel(draft);
  bool is_known = with_context(name, [&] { return dcgmi.read_documents(plain); });
  int line_number = 0;
  for (const std::string_view typed : lines_of(plain)) {
    ++line_number;
    const std::string_view line = unquoted(typed);
    if (line.empty()) continue;
    is_known |= with_context(fmt::format("{}:{}", name, line_number), [&] {
      return smi.read(line) || dcgmi.read(line) || read_exporter_line(line, draft) || kernel.read(line);
    });
  }
  if (!is_known) {
    throw InputError(
        "{}: found {}; expected a result of nvlsim, or output in UTF-8 of nvidia-smi nvlink, nvidia-smi topo "
        "-m, dcgmi nvlink, dcgm-exporter or dmesg",
        name, trim(plain).empty() ? "no text" : in_quotes(lines_of(trim(plain)).front()));
  }
  kernel.address_gpus();
  return std::move(draft.snapshot);
}

}  // namespace nvlsim
