#include "nvlsim/base/core/pasted_text.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_capital(c) || (c >= 'a' && c <= 'z'); }
bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '.'; }

/// No-break, figure, thin and narrow spaces; then the zero-width space, and the mark of an appended file.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kTypesetBlanks{
    {{"\u00a0", " "}, {"\u2007", " "}, {"\u2009", " "}, {"\u202f", " "}, {"\u200b", ""}, {"\ufeff", ""}}};

std::string with_plain_blanks(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto* blank =
        std::ranges::find_if(kTypesetBlanks, [&](const auto& each) { return text.starts_with(each.first); });
    const bool is_blank = blank != kTypesetBlanks.end();
    plain += is_blank ? blank->second : text.substr(0, 1);
    text.remove_prefix(is_blank ? blank->first.size() : 1);
  }
  return plain;
}

/// Chat programs let the text share a line with its fence.
std::string_view without_fences(std::string_view line) {
  constexpr std::string_view kFence = "```";
  const std::string_view core = trim(line.substr(std::min(line.size(), line.find_first_not_of(" >"))));
  if (core.starts_with(kFence) || core.starts_with("~~~")) {
    const std::string_view rest = core.substr(std::min(core.size(), core.find_first_not_of(core.front())));
    if (std::ranges::all_of(trim(rest), is_name_character)) return {};  // at most a language's name
    if (core.starts_with(kFence)) line = rest;
  }
  return core.ends_with(kFence) ? line.substr(0, line.rfind(kFence)) : line;
}

/// In a shape, '9' is a digit, '#' a number, '@' a word of letters, '$' a name, '_' any spaces, and '*' all
/// up to the character that follows it. Braces mark the part to keep, and a last ' ' is a blank or the line's
/// end.
struct PrefixShape {
  std::string_view shape;
  std::string_view PastedLine::*field = nullptr;
};

constexpr auto kPrefixShapes = std::to_array<PrefixShape>({
    {"{#}: ", &PastedLine::rank},           // srun --label
    {"[*,{#}]<std@>:", &PastedLine::rank},  // mpirun --tag-output
    {"[rank{#}]:", &PastedLine::rank},      // PyTorch
    {"[default{#}]:", &PastedLine::rank},   // torchrun --tee
    {"[{#}] ", &PastedLine::rank},          // mpiexec -prepend-rank
    {"({$ pid=*)} ", &PastedLine::host},    // Ray
    {"[pod/{$}/$] ", &PastedLine::host},    // kubectl logs --prefix
    {"[_{#.#}]", &PastedLine::uptime},      // dmesg
    {"<#>[_{#.#}]", &PastedLine::uptime},   // dmesg --raw
    {"<std@>:"},                            // mpirun --timestamp-output, after the time
    {"std@ F "},                            // a container's log file, after the time
    {">"},                                  // mail and issue trackers
});

/// What may come before and after "07:30:02" in a time stamp.
constexpr auto kDateShapes = std::to_array<std::string_view>(
    {"9999-99-99T", "9999-99-99 ", "9999/99/99 ", "@ @_# ", "@ @_# 9999 ", "@_# ", "@ 99 9999 ", ""});
constexpr auto kClockEndings =
    std::to_array<std::string_view>({".#", ",#", "Z", "+99:99", "-99:99", "+9999", "-9999", " UTC"});

bool is_blank_or_end(std::string_view text) { return text.empty() || text[0] == ' ' || text[0] == '\t'; }

/// How many characters the first symbol of `shape` takes.
std::optional<std::size_t> symbol_length(std::string_view shape, std::string_view text) {
  constexpr std::size_t kLongestPart = 128;
  text = text.substr(0, kLongestPart);
  const auto run_of = [&](auto is_part) -> std::size_t {
    return std::ranges::find_if_not(text, is_part) - text.begin();
  };
  std::size_t length = 0;
  switch (shape.front()) {
    case '_': return run_of([](char c) { return c == ' '; });
    case '#': length = run_of(is_digit); break;
    case '@': length = run_of(is_letter); break;
    case '$': length = run_of([](char c) { return is_name_character(c) || c == '_'; }); break;
    case '*': length = run_of([&](char c) { return c != shape[1]; }); break;
    case '9': length = std::min<std::size_t>(run_of(is_digit), 1); break;
    default: length = text.starts_with(shape.front()) ? 1 : 0;
  }
  return length == 0 ? std::nullopt : std::optional(length);
}

