#include "transcode/source.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/packet_times.hpp"
#include "demux/demuxer_access.hpp"
#include "demux/input_kind.hpp"
#include "ffmpeg/tracks.hpp"
#include "index/nominal_rate.hpp"
#include "read/time_origin.hpp"
#include "tracks/late_audio.hpp"
#include "transcode/ladder.hpp"
#include "transcode/picture_extras.hpp"
#include "transcode/tags.hpp"
#include "transform/plan.hpp"
#include "write/tracks.hpp"

namespace cuvio::detail {
namespace {

void validate(const TranscodeOptions& options) {
  if (!(options.start_seconds >= 0 && std::isfinite(options.start_seconds))) {
    fail(ErrorCode::invalid_argument, "the start must be 0 s or later, not {} s", options.start_seconds);
  }
  if (options.end_seconds && !(*options.end_seconds > options.start_seconds)) {
    fail(ErrorCode::invalid_argument, "the end, {} s, is not after the start, {} s", *options.end_seconds,
         options.start_seconds);
  }
  const Rational rate = options.frame_rate;
  if (rate.num != 0 && !(rate.known() && rate.value() <= 1000)) {
    fail(ErrorCode::invalid_argument, "a frame rate must be above 0 and at most 1000, not {}/{}", rate.num,
         rate.den);
  }
}

[[noreturn]] void fail_as_stopped(const std::string& name) {
  fail(ErrorCode::cancelled, "{}: stopped before the first frame", name);
}

Demuxer open(const Input& input, const TranscodeOptions& options) {
  try {
    validate(options);
    return Demuxer(input, {.low_latency = options.reader.low_latency, .stop = options.stop});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::cancelled) throw;
    fail_as_stopped(input.name());
  }
}

/// Where the options' times count from, on the input's clock. It leaves the demuxer at its start.
double origin_of(const TranscodeOptions& options, Demuxer& demuxer, const Track& video) {
  if (options.time_origin == TimeOrigin::player) return player_start(demuxer, video);
  if (options.time_origin == TimeOrigin::file_clock) return 0;
  const bool is_cut = options.start_seconds > 0 || options.end_seconds;
  if (!is_cut || !demuxer.seekable()) return video.start_seconds.value_or(0);
  // The header counts pictures that cannot be decoded too, as in a broadcast that begins within a group.
  const PacketIndex index = PacketIndex::build(demuxer, video);
  demuxer.rewind();
  return index.frames.size() > 0 ? index.frames.seconds(0) : 0;
}

/// Makes a frame's ticks a millisecond or less, so that it can be moved by less than its duration.
void refine_time_base(Frame& frame) {
  constexpr int least_ticks_per_second = 1000;
  const Rational coarse = frame.time_base;
  if (coarse.value() * least_ticks_per_second <= 1) return;
  frame.time_base = {1, coarse.den * (1 + (least_ticks_per_second - 1) / coarse.den)};
  frame.pts = to_ticks(to_seconds(frame.pts, coarse), frame.time_base);
  frame.duration = to_ticks(to_seconds(frame.duration, coarse), frame.time_base);
}

}  // namespace

TranscodeSource::Contents::Contents(Demuxer& demuxer, const std::string& output,
                                    const TranscodeOptions& options)
    : video(chosen_track(demuxer, options.reader)), origin(origin_of(options, demuxer, video)) {
  const std::string& name = demuxer.name();
  const InputKind kind = kind_of(DemuxerAccess::container(demuxer));
  stores_times = kind != InputKind::avi && kind != InputKind::y4m;
  keeps_alpha = keeps_transparency(video, output, options);
  warn_of_lost_extras(demuxer, video, keeps_alpha);
  // The mark itself goes with the frames, and is dropped if they are cropped.
  if (video.video.appearance.stereo) video.tags.erase("stereo_mode");
  for (const Track& track : demuxer.tracks()) {
    if (track.index == video.index || is_kept_as_metadata(track)) continue;
    const bool is_foreign = in_other_programs(DemuxerAccess::container(demuxer), video.index, track.index);
    if (options.keep_track && !options.keep_track(track)) continue;
    if (is_foreign) {
      log(LogLevel::warning, "{}: {} is left out: it belongs to another program", name,
          describe_track(track));
    } else if (track.kind == TrackKind::video) {
      log(LogLevel::warning, "{}: {} is left out: only track {} is transcoded", name, describe_track(track),
          video.index);
    } else {
      others.push_back(track);
    }
  }
  describe_late_audio(demuxer, others);
}

