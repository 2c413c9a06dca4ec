#include "nvlsim/tools/cli/plugins.h"

#include <dlfcn.h>

#include <filesystem>
#include <set>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/plugin.h"

namespace nvlsim {

void load_plugin(const std::string& path) {
  with_context("--plugin " + printable(path), [&] {
    if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown))
      throw InputError("there is no such file");
    note_input(path);
    // Given a bare name, the loader would search the system's folders.
    void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw InputError("cannot load it: {}", printable(dlerror()));
    static std::set<void*> loaded;
    if (!loaded.insert(library).second) return;

    const auto version = reinterpret_cast<int (*)()>(dlsym(library, "nvlsim_plugin_version"));
    const auto entry = reinterpret_cast<void (*)(Registry&)>(dlsym(library, "nvlsim_plugin"));
    if (version != nullptr && version() != kPluginVersion) {
      throw InputError(
          "it was built for version {} of <nvlsim/plugin.h>, and this program has version {}; build it again",
          version(), kPluginVersion);
    }
    if (version == nullptr || entry == nullptr) throw InputError("it is a library without NVLSIM_PLUGIN");
    try {
      entry(policy_registry());
    } catch (const std::exception& error) {
      throw InputError("{}", error.what());
    }
  });
}

}  // namespace nvlsim
