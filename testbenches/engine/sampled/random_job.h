// A small system with a job that lasts about a millisecond on it, all drawn from one number.
#pragma once

#include <map>
#include <string>

#include "support/files.h"
#include "support/simulation.h"

namespace nvlsim::test {

class RandomJob {
 public:
  explicit RandomJob(std::uint64_t number);

  Scenario scenario(std::uint64_t seed) const;
  /// Its times depend on the seed.
  bool is_noisy() const { return is_noisy_; }
  /// One line.
  const std::string& description() const { return description_; }

 private:
  int between(int lowest, int highest) {
    return lowest + static_cast<int>(random_.below(highest - lowest + 1));
  }
  template <class Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[random_.below(items.size())];
  }
  std::vector<int> some_gpus(int count);
  /// So many that a GPU's links take about this long for them.
  std::int64_t bytes_for(double microseconds);

  void draw_system();
  void draw_settings();
  void draw_fault();
  void draw_sequence();
  void draw_overlapping_groups();
  void draw_incast();
  void draw_broadcasts();
  void draw_uneven_all_to_alls();
  /// Each member does it after its last on the same `stream`.
  void add(Collective collective, const std::vector<int>& members, int stream, Time compute_time = 0);

  Random random_;
  ScratchFolder folder_;
  Rig rig_;
  int gpus_ = 0;
  int generation_ = 0;
  int links_ = 0;  // of a GPU to one peer
  bool can_reroute_ = false;
  bool is_noisy_ = false;
  CollectiveWork work_;
  std::map<std::pair<int, int>, std::uint32_t> last_steps_;  // by rank and stream
  std::string description_;
};

}  // namespace nvlsim::test
