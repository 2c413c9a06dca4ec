#include "nvlsim/hardware/memory/home.h"

#include <algorithm>

namespace nvlsim {
namespace {

/// Little-endian. Leaves the sum in `value`, and what `value` was in `addend`.
void fetch_and_add(std::span<std::uint8_t> value, std::span<std::uint8_t> addend) {
  int carry = 0;
  for (std::size_t byte = 0; byte < value.size(); ++byte) {
    const int sum = value[byte] + addend[byte] + carry;
    addend[byte] = value[byte];
    value[byte] = static_cast<std::uint8_t>(sum);
    carry = sum >> 8;
  }
}

std::vector<std::uint8_t> byte_enables_of(const Packet& request) {
  if (!request.payload || request.payload->holes == 0) return {};
  std::vector<std::uint8_t> enables(request.bytes);
  Flit holes = request.payload->holes >> request.data_offset();
  for (std::uint8_t& enable : enables) {
    enable = (holes & 1) == 0 ? kEnabled : 0;
    holes >>= 1;
  }
  return enables;
}

}  // namespace

void Home::serve(const Packet& request, Completer& completer, Time now) {
  const std::uint64_t offset = request.address - kFirstPacketAddress;
  if (request.opcode == Opcode::Probe) {
    // A probe never waits for a fill, which may itself be waiting at the owner for that probe.
    cache_.give_up(line_of(address_of(request.source, offset)));
    return completer.complete(request, nullptr, now);
  }
  // The source still holds the request's own payload, in case it has to send it again.
  const PayloadRef answer = new Payload(request.spanned_flits());
  if (request.payload) answer->bytes = request.payload->bytes;
  submit({.opcode = request.opcode,
          .source = request.source,
          .offset = offset,
          .data = std::span(&answer->bytes[request.data_offset()], request.bytes),
          .byte_enables = byte_enables_of(request),
          .done = [request, answer, &completer](Time then) { completer.complete(request, answer, then); }},
         now);
}

void Home::submit(Job job, Time now) {
  const std::uint64_t line = line_of(job.offset);
  std::list<Job>& jobs = busy_[line].jobs;
  jobs.push_back(std::move(job));
  if (jobs.size() == 1) begin(line, now);
}

void Home::begin(std::uint64_t line, Time now) {
  const BusyLine& busy = busy_[line];
  const Job& job = busy.jobs.front();
  if (carries_data(job.opcode)) {
    probe_sharers(line, job.source, now);
  } else if (caching_.applies(job.source, id_)) {
    std::vector<DeviceId>& sharers = sharers_[line];
    if (std::ranges::find(sharers, job.source) == sharers.end()) sharers.push_back(job.source);
  }
  if (busy.open_probes == 0) access_store(line, now);
}

/// The writer has seen to its own copy.
void Home::probe_sharers(std::uint64_t line, DeviceId writer, Time now) {
  const auto entry = sharers_.extract(line);
  if (!entry) return;
  for (const DeviceId sharer : entry.mapped()) {
    if (sharer == writer) {
      sharers_[line] = {writer};
      continue;
    }
    ++busy_[line].open_probes;
    core_.submit({.opcode = Opcode::Probe,
                  .target = sharer,
                  .address = kFirstPacketAddress + line,
                  .bytes = kFlitBytes,
                  .packet_bytes = kFlitBytes,
                  .listener = this,
                  .cookie = line},
                 now);
  }
}

void Home::on_access_done(std::uint64_t line, Time now) {
  if (--busy_[line].open_probes == 0) access_store(line, now);
}

void Home::access_store(std::uint64_t line, Time now) {
  BusyLine& busy = busy_[line];
  Job& job = busy.jobs.front();
  const auto served = [this, line](Time then) { finish(line, then); };
  if (job.opcode != Opcode::AtomicAdd) {
    return store_->access({carries_data(job.opcode), job.offset, job.data, job.byte_enables}, served, now);
  }
  // Only damage that escaped the CRC makes an atomic longer than a word.
  const std::span word = std::span(busy.word).first(std::min(busy.word.size(), job.data.size()));
  const auto write_back = [this, &job, word, served](Time then) {
    fetch_and_add(word, job.data);
    store_->access({.writes = true, .offset = job.offset, .data = word}, served, then);
  };
  store_->access({.writes = false, .offset = job.offset, .data = word}, write_back, now);
}

void Home::finish(std::uint64_t line, Time now) {
  std::list<Job>& jobs = busy_[line].jobs;
  const Continuation done = std::move(jobs.front().done);
  jobs.pop_front();
  if (jobs.empty()) {
    busy_.erase(line);
  } else {
    core_.defer(now, [this, line](Time then) { begin(line, then); });
  }
  done(now);
}

}  // namespace nvlsim
