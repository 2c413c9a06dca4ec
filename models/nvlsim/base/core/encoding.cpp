#include <rapidjson/encodedstream.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/pasted_text.h"

namespace nvlsim {
namespace {

constexpr std::size_t kDecodedBlockBytes = 1 << 16;

/// A ByteSource as RapidJSON reads it. Past its end it gives zeros.
class ByteStream {
 public:
  using Ch = char;

  explicit ByteStream(ByteSource source) : source_(std::move(source)) {}

  // NOLINTBEGIN(readability-identifier-naming)
  const char* Peek4() { return holds(4) ? &window_[start_] : nullptr; }
  char Take() {
    if (holds(1)) return window_[start_++];
    ++bytes_past_end_;
    return 0;
  }
  // NOLINTEND(readability-identifier-naming)

  int bytes_past_end() const { return bytes_past_end_; }
  std::size_t read(char* buffer, std::size_t capacity) {
    if (start_ == window_.size()) return source_ ? source_(buffer, capacity) : 0;
    const std::size_t bytes = window_.copy(buffer, capacity, start_);
    start_ += bytes;
    return bytes;
  }
  /// Only for the first few bytes, which are still in the window.
  void go_back_to(std::size_t offset) { start_ = offset; }

 private:
  bool holds(std::size_t bytes) {
    while (window_.size() - start_ < bytes && source_) {
      if (start_ >= kDecodedBlockBytes) window_.erase(0, std::exchange(start_, 0));
      const std::size_t held = window_.size();
      window_.resize(held + kDecodedBlockBytes);
      window_.resize(held + source_(&window_[held], kDecodedBlockBytes));
      if (window_.size() == held) source_ = nullptr;
    }
    return window_.size() - start_ >= bytes;
  }

  ByteSource source_;
  std::string window_;
  std::size_t start_ = 0;
  int bytes_past_end_ = 0;
};

class Decoder {
 public:
  using Ch = char;

  explicit Decoder(ByteSource source) : bytes_(std::move(source)) {}

  std::size_t read(char* buffer, std::size_t capacity) {
    if (!units_) start();
    if (passes_through()) return bytes_.read(buffer, capacity);
    // RapidJSON reads one unit ahead.
    while (decoded_.size() < capacity && bytes_.bytes_past_end() == 0) {
      if (!rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(*units_, *this))
        throw InputError("it begins as UTF-16 or UTF-32 but does not go on so; save it as UTF-8");
    }
    const std::size_t bytes = decoded_.copy(buffer, capacity);
    decoded_.erase(0, bytes);
    return bytes;
  }

  void Put(char byte) { decoded_ += byte; }  // NOLINT(readability-identifier-naming)

 private:
  void start() {
    constexpr std::size_t kUtf8MarkBytes = 3;
    units_.emplace(bytes_);
    if (passes_through()) bytes_.go_back_to(units_->HasBOM() ? kUtf8MarkBytes : 0);
  }
  bool passes_through() const { return !units_->HasBOM() || units_->GetType() == rapidjson::kUTF8; }

  ByteStream bytes_;
  std::optional<rapidjson::AutoUTFInputStream<unsigned, ByteStream>> units_;
  std::string decoded_;
};

}  // namespace

ByteSource as_utf8(ByteSource bytes) {
  return [decoder = std::make_shared<Decoder>(std::move(bytes))](char* buffer, std::size_t capacity) {
    return decoder->read(buffer, capacity);
  };
}

std::string as_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  Decoder decoder([&](char* buffer, std::size_t capacity) {
    const std::size_t count = bytes.copy(buffer, capacity);
    bytes.remove_prefix(count);
    return count;
  });
  std::string block(kDecodedBlockBytes, '\0');
  while (const std::size_t count = decoder.read(block.data(), block.size())) text.append(block, 0, count);
  return text;
}

}  // namespace nvlsim
