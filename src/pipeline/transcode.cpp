#include "cuvio/transcode.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "container/mux_output.hpp"
#include "pipeline/video_writer_tracks.hpp"

namespace cuvio {

using namespace detail;

namespace {

/// Bitrates are spent by this rate, and a variable-rate file may claim any, such as its clock's.
Rational nominal_rate(const Track& video) {
  const Rational claimed = video.video.frame_rate;
  if (!video.frame_count || video.duration_seconds.value_or(0) < 1) {
    return claimed.value() < 1000 ? claimed : Rational{};
  }
  const double average = static_cast<double>(*video.frame_count) / *video.duration_seconds;
  if (claimed.known() && claimed.value() < 1.5 * average) return claimed;
  return {static_cast<int>(std::lround(std::min(average, 1e6) * 1000)), 1000};
}

ReaderOptions reader_options(ReaderOptions options) {
  // A side that is worked out should come out even, or the writer would cut a row off.
  TransformOptions& transform = options.transform;
  if (transform.width != 0 || transform.height != 0) transform.align = std::lcm(transform.align, 2);
  return options;
}

WriterOptions writer_options(const TranscodeOptions& options, const VideoReader& reader,
                             const Tags& file_tags) {
  WriterOptions writer = options.writer;
  if (!writer.context) writer.context = reader.context();
  if (!writer.format) writer.format = options.reader.transform.format;
  if (!writer.frame_rate.known()) {
    writer.frame_rate =
        options.reader.deinterlace.value_or(DeinterlaceOptions{}).output_rate(nominal_rate(reader.track()));
  }
  writer.tags.merge(without_coding_tags(file_tags));
  writer.video_tags.merge(without_coding_tags(reader.track().tags));
  return writer;
}

/// Hands frames and packets to the writer, moved in time so that the earliest track starts at 0. Packets wait
/// for the first frame, which is the only sure sign of where the video starts.
class ShiftedOutput {
 public:
  ShiftedOutput(const std::string& path, const WriterOptions& options) : writer_(path, options) {}

  VideoWriter& writer() noexcept { return writer_; }

  void add_track(const Track& track) {
    if (!writer_.add_track(track) || track.kind != TrackKind::audio || !track.start_seconds) return;
    // What audio has before 0 is its codec's priming, which is not played.
    earliest_audio_ = std::min(earliest_audio_, std::max(0.0, *track.start_seconds));
  }

  void write(Packet packet) {
    if (!origin_) return early_packets_.push_back(std::move(packet));
    shift(packet.pts, packet.time_base);
    shift(packet.dts, packet.time_base);
    writer_.write(packet);
  }

  void write(Frame frame) {
    if (!origin_) {
      origin_ = std::isnan(frame.seconds()) ? 0 : std::min(frame.seconds(), earliest_audio_);
      for (Packet& packet : std::exchange(early_packets_, {})) write(std::move(packet));
    }
    shift(frame.pts, frame.time_base);
    writer_.write(frame);
  }

 private:
  void shift(std::int64_t& ticks, Rational time_base) const {
    if (ticks != no_timestamp && time_base.known()) ticks -= std::llround(*origin_ / time_base.value());
  }

  VideoWriter writer_;
  double earliest_audio_ = INFINITY;
  std::optional<double> origin_;
  PacketQueue early_packets_;
};

void add_other_tracks(const std::vector<Track>& tracks, int video, const std::string& input,
                      ShiftedOutput& output) {
  for (const Track& track : tracks) {
    if (track.kind != TrackKind::video) {
      output.add_track(track);
    } else if (track.index != video) {
      log(LogLevel::warning, "{}: {} is left out: only track {} is transcoded", input, describe_track(track),
          video);
    }
  }
}

std::optional<Frame> read_unless_stopped(VideoReader& reader, const std::stop_token& stop, bool& stopped) {
  try {
    if (!stop.stop_requested()) return reader.read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::cancelled || !stop.stop_requested()) throw;
  }
  stopped = true;
  return std::nullopt;
}

}  // namespace

TranscodeResult transcode(const std::string& input, const std::string& output,
                          const TranscodeOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  require_distinct(input, output);

  Demuxer demuxer(input);
  const std::vector<Track> tracks = demuxer.tracks();
  const std::string input_name = demuxer.name();
  const Tags file_tags = demuxer.tags();

  std::optional<ShiftedOutput> out;
  ReaderOptions reading = reader_options(options.reader);
  reading.on_other_packet = [&](const Packet& packet) { out->write(packet); };
  VideoReader reader(std::move(demuxer), reading);
  const std::stop_callback on_stop(options.stop, [&] { reader.interrupt(); });
  out.emplace(output, writer_options(options, reader, file_tags));
  add_other_tracks(tracks, reader.track().index, input_name, *out);

  TranscodeProgress progress{.expected_frames = reader.estimated_frames()};
  bool stopped = false;
  while (std::optional<Frame> frame = read_unless_stopped(reader, options.stop, stopped)) {
    if (options.on_frame) options.on_frame(*frame);
    out->write(std::move(*frame));
    ++progress.frames;
    progress.elapsed_seconds = elapsed();
    if (options.on_progress) options.on_progress(progress);
  }
  if (progress.frames == 0) {
    if (stopped) fail(ErrorCode::cancelled, "{}: stopped before the first frame", input_name);
    fail(ErrorCode::invalid_data, "{}: the video has no frame that can be decoded", input_name);
  }
  out->writer().finish();
  return {reader.status(), out->writer().status(), elapsed(), stopped};
}

}  // namespace cuvio
