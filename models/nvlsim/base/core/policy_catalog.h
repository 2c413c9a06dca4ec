// The policies of one kind by name: those that are built in, and those that plug-ins add.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/plugin.h"

namespace nvlsim {

template <class Interface>
class PolicyCatalog {
 public:
  /// `key` is what users choose one with.
  PolicyCatalog(std::string key, std::vector<std::pair<std::string, Factory<Interface>>> built_in)
      : key_(std::move(key)), built_in_(built_in.size()) {
    for (auto& [name, factory] : built_in) add(name, std::move(factory), Threads::Any);
  }

  const std::string& key() const { return key_; }
  const std::vector<std::string>& names() const { return names_; }

  // All of these throw InputError.

  void add(const std::string& name, Factory<Interface> factory, Threads threads) {
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
      throw InputError("{} is no name for {}; expected a-z, 0-9 and _", in_quotes(name), key_);
    if (std::ranges::count(names_, name) > 0) throw InputError("{} has a {} already", key_, in_quotes(name));
    names_.push_back(name);
    factories_.push_back(std::move(factory));
    threads_.push_back(threads);
  }

  /// In its own spelling.
  const std::string& find(std::string_view name) const { return names_[choose(key_, name, names_)]; }
  bool is_built_in(std::string_view name) const { return choose(key_, name, names_) < built_in_; }
  bool is_thread_safe(std::string_view name) const {
    return threads_[choose(key_, name, names_)] == Threads::Any;
  }
  std::unique_ptr<Interface> make(std::string_view name, const typename Interface::Config& config) const {
    return factories_[choose(key_, name, names_)](config);
  }

 private:
  std::string key_;
  std::size_t built_in_;
  std::vector<std::string> names_;
  std::vector<Factory<Interface>> factories_;
  std::vector<Threads> threads_;
};

}  // namespace nvlsim
