#include "nvlsim/engine/sampled/end_queue.h"

#include <utility>

namespace nvlsim {

void EndQueue::set_end(Stream& stream, Time end) {
  if (end != kNever) {
    if (!stream.queue_position) {
      stream.queue_position = heap_.size();
      heap_.emplace_back();
    }
    settle({end, stream.serial, &stream}, *stream.queue_position);
  } else if (const std::optional<std::size_t> gap = std::exchange(stream.queue_position, std::nullopt)) {
    const Entry last = heap_.back();
    heap_.pop_back();
    if (*gap < heap_.size()) settle(last, *gap);
  }
}

/// Moves the gap at `position` up or down to where the entry belongs.
void EndQueue::settle(Entry entry, std::size_t position) {
  for (; position > 0 && entry < heap_[(position - 1) / 2]; position = (position - 1) / 2)
    put(heap_[(position - 1) / 2], position);
  for (std::size_t child = 2 * position + 1; child < heap_.size(); child = 2 * position + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1] < heap_[child]) ++child;
    if (entry < heap_[child]) break;
    put(heap_[child], std::exchange(position, child));
  }
  put(entry, position);
}

void EndQueue::put(const Entry& entry, std::size_t position) {
  heap_[position] = entry;
  entry.stream->queue_position = position;
}

}  // namespace nvlsim
