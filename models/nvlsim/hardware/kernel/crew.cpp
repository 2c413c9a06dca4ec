#include "nvlsim/hardware/kernel/crew.h"

#include <chrono>
#include <utility>

namespace nvlsim {
namespace {

/// Longer than the serial part of a busy window, as waking a thread takes much of that.
constexpr std::chrono::microseconds kPatience{500};
constexpr int kLooksPerYield = 2048;

/// False if `is_over` has not come true within kPatience.
template <class Condition>
bool spin_until(Condition is_over) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  do {
    for (int look = 0; look < kLooksPerYield; ++look) {
      if (is_over()) return true;
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

void when_alone(std::function<void()> action) {
  Crew::is_in_task() ? Crew::own_hand_->put_off.push_back(std::move(action)) : action();
}

Crew::Crew(int threads) : hands_(threads) {
  for (int hand = 1; hand < threads; ++hand)
    threads_.emplace_back([this, hand](const std::stop_token& stop) { serve(hand, stop); });
}

Crew::~Crew() {
  for (std::jthread& thread : threads_) thread.request_stop();
  for (Hand& hand : hands_) call(hand);
}

bool Crew::is_in_task() { return own_hand_ != nullptr; }

void Crew::run(std::size_t count, int threads, const Task& task) {
  threads = static_cast<int>(std::min<std::size_t>(threads, count));
  task_ = &task;
  unfinished_ = count;
  hands_in_use_ = threads;
  const auto first_of = [&](int hand) { return static_cast<std::uint32_t>(count * hand / threads); };
  for (int hand = 0; hand < threads; ++hand) hands_[hand].share = {first_of(hand), first_of(hand + 1)};
  for (int hand = 1; hand < threads; ++hand) call(hands_[hand]);
  work(0);
  while (!spin_until([this] { return unfinished_ == 0; })) std::this_thread::sleep_for(kPatience / 10);
  rethrow_first_failure();
}

void Crew::catch_up() {
  for (Hand& hand : hands_) {
    for (const auto& action : hand.put_off) action();
    if (!hand.put_off.empty()) hand.put_off.clear();
  }
}

void Crew::call(Hand& hand) {
  ++hand.calls;
  hand.calls.notify_one();
}

void Crew::serve(int hand, const std::stop_token& stop) {
  std::atomic<std::uint32_t>& calls = hands_[hand].calls;
  for (std::uint32_t answered = 0; !stop.stop_requested(); work(hand)) {
    if (!spin_until([&] { return calls != answered; })) calls.wait(answered);
    answered = calls;
  }
}

void Crew::work(int hand) {
  Hand& own = hands_[hand];
  own_hand_ = &own;
  std::size_t finished = 0;
  for (int step = 0, hands = hands_in_use_; step < hands; ++step) {
    Hand& owner = hands_[(hand + step) % hands];
    for (std::optional<std::size_t> task; (task = owner.claim(&owner == &own)); ++finished) {
      try {
        (*task_)(*task);
      } catch (...) {
        if (!own.failure || *task < own.failed_task)
          std::tie(own.failed_task, own.failure) = std::pair(*task, std::current_exception());
      }
    }
  }
  own_hand_ = nullptr;
  if (finished > 0) unfinished_ -= finished;
}

std::optional<std::size_t> Crew::Hand::claim(bool is_own) {
  for (Share left = share; left.next < left.end;) {
    const Share rest = is_own ? Share{left.next + 1, left.end} : Share{left.next, left.end - 1};
    if (share.compare_exchange_weak(left, rest)) return is_own ? left.next : rest.end;
  }
  return std::nullopt;
}

void Crew::rethrow_first_failure() {
  const Hand* first = nullptr;
  for (const Hand& hand : hands_) {
    if (hand.failure && (first == nullptr || hand.failed_task < first->failed_task)) first = &hand;
  }
  if (first == nullptr) return;
  const std::exception_ptr failure = first->failure;
  for (Hand& hand : hands_) hand.failure = nullptr;
  std::rethrow_exception(failure);
}

}  // namespace nvlsim
