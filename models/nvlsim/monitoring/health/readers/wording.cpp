#include "nvlsim/monitoring/health/readers/wording.h"

#include <algorithm>
#include <cctype>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

constexpr std::string_view kTroubleWords =
    "abort aborted aborting cannot couldn critical degraded denied detected down dumped err exception exited "
    "fail failed fails failure fallen fatal fault faulty inactive incorrect insufficient invalid killed lost "
    "mismatch refused sxid timedout timeout unable unavailable uncorrectable unhealthy unknown unreachable "
    "warn warning xid";
constexpr std::string_view kHardwareWords =
    "cuda dcgm device driver fabric gpu imex link nccl nvidia nvml nvrm switch xid";

/// Tools do not say "I", greet, or ask.
constexpr std::string_view kPersonalWords =
    "i i'm i've i'd i'll me my we we're we've we'd our hi hello hey dear thanks thank regards cheers anyone";
constexpr std::string_view kMailLabels =
    "subject: from: to: cc: date: sent: re: fwd: note: edit: update: ps:";
constexpr std::string_view kConversationalWords =
    "above after again also attached before below but here looks maybe morning night seem seemed seems since "
    "these think this today twice week yesterday";
constexpr std::string_view kSentenceOpeners =
    "a an and any as can if it no none nothing please see so that the then there when";

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool is_listed(std::string_view word, std::string_view list) {
  for (std::size_t at = list.find(word); at < list.size(); at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

/// Someone has left lines out here.
bool is_ellipsis(std::string_view line) {
  const bool is_dots = line.find_first_not_of(".[]() ") == std::string_view::npos && contains(line, "...");
  return is_dots || is_listed(line, "… [snip] <snip> [truncated] (truncated)");
}

/// "RuntimeError: ...", "[E ProcessGroupNCCL.cpp:488] ... down"
bool is_labelled_error(std::string_view line) {
  const std::string_view label = words_of(line).front();
  if (label.ends_with(':') && (label == "nvml:" || Wording(label).tells_of_trouble())) return true;
  return (line.starts_with('[') && Wording(line).tells_of_trouble()) || contains(line, " nccl warn ");
}

bool is_personal(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line, " \t,.!");
  if (line.ends_with('?') || (!words.empty() && is_listed(words.front(), kMailLabels))) return true;
  return std::ranges::any_of(words, [](std::string_view word) { return is_listed(word, kPersonalWords); });
}

bool opens_as_error(std::string_view line) {
  return starts_with_any(line, {"failed to ", "unable to ", "could not ", "cannot ", "traceback ", "job for ",
                                "no devices were", "nvidia-smi has", "nvidia-smi couldn"});
}

/// A table's gaps are wider than the two spaces that some people put after a sentence.
bool has_columns(std::string_view line) {
  int gaps = 0;
  for (std::size_t at = line.find("  "); at != std::string_view::npos; at = line.find("  ", at + 2))
    gaps += contains(".,?!", line.substr(at - 1, 1)) ? 0 : 1;
  const auto is_number = [](std::string_view word) { return number_in<double>(word) || word == "n/a"; };
  const std::vector<std::string_view> words = words_of(line, " \t,");
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(words, is_number));
  return gaps > 1 || contains_any(line, {"\t", "   "}) || line.starts_with('|') ||
         (numbers > 1 && 2 * numbers > words.size());
}

/// JSON, XML, a metric, a program's log, or a piece of nvidia-smi's or dcgmi's output.
bool has_machine_syntax(std::string_view line) {
  if (starts_with_any(line, {"{", "[{", "[info]"}) ||
      contains_any(line, {"(uuid: gpu-", "\": ", "\" : ", "\"} ", " nccl info "}))
    return true;
  const std::vector<std::string_view> words = words_of(line);
  if (line.starts_with('<') && contains(words.front(), "_")) return true;
  const bool is_of_link = words.size() > 1 && words[0] == "link" && words[1].ends_with(':');
  const bool is_key_with_value = words.size() > 2 && words.size() <= 4 && words[1] == ":";
  const bool is_row_of_letters =
      words.size() > 2 && line.find_first_not_of("udx_ ") == std::string_view::npos;
  if (is_of_link || is_key_with_value || is_row_of_letters) return true;
  // "crc errors: 5", "link_downed=3", "nvlink_errors 41"
  const std::size_t mark = line.find_last_of(words.size() == 2 && contains(words[0], "_") ? " " : ":=");
  const bool gives_number = mark != std::string_view::npos &&
                            number_in<double>(trim(line.substr(mark + 1))) &&
                            std::isdigit(static_cast<unsigned char>(line[mark - (mark > 0 ? 1 : 0)])) == 0;
  return gives_number && Wording(line.substr(0, mark)).has_part("link switch fabric dcgm err");
}

