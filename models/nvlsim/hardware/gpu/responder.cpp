#include "nvlsim/hardware/gpu/responder.h"

#include "nvlsim/hardware/gpu/requester.h"

namespace nvlsim {
namespace {

bool is_acknowledged_write(Opcode opcode) {
  return opcode == Opcode::Write || opcode == Opcode::MulticastWrite;
}

std::uint32_t key(DeviceId source, std::size_t rest) {
  return static_cast<std::uint32_t>(index(source) << 16 | rest);
}

}  // namespace

Responder::Responder(EndpointConfig config, Outbox& outbox, DeliveryLog& log)
    : config_(std::move(config)), outbox_(outbox), log_(log) {}

void Responder::map(std::uint64_t base, Memory& memory) {
  const auto below =
      std::ranges::find_if(memories_, [&](const auto& mapped) { return mapped.first <= base; });
  memories_.emplace(below, base, &memory);
}

void Responder::prefetch_write(const Packet& write, PrefetchStage stage) const {
  if (write_tags_.empty()) return;
  const Tags& tags = write_tags_[index(write.source)];
  stage == PrefetchStage::Records ? prefetch<sizeof tags>(&tags) : tags.window.prefetch(write.tag);
  if (const Memory* memory = memory_at(write.address)) memory->prefetch_write(write, stage);
}

void Responder::on_request(const Packet& request, LocalPort link, Time now) {
  arrival_link_ = link;
  // A posted write never comes twice, and a reducing read carries the switch's tag.
  if (request.opcode != Opcode::PostedWrite && request.opcode != Opcode::ReducingRead) {
    TagWindow& window = tags_of(request).window;
    if (window.status(request.tag) != TagWindow::Status::Unseen) [[unlikely]]
      return on_duplicate(request, now);
    window.begin(request.tag);
  }
  log_.on_delivery(request, now);
  serve(request, now);
}

Responder::Tags& Responder::tags_of(const Packet& request) {
  return request.opcode == Opcode::Write && !write_tags_.empty() ? write_tags_[index(request.source)]
                                                                 : find_tags(request);
}

Responder::Tags& Responder::find_tags(const Packet& request) {
  if (request.opcode == Opcode::MulticastWrite)
    return multicast_tags_[key(request.source, index(request.target))];
  std::vector<Tags>& tags = request.opcode == Opcode::Write ? write_tags_ : fetch_tags_;
  if (tags.empty()) tags.resize(config_.endpoints);
  return tags[index(request.source)];
}

Memory* Responder::memory_at(std::uint64_t address) const {
  for (const auto& [base, memory] : memories_) {
    if (base <= address) return memory;
  }
  return nullptr;
}

void Responder::serve(const Packet& request, Time now) {
  Memory* const memory = memory_at(request.address);
  memory == nullptr ? complete(request, nullptr, now) : memory->serve(request, *this, now);
}

/// The response may have been lost as well.
void Responder::on_duplicate(const Packet& request, Time now) {
  Tags& tags = tags_of(request);
  if (tags.window.status(request.tag) == TagWindow::Status::Serving) return;
  if (request.opcode == Opcode::Read) {
    serve(request, now);
  } else if (!is_acknowledged_write(request.opcode)) {
    answer_with_data(request, kept_answers_[key(request.source, request.tag)], now);
  } else if (request.wants_response) {
    answer_writes(request, tags, now);
  }
}

void Responder::complete(const Packet& request, PayloadRef data, Time now) {
  if (request.opcode == Opcode::PostedWrite) {
    // The source holds no such write, so the response only takes its room on the way.
    if (!config_.parameters.posted_writes) [[unlikely]]
      outbox_.send_response(response_to(request), now);
    return;
  }
  if (request.opcode == Opcode::ReducingRead) return answer_with_data(request, std::move(data), now);
  Tags& tags = tags_of(request);
  if (is_acknowledged_write(request.opcode)) {
    const bool awaited = tags.window.finish(request.tag, request.wants_response);
    if (++tags.unanswered_writes >= config_.parameters.writes_per_response || awaited)
      answer_writes(request, tags, now);
    return;
  }
  if (tags.window.status(request.tag) == TagWindow::Status::Serving) tags.window.finish(request.tag, false);
  if (request.opcode != Opcode::Read) kept_answers_[key(request.source, request.tag)] = data;
  answer_with_data(request, std::move(data), now);
}

Packet Responder::response_to(const Packet& write) const {
  return {.source = config_.id, .target = write.source, .opcode = Opcode::Response, .vc = kResponseVc};
}

void Responder::answer_writes(const Packet& request, Tags& tags, Time now) {
  tags.unanswered_writes = 0;
  const int group = request.opcode == Opcode::MulticastWrite ? static_cast<int>(request.target) : -1;
  Packet response = response_to(request);
  WriteCount{tags.window.served_without_gap(), group}.write(response);
  if (request.source == config_.id) {
    // A multicast comes back to its source, which answers itself through the switch like any member.
    outbox_.send(response, arrival_link_, now);
  } else {
    outbox_.send_response(response, now);
  }
}

void Responder::answer_with_data(const Packet& request, PayloadRef data, Time now) {
  Packet response = answer_to(request);
  response.vc = kResponseVc;
  response.payload = std::move(data);
  if (!response.payload && config_.invents_data) invent_data(response, now);
  log_.on_answer(response);
  if (response.opcode == Opcode::Sum) {
    // Back to the switch that holds the open sum.
    outbox_.send(response, arrival_link_, now);
  } else {
    outbox_.send_response(response, now);
  }
}

}  // namespace nvlsim
