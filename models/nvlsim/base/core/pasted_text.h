// Text as people paste and save it: the step that comes before every reader of text. Each line stays on its
// line, so messages can give the numbers that an editor shows.
//
//   for_each_pasted_line(read_file(path), [&](const PastedLine& line, std::int64_t number) { ... });
//
// A reader that streams takes the same steps one by one: as_utf8(), without_markup() and split_prefix().
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace nvlsim {

/// Writes up to `capacity` bytes and returns their number, which is 0 at the end.
using ByteSource = std::function<std::size_t(char* buffer, std::size_t capacity)>;

/// Without the byte-order mark, and decoded as that says. Bytes without one, binary too, pass unchanged.
/// Throws InputError where the text breaks its encoding.
std::string as_utf8(std::string_view bytes);
ByteSource as_utf8(ByteSource bytes);

/// Without Markdown's fences, terminal codes and zero-width characters, and with plain spaces for no-break
/// ones. The view is into `line` or `buffer`.
std::string_view without_markup(std::string_view line, std::string& buffer);
/// The same for a whole file in any encoding, with '\n' between its lines. For formats that no launcher
/// prints.
std::string without_markup(std::string_view bytes);

/// A line, and what launchers, loggers and mail programs have put in front of it. What it lacks is empty.
struct PastedLine {
  std::string_view text;    // with its own indentation
  std::string_view prefix;  // all that came before `text`

  std::string_view host;     // "node01", or a container's or a worker's name
  std::string_view rank;     // "3"
  std::string_view time;     // "Apr 02 07:30:02", or whatever else a clock printed
  std::string_view uptime;   // "171167.620236", the kernel's seconds
  std::string_view program;  // "kernel" or "nv-fabricmanager", in a system log

  /// False for binary data, and for text in another encoding than the file began with. Such a line cannot be
  /// read, and may have said anything.
  bool is_text() const { return text.find('\0') == std::string_view::npos; }
};

/// The views are into `line`. "dgx: " could be any label, so on a line alone a host's name needs a digit.
PastedLine split_prefix(std::string_view line);

/// All the steps. Lines count from 1, and their views last until `visit` returns. A lower-case name without a
/// digit is taken for a host's if it leads three lines in a row.
void for_each_pasted_line(std::string_view bytes,
                          const std::function<void(const PastedLine& line, std::int64_t number)>& visit);
/// The `text` of every line, with '\n' between them.
std::string without_prefixes(std::string_view bytes);

}  // namespace nvlsim
