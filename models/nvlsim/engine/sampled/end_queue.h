// The streams in the order in which their pieces end. A rating moves most of them a little, which costs a
// heap far less than a tree.
#pragma once

#include <vector>

#include "nvlsim/engine/sampled/stream.h"

namespace nvlsim {

/// Ties break by the streams' serials.
class EndQueue {
 public:
  Time first_end() const { return heap_.empty() ? kNever : heap_.front().end; }
  Stream& first() const { return *heap_.front().stream; }

  /// kNever takes the stream out.
  void set_end(Stream& stream, Time end);

 private:
  struct Entry {
    Time end;
    std::uint64_t serial;
    Stream* stream;

    bool operator<(const Entry& other) const {
      return end != other.end ? end < other.end : serial < other.serial;
    }
  };

  void settle(Entry entry, std::size_t position);
  void put(const Entry& entry, std::size_t position);

  std::vector<Entry> heap_;
};

}  // namespace nvlsim
