// Files that people bring as traces, but that no reader takes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nvlsim {

/// Whether a control character near the start shows that this is no text.
bool is_binary(std::string_view head);

/// For a container or database that its first bytes give away: what it is, and what to do instead. Such a
/// file may hold the text of a trace, so this is asked before any reader is.
std::optional<std::string> foreign_container(std::string_view head);

/// The same for any other file that no reader recognises.
std::string why_unrecognised(std::string_view head);

}  // namespace nvlsim
