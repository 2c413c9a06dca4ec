#pragma once

#include <map>
#include <string>

#include "nvlsim/hardware/kernel/kernel.h"
#include "nvlsim/hardware/link/managed_end.h"

namespace nvlsim {

/// Writes down what chosen ports do.
class Probe : public LinkMonitor {
 public:
  /// Before the simulation starts.
  virtual void watch(const std::string& name, ManagedEnd& end) = 0;
  virtual void close() = 0;

  /// It writes down nothing outside these times.
  Time from = 0;
  Time until = kNever;
};

/// Ports run a window at a time, each on its own. This holds their notes back until none can be earlier.
/// Notes of one time go by their `port`.
template <class Note>
class InTimeOrder {
 public:
  void add(Time time, Note note, std::size_t port = 0) {
    pending_.emplace(std::pair(time, port), std::move(note));
  }

  Time next_time() const { return pending_.empty() ? kNever : pending_.begin()->first.first; }

  template <class Write>
  void release_before(Time limit, Write write) {
    for (auto next = pending_.begin(); next != pending_.end() && next->first.first < limit;
         next = pending_.erase(next)) {
      write(next->first.first, next->second);
    }
  }

 private:
  std::multimap<std::pair<Time, std::size_t>, Note> pending_;
};

}  // namespace nvlsim