TranscodeSource::TranscodeSource(const Input& input, const std::string& output,
                                 const TranscodeOptions& options, const PacketSink& on_packet)
    : options_(options),
      demuxer_(open(input, options)),
      contents_(demuxer_, output, options),
      start_(options.start_seconds > 0 ? contents_.origin + options.start_seconds : -INFINITY),
      end_(contents_.origin + options.end_seconds.value_or(INFINITY)),
      feed_(demuxer_, contents_.video, may_hold_packets(demuxer_, options.reader)),
      reader_(
          demuxer_, [this] { return feed_.read(); }, reader_options()),
      on_stop_(options.stop, [this] { reader_.interrupt(); }),
      excerpt_([this] { return read_decoded(); }, start_, end_) {
  for (const Track& track : contents_.others) {
    cutters_.try_emplace(track.index, track, std::isfinite(start_), end_, on_packet);
  }
  if (options.frame_rate.known()) {
    constant_rate_.emplace([this] { return read_excerpt(); }, options.frame_rate,
                           options.on_frame != nullptr);
  }
}

ReaderOptions TranscodeSource::reader_options() {
  ReaderOptions reading = options_.reader;
  TransformOptions& transform = reading.transform;
  validate(transform);
  if (writers_transform(options_)) transform = {.upright = false};
  // A side that is worked out should come out even, or the writer would cut a row off.
  if (transform.width != 0 || transform.height != 0) transform.align = std::lcm(transform.align, 2);
  reading.keep_alpha = contents_.keeps_alpha;
  reading.on_other_packet = [this](const Packet& packet) {
    try {
      deliver(packet);
    } catch (...) {
      // Until the first frame nothing is written, and an error is the input's.
      if (!origin_) throw;
      output_failure_ = std::current_exception();
      reader_.interrupt();
    }
  };
  return reading;
}

Rational TranscodeSource::source_rate() const {
  return options_.reader.deinterlace.value_or(DeinterlaceOptions{})
      .output_rate(nominal_rate(contents_.video));
}

double TranscodeSource::earliest_audio() const {
  double earliest = INFINITY;
  for (const Track& track : contents_.others) {
    if (track.kind == TrackKind::audio) earliest = std::min(earliest, audible_start(track, contents_.video));
  }
  return earliest;
}

WriterOptions TranscodeSource::writer_options() const {
  WriterOptions writer = options_.writer;
  if (!writer.context) writer.context = context();
  if (!writer.format) writer.format = options_.reader.transform.format;
  writer.keep_alpha = writer.keep_alpha || contents_.keeps_alpha;
  // By itself the writer would map HDR to SDR for H.264.
  const VideoDescription& video = reader_.track().video;
  if (!writer.format && !writer.compression.lossless && options_.reader.transform.tone_map == ToneMap::off &&
      is_hdr(video.appearance.color.transfer) && bit_depth(video.format.sample) > 8) {
    writer.format = formats::p010;
  }
  if (options_.frame_rate.known()) writer.frame_rate = options_.frame_rate;
  if (!writer.frame_rate.known()) writer.frame_rate = source_rate();

  // The first frame will move the origin by less than its duration.
  const double video_start = contents_.video.start_seconds.value_or(0);
  const double origin = std::max(start_, std::min(video_start, earliest_audio()));
  if (!writer.chapters) writer.chapters = cut_chapters(demuxer_.chapters(), origin, end_);
  const auto carry = [&](Tags tags, Tags& output) {
    move_timecode(tags, origin - video_start, nominal_rate(contents_.video), writer.frame_rate);
    output.merge(tags);
  };
  carry(without_coding_tags(demuxer_.tags()), writer.tags);
  carry(without_coding_tags(contents_.video.tags), writer.video_tags);
  return writer;
}

std::vector<Track> TranscodeSource::tracks() const {
  std::vector<Track> tracks;
  tracks.reserve(cutters_.size());
  for (const auto& [index, cutter] : cutters_) tracks.push_back(cutter.track());
  return tracks;
}

void TranscodeSource::leave_out(int track) {
  std::erase_if(contents_.others, [&](const Track& other) { return other.index == track; });
  cutters_.erase(track);
}

