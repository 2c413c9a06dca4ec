#include "support/files.h"

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace nvlsim::test {

namespace fs = std::filesystem;

fs::path project_path(std::string_view relative) { return fs::path(NVLSIM_SOURCE_DIR) / relative; }

bool have_samples() { return std::getenv("NVLSIM_SAMPLES") != nullptr; }

fs::path sample_path(std::string_view relative) { return fs::path(std::getenv("NVLSIM_SAMPLES")) / relative; }

ScratchFolder::ScratchFolder() {
  std::string name = (fs::temp_directory_path() / "nvlsim-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(std::string_view name, std::string_view content) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace nvlsim::test
