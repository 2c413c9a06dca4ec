#include "nvlsim/monitoring/health/fleet.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/paste.h"

namespace nvlsim {
namespace {

void sort_by_name(std::vector<PastedHost>& hosts) {
  std::ranges::sort(hosts, [](const PastedHost& a, const PastedHost& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
}

Snapshot read_host_file(const std::string& path) {
  std::map<std::string, Snapshot> hosts = read_pasted_hosts(read_file(path, kLargestPasteBytes), path);
  if (hosts.size() > 1)
    throw InputError("{} holds the lines of {} hosts; expected one host in each file of a folder",
                     printable(path), hosts.size());
  return std::move(hosts.begin()->second);
}

/// "10.0.0.7" and "tray7.example" are names, so only an ending that files of text have is cut off.
std::string host_of_file(const std::filesystem::path& file) {
  constexpr std::array<std::string_view, 5> kEndings{".txt", ".log", ".out", ".prom", ".json"};
  return printable((std::ranges::count(kEndings, lower_case(file.extension().string())) > 0 ? file.stem()
                                                                                            : file.filename())
                       .string());
}

}  // namespace

std::vector<PastedHost> hosts_in_folder(const std::string& path) {
  std::vector<PastedHost> hosts;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_directory())
      throw InputError("{} is a folder; expected one file for each host", printable(entry.path().string()));
    note_input(entry.path());
    hosts.push_back({.name = host_of_file(entry.path()),
                     .after = [file = entry.path().string()] { return read_host_file(file); }});
    if (hosts.size() > kMostPastedHosts)
      throw InputError("{} holds more than {} hosts", printable(path), kMostPastedHosts);
  }
  if (hosts.empty())
    throw InputError("{}: {}; expected one file for each host", printable(path),
                     error ? error.message() : "the folder is empty");
  sort_by_name(hosts);
  if (const auto twice = std::ranges::adjacent_find(hosts, {}, &PastedHost::name); twice != hosts.end())
    throw InputError("{} has two files for {}; expected one", printable(path), twice->name);
  return hosts;
}

std::vector<PastedHost> hosts_in_text(std::string_view text, const std::string& source) {
  std::vector<PastedHost> hosts;
  for (auto& [name, snapshot] : read_pasted_hosts(text, source))
    hosts.push_back(
        {.name = name, .after = [held = std::make_shared<Snapshot>(std::move(snapshot))] { return *held; }});
  sort_by_name(hosts);
  return hosts;
}

std::vector<PastedHost> pair_readings(std::vector<PastedHost> before, std::vector<PastedHost> after) {
  const auto [early, late] = std::ranges::mismatch(before, after, {}, &PastedHost::name, &PastedHost::name);
  if (early != before.end() || late != after.end()) {
    const bool has_gone =
        early != before.end() && std::ranges::count(after, early->name, &PastedHost::name) == 0;
    throw InputError(
        "the two differ in their hosts, as only the {} has {}; expected two readings of the same",
        has_gone ? "first" : "second", in_quotes((has_gone ? early : late)->name));
  }
  for (std::size_t n = 0; n < after.size(); ++n) after[n].before = std::move(before[n].after);
  return after;
}

}  // namespace nvlsim
