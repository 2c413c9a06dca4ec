#include "nvlsim/tools/validation/nccl_tests_identity.h"

#include <algorithm>
#include <functional>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// More than any log's bandwidths can tell apart.
constexpr int kMostGpusByRatio = 4096;

bool is_modelled(const TestShape& test) { return std::ranges::count(collective_names(), test.name) > 0; }

std::string names_of(const std::vector<TestShape>& tests) {
  std::vector<std::string> names(tests.size());
  std::ranges::transform(tests, names.begin(), &TestShape::name);
  return join(names, " or ");
}

std::vector<std::vector<int>> listed_groups(const NcclTestsHeader& header) {
  std::map<int, std::vector<int>> by_number;
  for (const auto& [rank, listed] : header.ranks) by_number[listed.group].push_back(rank);
  std::vector<std::vector<int>> groups;
  groups.reserve(by_number.size());
  for (auto& [number, ranks] : by_number) groups.push_back(std::move(ranks));
  std::ranges::sort(groups);
  return groups;
}

class Identifier {
 public:
  Identifier(const NcclTestsRun& run, const GivenIdentity& given)
      : run_(run), row_(run.rows.back()), given_(given), groups_(listed_groups(*run.header)) {}

  RunIdentity identify() {
    // Two GPUs have a factor of a half or more.
    if (run_.bus_factor.most < 0.25) throw InputError("ran on one GPU; expected two or more");
    const TestShape test = find_test();
    identity_.kind = benchmark_kind(test.name);
    identity_.gpus = find_gpus(test);
    if (given_.gpus && given_.gpus != identity_.gpus)
      throw InputError("is a run of {} on {} GPUs, not on {}", test.name, identity_.gpus, *given_.gpus);
    place_ranks();
    return std::move(identity_);
  }

 private:
  bool fits(const TestShape& test, int gpus) const {
    return gpus > 1 && run_.bus_factor.allows(test.bus_factor(gpus)) &&
           (row_.parts.value_or(1) == 1 || row_.parts == gpus);
  }

  std::vector<int> counts_that_fit(const TestShape& test) const {
    std::vector<int> counts;
    for (int gpus = 2; gpus <= kMostGpusByRatio; ++gpus) {
      if (fits(test, gpus)) counts.push_back(gpus);
    }
    return counts;
  }

  /// Lists are often cut in the middle.
  int listed_gpus() const {
    if (groups_.empty()) return 0;
    return groups_.size() == 1 ? groups_[0].back() + 1 : static_cast<int>(groups_[0].size());
  }

  /// Each number in the text may be that of only one host or process, so the largest that fits is taken.
  std::optional<int> stated_gpus(const TestShape& test) const {
    std::set<int> counts = groups_.size() > 1 ? std::set<int>() : run_.header->gpu_counts;
    counts.insert(listed_gpus());
    const int least = listed_gpus() + (run_.header->has_more_ranks ? 1 : 0);
    std::erase_if(counts, [&](int gpus) { return gpus < least || !fits(test, gpus); });
    return counts.empty() ? std::nullopt : std::optional(*counts.rbegin());
  }

  std::vector<TestShape> possible_tests() const {
    const NcclTestsHeader& header = *run_.header;
    std::vector<TestShape> tests(kTestShapes.begin(), kTestShapes.end());
    std::erase_if(tests, [&](const TestShape& test) {
      return header.test.empty() ? !test.suits(row_) || counts_that_fit(test).empty()
                                 : test.name != header.test;
    });
    const auto prefer = [&](auto is_likely) {
      if (std::ranges::any_of(tests, is_likely)) std::erase_if(tests, std::not_fn(is_likely));
    };
    const auto is_given = [&](const TestShape& test) { return given_.kind && test.name == name_given(); };
    if (given_.is_of_only_run) prefer(is_given);
    prefer([&](const TestShape& test) { return header.tests_mentioned.contains(std::string(test.name)); });
    prefer(is_given);
    prefer(is_modelled);
    prefer([&](const TestShape& test) { return stated_gpus(test).has_value(); });
    prefer([&](const TestShape& test) { return given_.gpus && fits(test, *given_.gpus); });
    // An all-to-all is not ruled out by one column, which is all that tells it from an all-gather.
    if (row_.checks_in_place == true) prefer([](const TestShape& test) { return test.name != "sendrecv"; });
    if (row_.checks_in_place == false)
      prefer([](const TestShape& test) { return test.name == "alltoall" || test.name == "sendrecv"; });
    return tests;
  }

  TestShape find_test() {
    const std::vector<TestShape> tests = possible_tests();
    if (tests.empty())
      throw InputError("busbw is {:.3f} times algbw, which with its columns fits no collective", ratio());
    const std::string names = names_of(tests);
    if (!is_modelled(tests[0])) throw InputError("is a run of {}, which is not modelled", names);
    if (given_.kind && names != name_given())
      throw InputError("is a run of {}, not of {}", names, name_given());
    if (tests.size() > 1)
      throw InputError("does not name its collective, which is {}; give --collective", names);
    if (run_.header->test.empty() && !given_.kind && !run_.header->tests_mentioned.contains(names))
      identity_.notes.push_back(fmt::format("its columns and bandwidths show that it is {}", names));
    return tests[0];
  }

  int find_gpus(const TestShape& test) {
    const std::optional<int> stated = stated_gpus(test);
    const bool given_fits = given_.gpus && fits(test, *given_.gpus);
    if (given_fits && (!stated || (given_.is_of_only_run && given_.gpus >= listed_gpus())))
      return *given_.gpus;
    if (stated) return *stated;
    const std::vector<int> counts = counts_that_fit(test);
    if (counts.size() == 1) {
      identity_.notes.push_back(fmt::format(
          "its bandwidths show that it ran on {} GPUs{}", counts[0],
          groups_.empty() ? "" : fmt::format(", though it lists {} ranks", run_.header->ranks.size())));
      return counts[0];
    }
    const int expected = given_.gpus.value_or(listed_gpus());
    if (expected > 1 && !fits(test, expected)) {
      throw InputError("busbw is {:.3f} times algbw; expected {:.3f} for {} on {} GPUs", ratio(),
                       test.bus_factor(expected), test.name, expected);
    }
    if (counts.empty())
      throw InputError("busbw is {:.3f} times algbw, which {} never has", ratio(), test.name);
    throw InputError("does not say on how many GPUs it ran; give -g");
  }

  void place_ranks() {
    if (groups_.empty()) return;
    std::set<std::string_view> hosts;
    for (const int rank : groups_[0]) hosts.insert(run_.header->ranks.at(rank).host);
    identity_.hosts = std::min(identity_.gpus, static_cast<int>(hosts.size()));
    if (groups_.size() > 1 && std::ssize(groups_[0]) == identity_.gpus) identity_.groups = groups_;
  }

  const std::string& name_given() const { return collective_names()[index(given_.kind.value())]; }
  double ratio() const { return (run_.bus_factor.least + run_.bus_factor.most) / 2; }

  const NcclTestsRun& run_;
  const NcclTestsRow& row_;  // the largest
  const GivenIdentity& given_;
  std::vector<std::vector<int>> groups_;
  RunIdentity identity_{};
};

}  // namespace

RunIdentity identify(const NcclTestsRun& run, const GivenIdentity& given) {
  return Identifier(run, given).identify();
}

}  // namespace nvlsim
