#include "nvlsim/monitoring/health/paste.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/wording.h"

namespace nvlsim {
namespace {

/// The readers that know a line by its own shape come before those that go by the lines above it.
constexpr std::array kReaderMakers{dcgmi_table_reader,    exporter_reader,     driver_log_reader,
                                   smi_links_reader,      dcgmi_status_reader, smi_topo_reader,
                                   dcgmi_dmon_reader,     smi_csv_reader,      smi_overview_reader,
                                   fabric_manager_reader, smi_query_reader,    kernel_log_reader};

std::string with_single_spaces(std::string_view text) {
  std::string plain;
  for (const std::string_view word : words_of(text)) plain.append(plain.empty() ? "" : " ").append(word);
  return plain;
}

/// The lines of one host. Each goes to a reader, is a prompt or prose, or is counted as unread.
class HostText {
 public:
  explicit HostText(std::string file) : file_(std::move(file)) {
    for (const auto make : kReaderMakers) readers_.push_back(make(draft_));
  }

  void read(const PastedLine& line, std::int64_t number) {
    const std::string text = with_single_spaces(line.text);
    if (text.empty()) return;
    if (!line.is_text())
      return draft_.snapshot.unread.add(as_unread("(binary, or in another encoding)", number));
    if (collect_json(text, number)) return;
    if (is_command(text)) return end_output();
    if (!is_read_or_prose({text, line}))
      draft_.snapshot.unread.add(
          as_unread(with_single_spaces(std::string(line.prefix) + " " + text), number));
  }

  Snapshot finish() {
    end_json(false);
    end_output();
    return draft_.finish();
  }

  /// Whether any line is of a tool that has a reader.
  bool is_recognised() const { return is_recognised_; }

 private:
  bool is_read_or_prose(const OutputLine& line) {
    for (const auto& reader : readers_) {
      const bool is_read = reader->read(line);
      if (!is_read && !reader->owns(line)) continue;
      is_recognised_ = true;
      return is_read;
    }
    return !looks_like_output_or_error(line.pasted.text);
  }

  UnreadLines as_unread(std::string_view text, std::int64_t number) const {
    return {1, {{file_, number, excerpt(text)}}};
  }

  void end_output() {
    for (const auto& reader : readers_) reader->end_output();
  }

  /// A document's lines wait until its braces close. dcgmi's strings hold none.
  bool collect_json(std::string_view text, std::int64_t number) {
    if (!contains(json_.empty() ? "{" : "{}[]\"", text.substr(0, 1))) {
      end_json(false);
      return false;
    }
    json_ += text;
    json_lines_.add(as_unread(text, number));
    json_depth_ += std::ranges::count(text, '{') - std::ranges::count(text, '}');
    if (json_depth_ <= 0) end_json(read_dcgmi_json(json_, draft_));
    return true;
  }

  void end_json(bool is_understood) {
    // A document may be understood in part.
    is_recognised_ |= is_understood || !draft_.snapshot.gpus.empty() || !draft_.snapshot.reports.empty();
    if (!is_understood) draft_.snapshot.unread.add(json_lines_);
    json_.clear();
    json_lines_ = {};
    json_depth_ = 0;
  }

  std::string file_;
  PasteDraft draft_;
  std::vector<std::unique_ptr<OutputReader>> readers_;
  bool is_recognised_ = false;
  std::string json_;
  UnreadLines json_lines_;
  std::int64_t json_depth_ = 0;
};

/// Ranks may be on one host, but the text does not say so. A launcher's label goes before a system log's.
std::string host_of(const PastedLine& line) {
  if (line.rank.empty()) return std::string(line.host.empty() ? exporter_host(line.text) : line.host);
  const bool names_host = !line.host.empty() && line.program.empty();
  return fmt::format("{}{}rank {}", names_host ? line.host : "", names_host ? " " : "", line.rank);
}

template <class HostOf>
std::map<std::string, Snapshot> read_by_host(std::string_view text, const std::string& file,
                                             HostOf host_of_line) {
  std::map<std::string, HostText> hosts;
  for_each_pasted_line(text, [&](const PastedLine& line, std::int64_t number) {
    try {
      hosts.try_emplace(printable(host_of_line(line)), file).first->second.read(line, number);
      if (hosts.size() > kMostPastedHosts) throw InputError("found more than {} hosts", kMostPastedHosts);
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", file, number, error.what());
    }
  });
  // A label before nothing but prose or errors is no host to judge, but its errors count.
  std::map<std::string, Snapshot> snapshots;
  UnreadLines unread;
  for (auto& [name, host] : hosts) {
    Snapshot snapshot = host.finish();
    // The exporter's comments belong to none of its hosts.
    const bool is_preamble = name.empty() && hosts.size() > 1 && snapshot.gpus.empty() &&
                             snapshot.switches.empty() && snapshot.reports.empty() &&
                             !snapshot.shows_kernel_log && snapshot.log.empty();
    if (host.is_recognised() && !is_preamble) {
      snapshots[name] = std::move(snapshot);
    } else {
      unread.add(snapshot.unread);
    }
  }
  if (snapshots.empty()) {
    const std::string_view first =
        unread.count > 0 ? unread.first.front().text : lines_of(trim(text)).front();
    throw InputError(
        "{}: found {}; expected a result of nvlsim, or output of nvidia-smi (nvlink, topo -m or -q), dcgmi "
        "(nvlink, dmon or health), dcgm-exporter, Fabric Manager or dmesg",
        file, first.empty() ? "no text" : in_quotes(first));
  }
  snapshots.begin()->second.unread.add(unread);
  return snapshots;
}

}  // namespace

std::map<std::string, Snapshot> read_pasted_hosts(std::string_view text, std::string_view source) {
  const std::string file = printable(source);
  if (std::ssize(text) > kLargestPasteBytes)
    throw InputError("{} is no result, and larger than the {} that pasted text may be", file,
                     readable_size(kLargestPasteBytes));
  const std::string decoded = with_context(file, [&] { return as_utf8(text); });
  std::map<std::string, Snapshot> hosts = read_by_host(decoded, file, host_of);
  // Lines without a label are the one labelled host's, unless they contradict it.
  if (hosts.size() == 2 && hosts.contains("")) {
    try {
      hosts = read_by_host(decoded, file, [](const PastedLine& /*line*/) { return ""; });
    } catch (const InputError&) {
      return hosts;
    }
  }
  if (hosts.size() == 1) return {{"", std::move(hosts.begin()->second)}};
  return hosts;
}

}  // namespace nvlsim