/// Removes `shape` from the front of `text`, if it is there.
bool take_shape(std::string_view& text, std::string_view shape, std::string_view* kept = nullptr) {
  std::size_t end = 0;
  std::size_t kept_start = 0;
  std::size_t kept_end = 0;
  for (; !shape.empty(); shape.remove_prefix(1)) {
    if (shape.front() == '{' || shape.front() == '}') {
      (shape.front() == '{' ? kept_start : kept_end) = end;
    } else if (const auto length = symbol_length(shape, text.substr(end))) {
      end += *length;
    } else if (shape != " " || !is_blank_or_end(text.substr(end))) {
      return false;
    }
  }
  if (kept != nullptr) *kept = text.substr(kept_start, kept_end - kept_start);
  text.remove_prefix(end);
  return true;
}

bool names_month(std::string_view date) {
  constexpr auto kMonths = std::to_array<std::string_view>(
      {"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"});
  return std::ranges::any_of(kMonths, [&](std::string_view month) { return contains(date, month); });
}

bool take_clock_time(std::string_view& text) {
  return std::ranges::any_of(kDateShapes, [&](std::string_view date) {
    std::string_view rest = text;
    if (!take_shape(rest, date) || !take_shape(rest, "99:99:99")) return false;
    if (date.starts_with('@') && !names_month(text.substr(0, text.size() - rest.size()))) return false;
    for (const std::string_view ending : kClockEndings) take_shape(rest, ending);
    if (date == "@ @_# ") take_shape(rest, " 9999");
    text = rest;
    return true;
  });
}

/// With the host and the program that follow it in a system log.
bool take_time_stamp(std::string_view& text, PastedLine& line) {
  std::string_view rest = text;
  const bool is_bracketed = take_shape(rest, "[");
  const std::string_view start = rest;
  if (!take_clock_time(rest)) return false;
  const std::string_view time = start.substr(0, start.size() - rest.size());
  const bool is_ended = is_bracketed ? take_shape(rest, "] ")
                                     : take_shape(rest, ": ") || take_shape(rest, " ") ||
                                           rest.starts_with('[') || rest.starts_with("<std");
  if (!is_ended) return false;
  line.time = time;
  text = rest;
  std::string_view host;
  if (take_shape(rest, "{$} ", &host) &&
      (take_shape(rest, "{kernel}: ", &line.program) || take_shape(rest, "{$}[#]: ", &line.program))) {
    line.host = host;
    text = rest;
  }
  return true;
}

/// "GPU0", "GPU-5e1f09a2-..." and "nvidia-nvswitch2" are the tools' own labels, but "gpu01" is a host.
bool names_device(std::string_view name) {
  constexpr auto kDevices = std::to_array<std::string_view>(
      {"GPU#", "GPU-*-*-*-*-$", "NIC#", "CPU#", "Link#", "NVLink#", "Lane#", "Port#", "Switch#", "NVSwitch#",
       "nvidia#", "nvidia-nvswitch#", "nvidia-nvlink#"});
  return std::ranges::any_of(kDevices, [&](std::string_view shape) {
    std::string_view rest = name;
    return take_shape(rest, shape) && rest.empty();
  });
}

using HostNames = std::set<std::string, std::less<>>;

