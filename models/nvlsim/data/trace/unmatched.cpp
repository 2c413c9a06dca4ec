#include "nvlsim/data/trace/unmatched.h"

#include <algorithm>
#include <deque>
#include <list>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

/// By group: how many of its members recorded anything.
std::vector<std::int64_t> recording_members(const Capture& capture) {
  std::vector<std::int64_t> counts;
  counts.reserve(capture.groups.size());
  for (const Group& group : capture.groups) {
    counts.push_back(std::ranges::count_if(group.members, [&](int member) {
      const auto rank = capture.ranks.find(member);
      return rank != capture.ranks.end() && !rank->second.calls.empty();
    }));
  }
  return counts;
}

void leave_out_unshared(Capture& capture, const std::vector<std::int64_t>& recording) {
  std::map<CallKey, std::int64_t> holders;
  for (const auto& [number, rank] : capture.ranks) {
    CallKeys keys;
    for (const Call& call : rank.calls) {
      if (!is_point_to_point(call.operation)) ++holders[keys.next(call)];
    }
  }
  for (auto& [number, rank] : capture.ranks) {
    CallKeys keys;
    capture.leave_out_calls(
        rank, "collectives that not all of their members recorded", [&](const Call& call) {
          return !is_point_to_point(call.operation) && holders[keys.next(call)] < recording[call.group];
        });
  }
}

/// No number is common to a send and its receive, so the ranks are stepped through their records. A receive
/// takes the oldest send of its size, and gives up once none can come. What is paired can therefore finish.
class SendPairing {
 public:
  SendPairing(Capture& capture, const std::vector<std::int64_t>& recording)
      : capture_(capture), recording_(recording) {
    for (auto& [number, trace] : capture.ranks) add_rank(number, trace);
  }

  void run() {
    while (!ready_.empty() || !waiting_.empty()) {
      if (ready_.empty()) {
        end_wait(*waiting_.front().pipe);
      } else {
        launch(*ready_.front());
        ready_.pop_front();
      }
    }
    for (auto& [number, trace] : capture_.ranks) {
      capture_.leave_out_calls(trace, "sends and receives whose other end was not recorded",
                               [&, &is_lone = is_lone_[number], first = trace.calls.data()](
                                   const Call& call) { return static_cast<bool>(is_lone[&call - first]); });
    }
  }

 private:
  struct Pipe;

  struct Node {
    int rank = 0;
    const Call* call = nullptr;
    std::size_t unmet = 0;
    std::vector<Node*> followers;
    Pipe* pipe = nullptr;                   // of a send or receive between two ranks that have files
    std::vector<Node*>* meeting = nullptr;  // of a collective: the members that have launched it
  };

  struct Waiter {
    Node* receive;
    Pipe* pipe;
  };

  /// The transfers of one size from one rank to another.
  struct Pipe {
    std::size_t sends_to_come = 0;
    std::list<Node*> sends;
    std::list<std::list<Waiter>::iterator> receives;
  };

  void add_rank(int number, RankTrace& trace) {
    const std::size_t first = nodes_.size();
    is_lone_[number].resize(trace.calls.size());
    CallKeys keys;
    for (const Step& step : trace.steps) {
      Node& node = nodes_.emplace_back(Node{.rank = number, .unmet = step.after.size()});
      for (const std::uint32_t earlier : step.after) nodes_[first + earlier].followers.push_back(&node);
      if (node.unmet == 0) ready_.push_back(&node);
      if (!step.collective) continue;
      Call& call = trace.calls[*step.collective];
      node.call = &call;
      if (is_point_to_point(call.operation)) {
        add_to_pipe(node, call);
      } else {
        node.meeting = &meetings_[keys.next(call)];
      }
    }
  }

  void add_to_pipe(Node& node, Call& call) {
    call.tag = call.bytes;  // so that match_ranks() forms the same pairs
    const int peer = capture_.groups[call.group].members[call.peer];
    if (peer == node.rank || !capture_.ranks.contains(peer)) return;
    const bool sends = call.operation == Operation::Send;
    node.pipe = &pipes_[{call.group, sends ? node.rank : peer, sends ? peer : node.rank, call.bytes}];
    node.pipe->sends_to_come += sends ? 1 : 0;
    mark_lone(node, true);
  }