bool reads_as_prose(std::string_view line) {
  const Wording words(line);
  const bool is_heading = line.ends_with(':') || starts_with_any(line, {"##", "**", "<details", "<summary"});
  constexpr std::size_t kFewestWordsOfSentence = 7;
  const bool is_plain_sentence = line.ends_with('.') && words_of(line).size() >= kFewestWordsOfSentence &&
                                 line.find_first_of("0123456789:[(=_<") == std::string_view::npos;
  return is_heading || is_plain_sentence || words.starts_with(kSentenceOpeners) ||
         words.has(kConversationalWords);
}

/// A program's words, whatever sentence they stand in.
bool has_error_phrase(std::string_view typed, std::string_view plain) {
  return contains_any(typed, {"ERROR", "FAIL", "FATAL"}) ||
         contains_any(
             plain, {"error: ", "failed: ", ": fail", "gpu is lost", "fallen off the bus", "nvlink error on",
                     "nvlink error detected", "nvlink error was detected", "out of the expected"});
}

bool is_output_or_error(std::string_view line) {
  const std::string plain = lower_case(line);
  const auto is_control = [](unsigned char c) { return std::iscntrl(c) != 0 && std::isspace(c) == 0; };
  if (is_ellipsis(plain) || std::ranges::any_of(plain, is_control)) return true;
  if (std::ranges::none_of(plain, [](unsigned char c) { return std::isalnum(c) != 0; })) return false;
  if (is_labelled_error(plain)) return true;
  if (is_personal(plain)) return false;
  if (opens_as_error(plain) || has_columns(plain) || has_machine_syntax(plain)) return true;
  if (has_error_phrase(line, plain)) return true;
  const Wording words(plain);
  if (!words.tells_of_trouble()) return false;
  const bool is_terse = words_of(plain).size() <= 2 || plain.find_first_of(":[(=_<") != std::string::npos;
  return !reads_as_prose(plain) && (is_terse || words.has_part(kHardwareWords));
}

/// A launcher that is not known may have put "worker | " or "[job] " in front. Empty if there is no such
/// word.
std::string_view after_label(std::string_view line) {
  const std::size_t end = line.find_first_of(":|]>");
  if (end == std::string_view::npos || words_of(line.substr(0, end)).size() != 1) return {};
  if (is_listed(lower_case(line.substr(0, end + 1)), kMailLabels)) return {};
  return trim(line.substr(end + 1));
}

}  // namespace

Wording::Wording(std::string_view text) : words_(" ") {
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0) {
      words_ += static_cast<char>(std::tolower(c));
    } else if (!words_.ends_with(' ')) {
      words_ += ' ';
    }
  }
  if (!words_.ends_with(' ')) words_ += ' ';
}

bool Wording::has(std::string_view list) const {
  return std::ranges::any_of(words_of(words_, " "),
                             [&](std::string_view word) { return is_listed(word, list); });
}

bool Wording::has_part(std::string_view list) const {
  return std::ranges::any_of(words_of(list), [&](std::string_view part) { return contains(words_, part); });
}

bool Wording::starts_with(std::string_view list) const {
  return is_listed(std::string_view(words_).substr(1, words_.find(' ', 1) - 1), list);
}

bool Wording::tells_of_trouble() const {
  // "ECC Errors" and "error counters" are titles.
  for (std::size_t at = words_.find("error"); at != std::string::npos; at = words_.find("error", at + 1)) {
    if (!starts_with_any(std::string_view(words_).substr(at), {"errors ", "error count", "errorcount"}))
      return true;
  }
  return has(kTroubleWords) ||
         contains_any(words_, {" not found ", " not running ", " not ready ", " not started ",
                               " not permitted ", " not responding ", " no such ", " not supported ",
                               " no devices ", " in progress ", " timed out ", " requires reset "});
}

bool is_command(std::string_view line) {
  // The console prints the kernel's messages behind a waiting prompt.
  if (contains(line, "Xid (PCI:0")) return false;
  const std::size_t mark = line.find_first_of("$#");
  const std::string_view before = line.substr(0, mark);
  const bool ends_prompt =
      mark != std::string_view::npos && (mark + 1 == line.size() || line[mark + 1] == ' ');
  if (ends_prompt && words_of(before).size() <= 3 &&
      (line[mark] == '$' || contains_any(before, {"@", "~", "]"})))
    return true;
  if (line.starts_with("PS ") && contains(line, "> ")) return true;
  const std::vector<std::string_view> words = words_of(line, " `#+");
  const bool starts_as_command =
      !words.empty() &&
      is_listed(words.front(),
                "cat clush curl dcgmi dmesg grep journalctl kubectl nvidia-smi pdsh srun sudo "
                "systemctl tail");
  return starts_as_command && (contains(line, "grep ") || !Wording(line).tells_of_trouble());
}

bool looks_like_output_or_error(std::string_view line) {
  constexpr int kMostLabels = 3;
  std::string_view rest = trim(line);
  for (int labels = 0; labels <= kMostLabels && !rest.empty(); ++labels, rest = after_label(rest)) {
    if (is_output_or_error(rest)) return true;
  }
  return false;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  return printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

}  // namespace nvlsim
