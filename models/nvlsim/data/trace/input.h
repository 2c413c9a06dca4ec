#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "nvlsim/base/core/pasted_text.h"

namespace nvlsim {

/// The bytes of one file, read once from front to back, of which only a window is in memory.
/// A view that it returns lasts until the next call. Throws InputError past the limits in limits.h.
class Input {
 public:
  Input(std::string_view name, ByteSource source);
  Input(std::string_view name, std::string content);

  /// Safe to print.
  const std::string& name() const { return name_; }
  std::int64_t offset() const { return offset_; }

  /// What comes next: at least `bytes`, unless the file ends sooner.
  std::string_view peek(std::size_t bytes);
  void skip(std::size_t bytes);
  /// Without its line end.
  std::optional<std::string_view> next_line();
  std::string_view rest();

 private:
  std::string name_;
  ByteSource source_;
  std::string window_;
  std::size_t start_ = 0;
  std::int64_t offset_ = 0;
};

/// Both read from their argument, which must outlive them, and take the steps of core/pasted_text.h.
Input decoded(Input& bytes);
enum class Prefixes : std::uint8_t { Kept, Removed };
Input without_markup(Input& text, Prefixes prefixes);

/// Calls `visit` with each line and its number, which also goes in front of any InputError.
void for_each_line(Input& input, const std::function<void(std::string_view, std::int64_t)>& visit);

/// `is_listed` tells a file that lay in a folder or a tar archive from one that the user named. Returns
/// whether the file was of use, which makes it an input that no output may replace.
using InputVisitor = std::function<bool(Input& input, bool is_listed)>;

/// Visits a file, or each file of a folder, with gzip and tar unpacked on the way. Hidden files are passed
/// over. The file's name goes in front of any InputError.
void for_each_input(const std::string& path, const InputVisitor& visit);
void for_each_input(Input& input, const InputVisitor& visit);

}  // namespace nvlsim
