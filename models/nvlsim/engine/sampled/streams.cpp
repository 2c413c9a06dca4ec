#include "nvlsim/engine/sampled/streams.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "nvlsim/hardware/traffic/piece.h"

namespace nvlsim {
namespace {

/// In a larger company some stream is always pausing or resuming. It is rated at most this often in the time
/// of a mean piece, and meanwhile each keeps the rate that it last had.
constexpr std::size_t kSmallCompany = 16;
constexpr double kRatingsPerPiece = 16;
constexpr double kUnevenCrowdRatingsPerPiece = 4;
/// After an attempt at measuring that the links have cut short.
constexpr Time kRetryTime = 10 * kMicrosecond;
/// Measured side by side. None knows what the others cost, so more could overdraw the budget. It is the same
/// for any number of threads, as the result must be.
constexpr std::size_t kMostRequests = 16;

}  // namespace

Streams::Streams(const FluidTransport::Context& context, Network& network, DepartureListener on_departure)
    : network_(network),
      on_departure_(std::move(on_departure)),
      bundles_(network),
      samples_(network, bundles_),
      situations_(context.scenario, network, samples_),
      link_use_(network, context.ports, bundles_, samples_,
                [this](BundleId id) -> std::span<Stream* const> { return by_bundle_[id].streams; }),
      by_bundle_(bundles_.size()) {}

void Streams::send(Stream& stream, std::int64_t piece_bytes, Time now) {
  if (stream.serial == 0) {
    lay(*stream.track);
    const Transfer& transfer = stream.track->transfer();
    stream.began = now;
    stream.bytes = stream.track->pipeline.bytes;
    stream.kernel_bytes_per_ps =
        transfer.pace.send_ps == 0 ? std::numeric_limits<double>::max() : 1 / transfer.pace.send_ps;
    stream.repeats = transfer.repeats;
    open_.emplace_hint(open_.end(), stream.serial = ++serials_, &stream);
  }
  stream.piece_bytes = stream.left_bytes = static_cast<double>(counted_bytes(piece_bytes));
  stream.offered_bytes += stream.piece_bytes;
  stream.since = now;
  if (stream.active_since == kNever) activate(stream, now);
  plan_end(stream, now);
}

void Streams::for_each_active(const std::function<void(const Stream&)>& action) const {
  for (const auto& [serial, stream] : open_) {
    if (stream->active_since != kNever) action(*stream);
  }
}

void Streams::take(std::vector<Measurement> measurements) {
  for (std::size_t n = 0; n < measurements.size(); ++n) {
    company_ = std::move(awaiting_[n]);
    adopt(std::move(measurements[n]), requests_[n].time);
  }
  requests_.clear();
  awaiting_.clear();
}

void Streams::adopt(Measurement measurement, Time now) {
  std::vector<const std::vector<BundleId>*> paths;
  for (Stream* stream : company_.streams) {
    paths.push_back(&stream->track->bundles);
    stream->unmeasured_time = 0;
  }
  Situation& situation = *company_.situation;
  Sample* sample = samples_.add(std::move(measurement), paths);
  // A run that the links have cut short may be no better than the last.
  const bool is_better =
      sample != nullptr &&
      (situation.sample == nullptr || sample->measurement.length > situation.sample->measurement.length);
  const bool is_first = situation.sample == nullptr;
  if (is_better) situation.sample = sample;
  situation.time_spent_ps *= is_better ? 1 : 0;
  situation.not_before = now + kRetryTime;
  serve_company(now, is_better && is_first, situations_.measuring_due(company_, moved_packets_, now));
}

void Streams::describe(Time now, Result& result) const {
  samples_.describe(now, result);
  result.sampling->measured_share = moved_bytes_ > 0 ? measured_bytes_ / moved_bytes_ : 1;
}

void Streams::on_links_changed(Time now) {
  ++links_edition_;
  bundles_.on_links_changed();
  // The tracks may be laid anew, so each stream first leaves its old bundles.
  for (BundleId id = 0; id < by_bundle_.size(); ++id) {
    if (!std::exchange(by_bundle_[id].streams, {}).empty()) rate_by(id, now);
  }
  for (const auto& [serial, stream] : open_) {
    if (stream->active_since == kNever) continue;
    lay(*stream->track);
    for (const BundleId id : stream->track->bundles) {
      by_bundle_[id].streams.push_back(stream);
      rate_by(id, now);
    }
  }
}

Time Streams::next_due() const {
  return std::min(ends_.first_end(), ratings_.empty() ? kNever : ratings_.begin()->first);
}

void Streams::step(Time now) {
  if (ends_.first_end() <= now) return depart(ends_.first(), now);
  rate(ratings_.begin()->second, now);
  while (!requests_.empty() && requests_.size() < kMostRequests && !ratings_.empty() &&
         ratings_.begin()->first <= now)
    rate(ratings_.begin()->second, now);
}

void Streams::enter_progress(Time now) {
  enter_progress(network_.ledger, now);
  for (const auto& [serial, stream] : open_)
    stream->entered = std::max(stream->entered, stream->progress_at(now));
}

void Streams::enter_progress(Ledger& copy, Time now) const {
  for (const auto& [serial, stream] : open_) {
    if (stream->progress_at(now) > stream->entered)
      copy.enter(stream->track->pipeline, *stream->track->graph, stream->entered, stream->progress_at(now));
  }
}

void Streams::lay(Track& track) {
  if (track.pipeline.laid_on == network_.paths.edition()) return;
  network_.lay(track.pipeline, *track.graph);
  track.bundles = bundles_.of(track.hop());
  track.active_streams = &active_streams_[track.ends];
}

void Streams::activate(Stream& stream, Time now) {
  lay(*stream.track);
  learn_links(stream);
  find_precedent(stream, by_bundle_[stream.track->bundles[0]].kind);
  ++*stream.track->active_streams;
  const Precedent& precedent = *stream.precedent;
  stream.active_since = stream.accounted_until = now;
  stream.is_measured = false;
  if (stream.service.bytes_per_ps == 0) stream.service = precedent.service;
  if (precedent.sample != nullptr) use(stream, &precedent.sample->uses[precedent.position], now);
  for (const BundleId id : stream.track->bundles) {
    Bundle& bundle = by_bundle_[id];
    bundle.streams.push_back(&stream);
    bundle.changed_at = now;
    rate_by(id, stream.service.bytes_per_ps == 0 ? now : std::max(now, bundle.quiet_until));
  }
}

void Streams::deactivate(Stream& stream, Time now) {
  account(stream, now);
  use(stream, nullptr, now);
  note_silence(stream, false, now);
  stream.situation.reset();
  --*stream.track->active_streams;
  stream.active_since = kNever;
  for (const BundleId id : stream.track->bundles) {
    Bundle& bundle = by_bundle_[id];
    *std::ranges::find(bundle.streams, &stream) = bundle.streams.back();
    bundle.streams.pop_back();
    bundle.changed_at = now;
    rate_by(id, std::max(now, bundle.quiet_until));
  }
}

void Streams::learn_links(Stream& stream) {
  if (std::exchange(stream.links_edition, links_edition_) == links_edition_) return;
  std::uint64_t connection = hash_of(stream.track->connection, routes_edition_);
  for (const BundleId bundle : stream.track->bundles) connection += bundles_.state(bundle);
  stream.key = hash_of(connection, stream.track->shape);
  stream.connection = connection;
  const Track& track = *stream.track;
  stream.delays = network_.delays_of(track.hop());
  stream.most_bytes_per_ps = std::min(stream.kernel_bytes_per_ps,
                                      network_.window_bytes_per_ps(track.hop(), *track.graph, stream.delays));
}

void Streams::find_precedent(Stream& stream, std::uint64_t kind) {
  const std::uint64_t key = stream.connection + kind;
  if (std::exchange(stream.precedent_key, key) != key || stream.precedent == nullptr)
    stream.precedent = &precedents_[key];
}

void Streams::rate_by(BundleId bundle, Time due) {
  Time& planned = by_bundle_[bundle].rating_due;
  if (due >= planned) return;
  if (planned != kNever) ratings_.erase({planned, bundle});
  ratings_.emplace(planned = due, bundle);
}

void Streams::depart(Stream& stream, Time now) {
  ends_.set_end(stream, kNever);
  stream.left_bytes = 0;
  moved_packets_ += stream.piece_bytes / stream.track->graph->packet_bytes;
  on_departure_(stream, now);
  if (stream.left_bytes > 0) return;
  deactivate(stream, now);
  const Transfer& transfer = stream.track->transfer();
  if (stream.offered_bytes >= static_cast<double>(counted_bytes(transfer.bytes) * transfer.repeats))
    close(stream);
}

void Streams::close(Stream& stream) {
  network_.ledger.enter(stream.track->pipeline, *stream.track->graph, stream.entered, 1);
  open_.erase(stream.serial);
}

void Streams::rate(BundleId first, Time now) {
  gather(first);
  if (company_.streams.empty()) return link_use_.follow(company_, now);
  // A run to the end has shown what becomes of the others when some have ended.
  const auto follows_whole_run = [this](const Stream* stream) {
    return stream->is_measured && stream->situation->is_whole && stream->links_edition == links_edition_;
  };
  if (std::ranges::all_of(company_.streams, follows_whole_run)) return link_use_.follow(company_, now);
  for (Stream* stream : company_.streams) {
    account(*stream, now);
    learn_links(*stream);
  }
  situations_.recognise(company_);
  for (const BundleId id : company_.bundles) by_bundle_[id].kind = company_.situation->kind;
  for (Stream* stream : company_.streams) {
    find_precedent(*stream, company_.situation->kind);
    if (stream->situation == company_.situation) continue;
    stream->situation = company_.situation;
    stream->in_situation_since = now;
  }
  if (const Time due = situations_.measuring_due(company_, moved_packets_, now); due > now)
    return serve_company(now, false, due);
  requests_.push_back(situations_.request_for(company_, now));
  awaiting_.push_back(company_);
}

void Streams::gather(BundleId first) {
  company_.streams.clear();
  company_.bundles = {first};
  company_.changed_at = 0;
  by_bundle_[first].visit = ++visits_;
  for (std::size_t next = 0; next < company_.bundles.size(); ++next) {
    const BundleId id = company_.bundles[next];
    Bundle& bundle = by_bundle_[id];
    if (bundle.rating_due != kNever) ratings_.erase({std::exchange(bundle.rating_due, kNever), id});
    bundle.quiet_until = 0;
    company_.changed_at = std::max(company_.changed_at, bundle.changed_at);
    for (Stream* stream : bundle.streams) {
      if (std::exchange(stream->visit, visits_) == visits_) continue;
      company_.streams.push_back(stream);
      for (const BundleId other : stream->track->bundles) {
        if (std::exchange(by_bundle_[other].visit, visits_) != visits_) company_.bundles.push_back(other);
      }
    }
  }
}

void Streams::account(Stream& stream, Time now) {
  const Time elapsed = now - std::exchange(stream.accounted_until, now);
  const double bytes = stream.service.bytes_per_ps * static_cast<double>(elapsed);
  moved_bytes_ += bytes;
  if (stream.is_measured) {
    measured_bytes_ += bytes;
    stream.situation->time_spent_ps +=
        static_cast<double>(elapsed) / static_cast<double>(stream.situation->estimates.size());
  } else if (bytes > 0) {
    stream.unmeasured_time += elapsed;
  }
}

/// A first measurement also holds for the time that the situation has lasted already.
void Streams::serve_company(Time now, bool is_newly_measured, Time measuring_due) {
  const auto timeout_ps = static_cast<double>(network_.parameters.gpu.request_timeout);
  double pieces_ps = 0;
  for (std::uint32_t position = 0; position < company_.streams.size(); ++position) {
    Stream& stream = *company_.streams[position];
    const Time from = is_newly_measured ? stream.in_situation_since : now;
    measured_bytes_ += stream.service.bytes_per_ps * static_cast<double>(now - from);
    const StreamService service = service_of(stream, position);
    set_service(stream, service, from, now);
    const Precedent& precedent = *stream.precedent;
    use(stream, precedent.sample == nullptr ? nullptr : &precedent.sample->uses[precedent.position], now);
    note_silence(stream, service.bytes_per_ps * timeout_ps < kFlitBytes || service.answer_ps > timeout_ps,
                 now);
    pieces_ps += service.bytes_per_ps == 0 ? 0 : stream.piece_bytes / service.bytes_per_ps;
  }
  link_use_.follow(company_, now);
  rate_by(company_.bundles[0], std::max(now + 1, measuring_due));
  if (company_.streams.size() <= kSmallCompany) return;
  const bool is_uneven_crowd = company_.streams.size() > kCrowd && situations_.has_uneven_crowds();
  const double quiet_ps = pieces_ps / static_cast<double>(company_.streams.size()) /
                          (is_uneven_crowd ? kUnevenCrowdRatingsPerPiece : kRatingsPerPiece);
  for (const BundleId id : company_.bundles) by_bundle_[id].quiet_until = later_by(now, std::floor(quiet_ps));
}

/// A stream keeps the delays with which it began: the queues that it met then are still ahead of its bytes.
StreamService Streams::service_of(Stream& stream, std::uint32_t position) {
  const StreamService& estimate = company_.situation->estimates[position];
  Sample* sample = company_.situation->sample;
  Precedent& precedent = *stream.precedent;
  const bool is_new = !company_.is_established(stream) || stream.service.bytes_per_ps == 0;
  stream.is_measured = sample != nullptr;
  stream.trickle_bytes_per_ps =
      estimate.bytes_per_ps == 0 ? company_.situation->shares_bytes_per_ps[position] : 0;
  if (estimate.bytes_per_ps == 0) return estimate;

  StreamService service = estimate;
  if (sample != nullptr) {
    const Measurement::Stream& measured = sample->measurement.streams[position];
    service = measured.steady;
    precedent = {service.bytes_per_ps / estimate.bytes_per_ps, service, sample, position};
    if (is_new) service.bytes_per_ps = measured.cold_bytes_per_ps;
  } else if (precedent.sample != nullptr) {
    service = precedent.service;
    service.bytes_per_ps = std::min(estimate.bytes_per_ps * precedent.speed, stream.kernel_bytes_per_ps);
  }
  return is_new ? service
                : StreamService{service.bytes_per_ps, stream.service.arrival_ps, stream.service.answer_ps};
}

void Streams::set_service(Stream& stream, const StreamService& service, Time from, Time now) {
  const bool keeps_rate = service.bytes_per_ps == stream.service.bytes_per_ps;
  if (!keeps_rate) {
    stream.left_bytes = stream.left_bytes_at(from);
    stream.since = std::max(stream.since, from);
  }
  stream.service = service;
  if (!keeps_rate) plan_end(stream, now);
}

void Streams::plan_end(Stream& stream, Time now) {
  if (stream.service.bytes_per_ps == 0) return ends_.set_end(stream, kNever);
  const double left_ps = stream.left_bytes / stream.service.bytes_per_ps;
  ends_.set_end(stream, std::clamp(later_by(stream.since, left_ps), now, kLatestEnd));
}

void Streams::use(Stream& stream, UseClock* clock, Time now) {
  if (stream.use != nullptr) stream.use->leave(now);
  if (clock != nullptr) clock->enter(now);
  stream.use = clock;
}

void Streams::note_silence(Stream& stream, bool is_silent, Time now) {
  if (is_silent == (stream.unanswered_since != kNever)) return;
  silent_.erase({std::exchange(stream.unanswered_since, is_silent ? now : kNever), stream.serial, &stream});
  if (is_silent) silent_.emplace(now, stream.serial, &stream);
  longest_silence_ = {};
  if (silent_.empty()) return;
  const auto& [since, serial, longest] = *silent_.begin();
  longest_silence_ = Silence::of(*longest->track->graph, longest->track->transfer(), since);
}

}  // namespace nvlsim
