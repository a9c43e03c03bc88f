#include "read/reader.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "context/context_state.hpp"
#include "demux/seeking.hpp"
#include "frame/layout_traits.hpp"
#include "index/detours.hpp"
#include "index/nominal_rate.hpp"
#include "read/time_origin.hpp"

namespace cuvio::detail {
namespace {

constexpr int max_engines = 64;
constexpr std::size_t default_buffer_bytes = std::size_t{1792} << 20;

// 4K at 60 frames a second, which is a third of what one engine of an H100 decodes.
constexpr double one_engine_pixel_rate = 4096.0 * 2160 * 60;
constexpr double presumed_frame_rate = 60;

/// Whether one engine keeps well ahead of the track as it plays.
bool plays_on_one_engine(const Track& track) {
  const Rational rate = nominal_rate(track);
  const double frame_rate = rate.known() ? rate.value() : presumed_frame_rate;
  return frame_rate * track.video.width * track.video.height <= one_engine_pixel_rate;
}

/// Whether the track's frames take more memory after the transform, as far as its header tells.
bool enlarges(const Transform& transform, const VideoDescription& video) {
  try {
    const PictureDescription made =
        transform.describe({video.format, video.width, video.height, video.appearance});
    return picture_bytes(made.format, made.width, made.height) >
           picture_bytes(video.format, video.width, video.height);
  } catch (const Error&) {
    return false;  // The frames have the last word.
  }
}

}  // namespace

void validate(const ReaderOptions& options) {
  if (options.engines < 0 || options.engines > max_engines) {
    fail(ErrorCode::invalid_argument, "the number of engines must be from 1 to {}, or 0 for all",
         max_engines);
  }
}

bool wants_alpha(const ReaderOptions& options) {
  return options.keep_alpha || (options.transform.format && has_alpha(*options.transform.format));
}

const Track& chosen_track(Demuxer& demuxer, const ReaderOptions& options) {
  const int index = options.track ? *options.track : demuxer.best_video_track().index;
  std::vector<int> selected{index};
  if (options.on_other_packet) {
    for (const Track& other : demuxer.tracks()) selected.push_back(other.index);
  }
  demuxer.select_tracks(selected);
  const Track& track = demuxer.tracks()[index];
  if (track.kind != TrackKind::video && track.kind != TrackKind::cover_art) {
    fail(ErrorCode::invalid_argument, "{}: track {} is {}, not video", demuxer.name(), index, track.codec);
  }
  naming(demuxer.name(), [&] { require_within_limits(track.video.width, track.video.height); });
  return track;
}

Reader::Reader(Demuxer& demuxer, PacketSource packets, const ReaderOptions& options)
    : demuxer_(demuxer),
      options_(options),
      track_(chosen_track(demuxer, options)),
      player_start_(player_start(demuxer, track_)),
      context_(resolve(options.context, options.backend)),
      transform_(context_, options.transform),
      pool_(context_) {
  validate(options);
  if (options.deinterlace) deinterlacing_.emplace(context_, *options.deinterlace, demuxer.name());
  // Large outputs would fill the budget with too few frames to keep all engines busy.
  always_waits_as_decoded_ = deinterlacing_ || (context_.is_gpu() && enlarges(transform_, track_.video));
  waiting_ = always_waits_as_decoded_ ? Waiting::as_decoded : Waiting::transformed;
  if (!packets) {
    packets = packets_of(demuxer);
    if (may_hold_packets(demuxer, options)) packets = without_detours(std::move(packets), {track_});
  }
  source_ = std::make_unique<SequentialFrames>(
      track_, [this] { return scheduler_settings(); }, damage_, std::move(packets), !options.low_latency);
}

std::optional<std::int64_t> Reader::estimated_frames() const {
  const std::optional<double> seconds =
      track_.duration_seconds ? track_.duration_seconds : demuxer_.duration_seconds();
  const Rational rate = nominal_rate(track_);
  if (track_.frame_count) return *track_.frame_count * pictures_per_frame();
  if (!seconds || !rate.known()) return std::nullopt;
  return std::llround(std::min(*seconds, 1e9) * rate.value()) * pictures_per_frame();
}

std::optional<Frame> Reader::read_waiting() {
  if (!source_)
    seek(std::min(position_ - (deinterlacing_ ? deinterlacing_->frames_held() : 0), index().size()));
  demuxer_moved_ = true;
  const auto decoded = [this] {
    std::optional<Frame> frame = source_->read();
    if (frame) ++position_;
    return frame;
  };
  std::optional<Frame> frame = deinterlacing_ ? deinterlacing_->read(decoded) : decoded();
  if (frame) {
    damage_.note_frame(*frame);
    ++status_.frames;
  } else {
    note_damage_of_file();
  }
  return frame;
}

void Reader::note_damage_of_file() {
  if (demuxer_.truncated()) damage_.note_truncation();
  if (index_) damage_.note_in_all({index_->lost_pictures, index_->holes});
}

std::optional<Frame> Reader::finished(std::optional<Frame> frame) {
  if (!frame || waiting_ == Waiting::transformed) return frame;
  if (!late_stream_) late_stream_.emplace(context_);
  return transform_.apply(*frame, *late_stream_);
}

const Transform* Reader::pending_transform() const noexcept {
  return waiting_ == Waiting::as_decoded ? &transform_ : nullptr;
}

const FrameIndex& Reader::index() {
  if (index_) return index_->frames;
  require_seekable(demuxer_.seekable());
  drop_source();
  demuxer_.select_tracks({track_.index});
  if (std::exchange(demuxer_moved_, true)) demuxer_.rewind();
  index_.emplace(PacketIndex::build(demuxer_, track_, {}, !options_.low_latency));
  cursor_.emplace(demuxer_, track_.index, *index_);
  playhead_.emplace(*cursor_, track_, [this] { return scheduler_settings(); });
  return index_->frames;
}

double Reader::origin_seconds(TimeOrigin origin) {
  if (origin == TimeOrigin::first_frame) return index().seconds(0);
  return origin == TimeOrigin::player ? player_start_ : 0;
}

void Reader::seek(std::int64_t number) {
  const FrameIndex& frames = index();
  read_from(Selection::from(frames, deinterlacing_ ? deinterlacing_->seek(number) : number),
            Waiting::transformed);
}

void Reader::select(FrameNumbers numbers, Waiting wish) {
  if (deinterlacing_) numbers = deinterlacing_->select(numbers, index());
  read_from(Selection::of(index(), numbers), wish);
  // Numbers and times were picked from what is left, wherever in the file the damage is.
  if (!numbers.empty()) note_damage_of_file();
}

void Reader::read_from(Selection selection, Waiting wish) {
  drop_source();
  const bool is_near = playhead_->takes(selection.wanted());
  waiting_ = always_waits_as_decoded_ || is_near ? Waiting::as_decoded : wish;
  source_ = std::make_unique<SelectedFrames>(
      track_, [this] { return scheduler_settings(); }, damage_, *cursor_, *playhead_, is_near,
      std::move(selection), [this] { return deinterlacing_ && deinterlacing_->asks_for_neighbor(); });
}

void Reader::drop_source() {
  status_ = status();
  source_.reset();
}

int Reader::engines() const {
  if (options_.low_latency) return 1;
  if (options_.engines != 0) return options_.engines;
  // Each burst of a live input would open more decoders and buffer more frames, and that memory would stay.
  return !context_.is_gpu() || (demuxer_.live() && plays_on_one_engine(track_)) ? 1 : 0;
}

SchedulerSettings Reader::scheduler_settings() const {
  const auto default_budget = [this] {
    return context_.is_gpu() ? std::min(default_buffer_bytes, context_.memory().free_bytes / 4)
                             : default_buffer_bytes;
  };
  return {.context = context_,
          .open_decoder =
              [this] {
                return Decoder(track_, {.backend = options_.backend,
                                        .low_latency = options_.low_latency,
                                        .pool = pool_,
                                        .keep_alpha = wants_alpha(options_)});
              },
          .process =
              [this](const Frame& frame, CUstream stream) {
                return waiting_ == Waiting::transformed ? transform_.apply(frame, stream) : frame;
              },
          .on_other_packet = options_.on_other_packet,
          .engines = engines(),
          .budget_bytes = options_.buffer_bytes != 0 ? options_.buffer_bytes : default_budget(),
          .stop = stop_.get_token()};
}

ReaderStatus Reader::status() const {
  ReaderStatus status = status_;
  status.outages = demuxer_.outages();
  status.outage_seconds = demuxer_.outage_seconds();
  const Scheduler* scheduler = source_ ? source_->scheduler() : nullptr;
  if (scheduler == nullptr && playhead_) scheduler = playhead_->scheduler();
  if (scheduler == nullptr) return status;
  if (BackendInfo backend = scheduler->backend(); !backend.name.empty()) status.decoder = std::move(backend);
  status.engines = std::max(status.engines, scheduler->engines_used());
  return status;
}

void Reader::interrupt() noexcept {
  demuxer_.interrupt();
  stop_.request_stop();
}

std::vector<Packet> Reader::take_other_packets() {
  return source_ && source_->scheduler() ? source_->scheduler()->take_other_packets() : std::vector<Packet>();
}

}  // namespace cuvio::detail
