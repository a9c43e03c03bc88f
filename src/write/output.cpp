#include "write/output.hpp"

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/packet_times.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {
namespace {

// Reached where sound goes on long after the last frame, and does not wait for it then.
constexpr std::size_t most_waiting_bytes = 32 << 20;

}  // namespace

WriterOutput::WriterOutput(Muxer muxer, const WriterOptions& options)
    : muxer_(std::move(muxer)),
      video_tags_(options.video_tags),
      cuts_files_(options.numbered_files),
      others_(options),
      status_{.name = muxer_->name()} {}

template <class Work>
void WriterOutput::unless_closed(Work&& work) {
  const std::lock_guard lock(mutex_);
  try {
    if (!closed_) work();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

bool WriterOutput::add_track(const Track& track) {
  const std::lock_guard lock(mutex_);
  return others_.plan(track, *muxer_);
}

std::unique_ptr<SampleTrack> WriterOutput::add_audio(const AudioFormat& format, const Tags& tags) {
  const std::lock_guard lock(mutex_);
  return others_.plan_samples(format, tags, *muxer_);
}

void WriterOutput::write(const Packet& other) {
  unless_closed([&] {
    waiting_[other.track].push_back(other);
    waiting_bytes_ += weight_of(other);
    if (!begun_) return require_room_before_first_frame(waiting_bytes_);
    pass_others(waiting_bytes_ > most_waiting_bytes ? INFINITY : video_end_seconds_);
  });
}

void WriterOutput::keep_first(const Frame& frame) {
  unless_closed([&] { first_frame_ = frame; });
}

Frame WriterOutput::first_frame() {
  const std::lock_guard lock(mutex_);
  return first_frame_;
}

void WriterOutput::take_from(Encoder& encoder) {
  unless_closed([&] { take(encoder); });
}

void WriterOutput::end_video() {
  unless_closed([&] { pass_video(); });
}

void WriterOutput::flush() {
  unless_closed([&] {
    pass_video();
    muxer_->flush();
  });
}

void WriterOutput::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  if (failure_) std::rethrow_exception(failure_);
}

void WriterOutput::write_instead(Encoder& flushed) {
  const std::lock_guard lock(mutex_);
  take(flushed);
}

void WriterOutput::finish(bool trim) {
  const std::lock_guard lock(mutex_);
  if (!trim) pass_others(INFINITY);
  PacketQueue rest;
  others_.flush(rest);
  mux(rest);
  muxer_->finish();
}

void WriterOutput::release() noexcept {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  muxer_.reset();
}

WriterStatus WriterOutput::status() const {
  const std::lock_guard lock(status_mutex_);
  return status_;
}

void WriterOutput::take(Encoder& encoder) {
  if (!begun_) {
    const std::lock_guard lock(status_mutex_);
    status_.encoder = encoder.backend();
    status_.video = encoder.track().video;
  }
  while (std::optional<Packet> packet = encoder.receive()) {
    const bool is_first = !begun_;
    if (is_first) {
      begin(encoder.track());
      reorders_ = packet->dts != packet->pts;
    }
    if (!video_.empty() && packet->pts > video_.front().pts) pass_video();
    video_.push_back(std::move(*packet));
    if (is_first || !reorders_) pass_video();
  }
}

void WriterOutput::begin(const Track& video) {
  Track track = video;
  track.tags = video_tags_;
  track.disposition = AV_DISPOSITION_DEFAULT;
  muxer_->add_track(track);
  others_.add_to(*muxer_);
  first_frame_ = {};
  begun_ = true;
}

void WriterOutput::pass_video() {
  if (video_.empty()) return;
  if (cuts_files_ && video_.front().key_frame) {
    // A file may end here, and needs the cues that are on show.
    PacketQueue cues;
    others_.reach(start_of(video_.front()), cues);
    mux(cues);
  }
  video_end_seconds_ = to_seconds(video_.front().pts + video_.front().duration, video_.front().time_base);
  mux(video_);
  pass_others(video_end_seconds_);
}

/// Earliest first, each track in its own order.
void WriterOutput::pass_others(double until_seconds) {
  const auto next_time = [](const auto& track) -> double {
    // One with no time goes at once.
    return track.second.empty() ? INFINITY : std::fmax(start_of(track.second.front()), -INFINITY);
  };
  while (true) {
    const auto next = std::ranges::min_element(waiting_, {}, next_time);
    if (next == waiting_.end() || next_time(*next) >= until_seconds) return;
    PacketQueue ready;
    others_.send(next->second.front(), ready);
    waiting_bytes_ -= weight_of(next->second.front());
    next->second.pop_front();
    mux(ready);
  }
}

void WriterOutput::mux(PacketQueue& packets) {
  for (; !packets.empty(); packets.pop_front()) {
    const Packet& packet = packets.front();
    muxer_->write(packet);
    const std::lock_guard lock(status_mutex_);
    status_.bytes += std::ssize(packet.data());
    const std::int64_t dropped = muxer_->dropped_frames();
    if (std::exchange(status_.dropped_frames, dropped) == dropped && packet.track == 0) ++status_.frames;
  }
}

}  // namespace cuvio::detail