/// pdsh and clush.
bool take_host(std::string_view& text, PastedLine& line, const HostNames& hosts) {
  std::string_view rest = text;
  std::string_view name;
  if (!take_shape(rest, "{$}: ", &name) || !std::ranges::all_of(name, is_name_character)) return false;
  const bool is_address = std::ranges::count(name, '.') == 3;
  const bool is_numbered = std::ranges::any_of(name, is_digit) && (is_letter(name[0]) || is_address);
  if ((!is_numbered || names_device(name)) && !hosts.contains(name)) return false;
  line.host = name;
  text = rest;
  return true;
}

bool take_label(std::string_view& text, PastedLine& line) {
  return std::ranges::any_of(kPrefixShapes, [&](const PrefixShape& each) {
    if (!take_shape(text, each.shape, each.field == nullptr ? nullptr : &(line.*each.field))) return false;
    // Some writers put a space after it, and some do not.
    const bool has_space = text.starts_with(' ') && (each.shape == ">" || !text.starts_with("  "));
    if (!each.shape.ends_with(' ') && has_space) text.remove_prefix(1);
    return true;
  });
}

PastedLine split_prefix(std::string_view typed, const HostNames& hosts) {
  PastedLine line{.text = typed};
  // What follows the kernel's time is the kernel's, as "eth0: link up" is.
  while (line.uptime.empty()) {
    std::string_view rest = line.text.substr(std::min(line.text.size(), line.text.find_first_not_of(' ')));
    const bool may_name_host = line.host.empty();
    if (!take_label(rest, line) && !take_time_stamp(rest, line) &&
        !(may_name_host && take_host(rest, line, hosts)))
      break;
    line.text = rest;
  }
  line.prefix = typed.substr(0, typed.size() - line.text.size());
  return line;
}

bool may_be_host(std::string_view name) {
  constexpr auto kLabels = std::to_array<std::string_view>(
      {"error", "fatal", "warning", "note", "info", "debug", "kernel", "srun", "slurmstepd", "bash", "sh"});
  return std::ranges::none_of(name, is_capital) && !name.starts_with("nv") &&
         std::ranges::count(kLabels, name) == 0;
}

HostNames hosts_without_digits(const std::vector<std::string_view>& lines) {
  constexpr int kLinesInARow = 3;
  HostNames hosts;
  std::string_view last;
  int in_a_row = 0;
  for (const std::string_view line : lines) {
    std::string_view text = split_prefix(line, {}).text;
    std::string_view name;
    take_shape(text, "{$}: ", &name);
    in_a_row = name == std::exchange(last, name) ? in_a_row + 1 : 1;
    if (in_a_row == kLinesInARow && !name.empty() && may_be_host(name)) hosts.emplace(name);
  }
  return hosts;
}

}  // namespace

std::string_view without_markup(std::string_view line, std::string& buffer) {
  if (std::ranges::any_of(line, [](unsigned char c) { return c == '\x1b' || c > '\x7f'; })) {
    buffer = with_plain_blanks(without_terminal_codes(line));
    line = buffer;
  }
  return without_fences(line);
}

std::string without_markup(std::string_view bytes) {
  const std::string text = as_utf8(bytes);
  std::string plain;
  std::string buffer;
  for (const std::string_view line : lines_of(text)) plain.append(without_markup(line, buffer)) += '\n';
  plain.pop_back();
  return plain;
}

PastedLine split_prefix(std::string_view line) { return split_prefix(line, {}); }

void for_each_pasted_line(std::string_view bytes,
                          const std::function<void(const PastedLine& line, std::int64_t number)>& visit) {
  const std::string text = without_markup(bytes);
  const std::vector<std::string_view> lines = split(text, '\n');
  const HostNames hosts = hosts_without_digits(lines);
  std::int64_t number = 0;
  for (const std::string_view line : lines) visit(split_prefix(line, hosts), ++number);
}

std::string without_prefixes(std::string_view bytes) {
  std::string plain;
  for_each_pasted_line(bytes, [&](const PastedLine& line, std::int64_t) { plain.append(line.text) += '\n'; });
  plain.pop_back();
  return plain;
}

}  // namespace nvlsim
