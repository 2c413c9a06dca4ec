// Where tests find their input, and where they may write.
#pragma once

#include <filesystem>
#include <string_view>

namespace nvlsim::test {

/// A file of this project, by its path from the top of the checkout.
std::filesystem::path project_path(std::string_view relative);

/// Other people's traces and tool outputs stay outside the project, in the folder that NVLSIM_SAMPLES names.
bool have_samples();
std::filesystem::path sample_path(std::string_view relative);

/// A new, empty folder that goes away with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace nvlsim::test

#define SKIP_WITHOUT_SAMPLES() \
  if (!nvlsim::test::have_samples()) GTEST_SKIP() << "NVLSIM_SAMPLES is not set"