std::optional<std::int64_t> TranscodeSource::expected_frames() const {
  const bool is_whole = !std::isfinite(start_) && !std::isfinite(end_);
  if (is_whole && !constant_rate_) return reader_.estimated_frames();
  const double duration =
      contents_.video.duration_seconds.value_or(demuxer_.duration_seconds().value_or(INFINITY));
  const double video_start = contents_.video.start_seconds.value_or(0);
  const double seconds = std::min(video_start + duration, end_) - std::max(video_start, start_);
  const Rational rate = constant_rate_ ? options_.frame_rate : source_rate();
  if (!(seconds > 0 && seconds < 1e9) || !rate.known()) return std::nullopt;
  return std::llround(seconds * rate.value());
}

std::optional<Frame> TranscodeSource::read() {
  if (finished_) return std::nullopt;
  if (!std::exchange(has_begun_, true)) feed_.prepare(contents_.others, start_);
  std::optional<Frame> frame = constant_rate_ ? constant_rate_->read() : read_excerpt();
  stopped_ = options_.stop.stop_requested();
  if (frame && !stopped_) {
    // A crop that does not fit is the input's error, whoever applies it.
    if (!has_given_frame_ && writers_transform(options_))
      naming(demuxer_.name(), [&] { make_plan(description_of(*frame), options_.reader.transform); });
    has_given_frame_ = true;
    return frame;
  }
  if (!has_given_frame_) fail_for_lack_of_frames();
  finish();
  return std::nullopt;
}

void TranscodeSource::fail_for_lack_of_frames() const {
  if (stopped_) fail_as_stopped(demuxer_.name());
  if (excerpt_.was_cut_short()) {
    fail(ErrorCode::out_of_range, "{}: its video has no frame before the end, {} s", demuxer_.name(),
         end_ - contents_.origin);
  }
  fail(ErrorCode::out_of_range, "{}: the start, {} s, is past the end: the video lasts {:.3f} s",
       demuxer_.name(), options_.start_seconds, excerpt_.reached() - contents_.origin);
}

std::optional<Frame> TranscodeSource::read_decoded() {
  std::optional<Frame> frame;
  try {
    if (!options_.stop.stop_requested() && !broken_off_)
      frame = naming(demuxer_.name(), [&] { return reader_.finished(reader_.read_waiting()); });
  } catch (const Error& error) {
    if (!output_failure_ && (error.code() != ErrorCode::cancelled || !options_.stop.stop_requested())) {
      if (!demuxer_.live() || !has_given_frame_) throw;
      broken_off_ = error;
    }
  }
  if (output_failure_) std::rethrow_exception(output_failure_);
  const bool may_move =
      std::isfinite(start_) || std::isfinite(end_) || !cutters_.empty() || contents_.stores_times;
  if (frame && may_move) refine_time_base(*frame);
  return frame;
}

std::optional<Frame> TranscodeSource::read_excerpt() {
  std::optional<Frame> frame = excerpt_.read();
  if (!frame) return frame;
  if (!origin_) {
    // The first frame is the only sure sign of where the video starts.
    origin_ = std::min(frame->seconds(), std::max(excerpt_.start(), earliest_audio()));
    for (auto& [index, cutter] : cutters_) cutter.begin(*origin_);
  }
  shift(frame->pts, frame->time_base, -*origin_);
  return frame;
}

void TranscodeSource::throw_if_broken_off() const {
  if (!broken_off_) return;
  throw Error(broken_off_->code(),
              fmt::format("{}; the output is playable and holds what came until then", broken_off_->what()),
              broken_off_->status());
}

void TranscodeSource::deliver(const Packet& packet) {
  if (!origin_) require_room_before_first_frame(early_bytes_ += weight_of(packet));
  cutters_.at(packet.track).add(packet);
}

void TranscodeSource::finish() {
  finished_ = true;
  if (excerpt_.was_cut_short()) {
    // Audio may be stored well after its frames.
    feed_.end_at(excerpt_.end());
    while (!feed_.has_passed_end() && read_decoded()) continue;
  }
  reader_.interrupt();
  for (const Packet& packet : reader_.take_other_packets()) {
    if (!stopped_ || !(start_of(packet) > excerpt_.reached())) deliver(packet);
  }
  for (auto& [index, cutter] : cutters_) cutter.finish(excerpt_.end());
  for (const Track& track : contents_.others) {
    if (track.kind != TrackKind::audio || stopped_ || cutters_.at(track.index).has_begun()) continue;
    log(LogLevel::warning, "{}: {} is left out: no sound of it was found for these frames", demuxer_.name(),
        describe_track(track));
  }
}

}  // namespace cuvio::detail
