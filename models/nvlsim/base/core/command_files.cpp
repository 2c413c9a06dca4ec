// The list of what a command reads and writes.
#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <variant>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// The device and inode of what exists, and else the place where it will be.
using FileIdentity = std::variant<std::pair<dev_t, ino_t>, std::string>;

/// Pipes and devices have none, as writing to them replaces nothing.
std::optional<FileIdentity> identity_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    // "new/../old" leads to a file, though only once "new" is made.
    const std::string place = resolved_path(path);
    if (stat(place.c_str(), &status) != 0) return place;
  }
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

/// Each file as the user named it.
struct FileLists {
  std::map<FileIdentity, std::string> inputs;
  std::map<FileIdentity, std::string> outputs;
};

std::mutex file_lists_mutex;
std::optional<FileLists> file_lists;

template <class Use>
void with_file_lists(const std::string& path, Use use) {
  const std::scoped_lock lock(file_lists_mutex);
  if (!file_lists) return;
  if (const std::optional<FileIdentity> identity = identity_of(path)) use(*file_lists, *identity);
}

InputError replaces_input(const std::string& output, const std::string& input) {
  return InputError("cannot write {}, which this command also uses as input{}; expected another name",
                    printable(output), output == input ? "" : fmt::format(" ({})", printable(input)));
}

void note_output(const std::string& path) {
  require_not_input(path);
  with_file_lists(path, [&](FileLists& lists, const FileIdentity& identity) {
    if (!lists.outputs.emplace(identity, path).second) {
      throw InputError(
          "cannot write {}, which this command also uses for another output; expected another name",
          printable(path));
    }
  });
}

}  // namespace

CommandFiles::CommandFiles() { file_lists.emplace(); }

CommandFiles::~CommandFiles() { file_lists.reset(); }

void note_input(const std::string& path) {
  with_file_lists(path, [&](FileLists& lists, const FileIdentity& identity) {
    // Its reader will say that it is missing.
    if (std::holds_alternative<std::string>(identity)) return;
    if (const auto output = lists.outputs.find(identity); output != lists.outputs.end())
      throw replaces_input(output->second, path);
    lists.inputs.emplace(identity, path);
  });
}

void note_output_file(const std::string& path) {
  note_output(path);
  // Whoever reads a pipe would take a trial for the end of the text.
  if (std::error_code absent; !std::filesystem::is_other(path, absent)) const DraftFile trial(path);
}

void note_output_folder(const std::string& path) { note_output(path); }

void require_not_input(const std::string& path) {
  with_file_lists(path, [&](const FileLists& lists, const FileIdentity& identity) {
    if (const auto input = lists.inputs.find(identity); input != lists.inputs.end())
      throw replaces_input(path, input->second);
  });
}

}  // namespace nvlsim
