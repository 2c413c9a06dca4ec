#include "nvlsim/data/trace/input.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <exception>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/limits.h"

namespace nvlsim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBlockBytes = 1 << 16;

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

bool is_packed(Input& input) {
  constexpr std::size_t kTarMagicOffset = 257;
  const std::string_view head = input.peek(512);
  return head.starts_with("\x1f\x8b") || (head.size() >= 512 && head.substr(kTarMagicOffset, 5) == "ustar");
}

/// A gzip stream, a tar archive, or one inside the other.
class Archive {
 public:
  explicit Archive(Input& packed) : packed_(packed) {
    archive_read_support_filter_gzip(handle_.get());
    archive_read_support_format_tar(handle_.get());
    archive_read_support_format_raw(handle_.get());
    archive_read_support_format_empty(handle_.get());
    check(archive_read_open(handle_.get(), this, nullptr, supply, nullptr));
  }

  bool is_tar() const {
    return (archive_format(handle_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
  }

  std::optional<Input> next_member() {
    archive_entry* entry = nullptr;
    while (check(archive_read_next_header(handle_.get(), &entry)) != ARCHIVE_EOF) {
      const char* path = archive_entry_pathname(entry);
      if (archive_entry_filetype(entry) != AE_IFREG || path == nullptr || is_hidden(path)) continue;
      return Input(is_tar() ? packed_.name() + "/" + path : packed_.name(),
                   [this](char* buffer, std::size_t capacity) { return read(buffer, capacity); });
    }
    return std::nullopt;
  }

 private:
  /// No exception may pass through libarchive, so one from the packed input waits in `failure_`.
  static la_ssize_t supply(archive* /*handle*/, void* client, const void** block) {
    auto& self = *static_cast<Archive*>(client);
    try {
      const std::string_view bytes = self.packed_.peek(1);
      self.packed_.skip(bytes.size());
      *block = bytes.data();
      return std::ssize(bytes);
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  la_ssize_t check(la_ssize_t status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= 0 || status == ARCHIVE_WARN) return status;
    const char* cause = archive_error_string(handle_.get());
    throw InputError("the archive is damaged or truncated: {}",
                     printable(cause == nullptr ? "bad data" : cause));
  }

  std::size_t read(char* buffer, std::size_t capacity) {
    const la_ssize_t bytes =
        std::max<la_ssize_t>(check(archive_read_data(handle_.get(), buffer, capacity)), 0);
    unpacked_bytes_ += bytes;
    if (unpacked_bytes_ > std::max(kLargestRecordBytes, kLargestExpansion * packed_.offset())) {
      throw InputError("it unpacks to more than the limit of {} times its size", kLargestExpansion);
    }
    return bytes;
  }

  Input& packed_;
  std::exception_ptr failure_;
  std::int64_t unpacked_bytes_ = 0;
  std::unique_ptr<archive, int (*)(archive*)> handle_{archive_read_new(), archive_read_free};
};

bool unpack(Input& input, bool is_listed, int depth, const InputVisitor& visit) {
  const auto named = [&](auto action) { return with_context(input.name(), action); };
  if (!named([&] { return is_packed(input); })) return named([&] { return visit(input, is_listed); });
  if (depth == kDeepestArchive) {
    throw InputError("{}: archives are nested deeper than the limit of {}", input.name(), kDeepestArchive);
  }
  const auto archive = named([&] { return std::make_unique<Archive>(input); });
  bool is_used = false;
  while (auto member = named([&] { return archive->next_member(); })) {
    is_used |= unpack(*member, is_listed || archive->is_tar(), depth + 1, visit);
    if (!archive->is_tar()) break;
  }
  return is_used;
}

void visit_file(const std::string& path, bool is_listed, const InputVisitor& visit) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw InputError("cannot read {}: {}", printable(path), std::strerror(errno));
  std::error_code not_regular;
  if (fs::file_size(path, not_regular) > kLargestTraceBytes && !not_regular) {
    throw InputError("{} is larger than the limit of {}", printable(path), readable_size(kLargestTraceBytes));
  }
  Input input(path, [&](char* buffer, std::size_t capacity) {
    const std::size_t bytes = std::fread(buffer, 1, capacity, file.get());
    if (std::ferror(file.get()) != 0) throw InputError("cannot read it: {}", std::strerror(errno));
    return bytes;
  });
  if (unpack(input, is_listed, 0, visit)) note_input(path);
}

}  // namespace

Input::Input(std::string_view name, ByteSource source) : name_(printable(name)), source_(std::move(source)) {}

Input::Input(std::string_view name, std::string content)
    : name_(printable(name)), window_(std::move(content)) {}

std::string_view Input::peek(std::size_t bytes) {
  while (window_.size() - start_ < bytes && source_) {
    window_.erase(0, std::exchange(start_, 0));
    const std::size_t held = window_.size();
    if (held > kLargestRecordBytes) {
      throw InputError("found more in one piece than the limit of {}", readable_size(kLargestRecordBytes));
    }
    if (offset_ > kLargestTraceBytes) {
      throw InputError("it is larger than the limit of {}", readable_size(kLargestTraceBytes));
    }
    window_.resize(held + kBlockBytes);
    window_.resize(held + source_(&window_[held], kBlockBytes));
    if (window_.size() == held) source_ = nullptr;
  }
  return std::string_view(window_).substr(start_);
}

void Input::skip(std::size_t bytes) {
  start_ += bytes;
  offset_ += static_cast<std::int64_t>(bytes);
}

std::optional<std::string_view> Input::next_line() {
  for (std::size_t searched = 0;;) {
    const std::string_view held = peek(searched + 1);
    if (held.empty()) return std::nullopt;
    const std::size_t end = held.find('\n', searched);
    if (end != std::string_view::npos || held.size() == searched) {
      const std::string_view line = held.substr(0, end);
      skip(std::min(line.size() + 1, held.size()));
      return line.substr(0, line.find_last_not_of('\r') + 1);
    }
    searched = held.size();
  }
}

std::string_view Input::rest() { return peek(std::string_view::npos); }

Input decoded(Input& bytes) {
  return {bytes.name(), as_utf8([&](char* buffer, std::size_t capacity) {
            const std::size_t count = bytes.peek(1).copy(buffer, capacity);
            bytes.skip(count);
            return count;
          })};
}

Input without_markup(Input& text, Prefixes prefixes) {
  return {text.name(), [&text, prefixes, lines = std::string(), given = std::size_t{0}](
                           char* buffer, std::size_t capacity) mutable {
            if (given == lines.size()) lines.erase(0, std::exchange(given, 0));
            for (std::string scratch; lines.size() < capacity;) {
              const std::optional<std::string_view> line = text.next_line();
              if (!line) break;
              const std::string_view plain = without_markup(*line, scratch);
              lines += prefixes == Prefixes::Kept ? plain : split_prefix(plain).text;
              if (!text.peek(1).empty()) lines += '\n';
            }
            const std::size_t count = lines.copy(buffer, capacity, given);
            given += count;
            return count;
          }};
}

void for_each_line(Input& input, const std::function<void(std::string_view, std::int64_t)>& visit) {
  std::int64_t number = 1;
  try {
    for (; const auto line = input.next_line(); ++number) visit(*line, number);
  } catch (const InputError& error) {
    throw InputError("line {}: {}", number, error.what());
  }
}

void for_each_input(const std::string& path, const InputVisitor& visit) {
  note_input(path);
  std::error_code error;
  if (!fs::is_directory(path, error)) return visit_file(path, false, visit);
  std::vector<std::string> files;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code dangling;
    if (entry->is_regular_file(dangling) && !is_hidden(entry->path())) files.push_back(entry->path());
  }
  if (error) throw InputError("cannot read {}: {}", printable(path), error.message());
  std::ranges::sort(files);
  for (const std::string& file : files) visit_file(file, true, visit);
}

void for_each_input(Input& input, const InputVisitor& visit) { unpack(input, false, 0, visit); }

}  // namespace nvlsim