  void mark_lone(const Node& node, bool is_lone) {
    is_lone_[node.rank][node.call - capture_.ranks.at(node.rank).calls.data()] = is_lone;
  }

  void launch(Node& node) {
    if (node.meeting != nullptr) {
      node.meeting->push_back(&node);
      if (std::ssize(*node.meeting) != recording_[node.call->group]) return;
      for (const Node* member : *node.meeting) finish(*member);
      return;
    }
    if (node.pipe == nullptr) return finish(node);
    Pipe& pipe = *node.pipe;
    if (node.call->operation == Operation::Send) {
      --pipe.sends_to_come;
      pipe.sends.push_back(&node);
      finish(node);
    } else {
      pipe.receives.push_back(waiting_.insert(waiting_.end(), {&node, &pipe}));
    }
    for (; !pipe.sends.empty() && !pipe.receives.empty(); pipe.sends.pop_front()) {
      mark_lone(*pipe.sends.front(), false);
      mark_lone(*pipe.receives.front()->receive, false);
      end_wait(pipe);
    }
    while (pipe.sends_to_come == 0 && !pipe.receives.empty()) end_wait(pipe);
  }

  /// The pipe's oldest receive waits no longer.
  void end_wait(Pipe& pipe) {
    finish(*pipe.receives.front()->receive);
    waiting_.erase(pipe.receives.front());
    pipe.receives.pop_front();
  }

  void finish(const Node& node) {
    for (Node* follower : node.followers) {
      if (--follower->unmet == 0) ready_.push_back(follower);
    }
  }

  Capture& capture_;
  const std::vector<std::int64_t>& recording_;
  std::deque<Node> nodes_;
  std::deque<Node*> ready_;
  std::list<Waiter> waiting_;  // the oldest first
  std::map<std::tuple<std::uint32_t, int, int, std::int64_t>, Pipe> pipes_;
  std::map<CallKey, std::vector<Node*>> meetings_;
  std::map<int, std::vector<bool>> is_lone_;  // by rank and call
};

}  // namespace

std::vector<int> leave_out_unmatched(Capture& capture) {
  std::vector<int> silent;
  bool has_sends = false;
  for (const auto& [number, rank] : capture.ranks) {
    if (rank.calls.empty()) silent.push_back(number);
    has_sends = has_sends || std::ranges::any_of(rank.calls, is_point_to_point, &Call::operation);
  }
  const std::vector<std::int64_t> recording = recording_members(capture);
  leave_out_unshared(capture, recording);
  if (has_sends) SendPairing(capture, recording).run();
  return silent;
}

void join_silent_ranks(Capture& capture, const std::vector<int>& silent) {
  if (silent.empty()) return;
  std::map<std::uint32_t, std::vector<const Call*>> collectives;  // by group, as its first holder has them
  std::map<std::uint32_t, int> holders;
  std::int64_t steps = 0;
  for (const auto& [number, rank] : capture.ranks) {
    steps += std::ssize(rank.steps);
    for (const Call& call : rank.calls) {
      if (!is_point_to_point(call.operation) &&
          holders.try_emplace(call.group, number).first->second == number)
        collectives[call.group].push_back(&call);
    }
  }
  for (const auto& [group, calls] : collectives) {
    for (const int member : capture.groups[group].members) {
      if (!std::ranges::binary_search(silent, member)) continue;
      require_step_count(steps += std::ssize(calls));
      for (const Call* model : calls) {
        Call call = *model;
        call.span.reset();
        if (call.operation == Operation::AllToAll) call.splits.clear();
        capture.ranks.at(member).add_call(std::move(call), {});
      }
    }
  }
  capture.note(
      fmt::format("{} recorded nothing, and {} only in the collectives that the other members recorded",
                  ranks_text(silent), silent.size() == 1 ? "takes part" : "take part"));
}

}  // namespace nvlsim
