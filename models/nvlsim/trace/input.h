#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace nvlsim {

/// The bytes of one file, read once from front to back, of which only a window is in memory.
/// A view that it returns lasts until the next call. Throws InputError past the limits in limits.h.
class Input {
 public:
  /// Writes up to `capacity` bytes and returns their number, which is 0 at the end.
  using Source = std::function<std::size_t(char* buffer, std::size_t capacity)>;

  Input(std::string_view name, Source source);
  Input(std::string_view name, std::string content);

  /// Safe to print.
  const std::string& name() const { return name_; }
  std::int64_t offset() const { return offset_; }

  /// What comes next: at least `bytes`, unless the file ends sooner.
  std::string_view peek(std::size_t bytes);
  void skip(std::size_t bytes);
  void skip_byte_order_mark();
  /// Without its line end.
  std::optional<std::string_view> next_line();
  std::string_view rest();

 private:
  std::string name_;
  Source source_;
  std::string window_;
  std::size_t start_ = 0;
  std::int64_t offset_ = 0;
};

/// Calls `visit` with each line and its number, which also goes in front of any InputError.
void for_each_line(Input& input, const std::function<void(std::string_view, std::int64_t)>& visit);

/// `is_listed` tells a file that lay in a folder or a tar archive from one that the user named.
using InputVisitor = std::function<void(Input& input, bool is_listed)>;

/// Visits a file, or each file of a folder, with gzip and tar unpacked on the way. Hidden files are passed
/// over. The file's name goes in front of any InputError.
void for_each_input(const std::string& path, const InputVisitor& visit);
void for_each_input(Input& input, const InputVisitor& visit);

}  // namespace nvlsim
