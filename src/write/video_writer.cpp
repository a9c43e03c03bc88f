#include "cuvio/video_writer.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "cuvio/muxer.hpp"
#include "encode/messages.hpp"
#include "encode/settings.hpp"
#include "write/encoding.hpp"
#include "write/options.hpp"
#include "write/output.hpp"
#include "write/queue.hpp"

namespace cuvio {

using namespace detail;

namespace {

// The queue holds a few frames, or many of the small things between them.
constexpr int light_job = 1;
constexpr int frame_job = 64;
constexpr int queue_capacity = 6 * frame_job;

// Samples are coded on a thread of their own, in jobs of at most a second.
constexpr int audio_capacity = 32;

/// What the writer's thread works on, and keeps alive if it is left behind.
struct Work {
  Work(Muxer muxer, const WriterOptions& options, const std::optional<TransformOptions>& first_step)
      : encoding(options, first_step, muxer),
        spare(options, first_step, muxer),
        output(std::move(muxer), options) {}

  void write(const Frame& frame, bool key_frame) { output.take_from(encoding.send(frame, key_frame)); }

  void drain() {
    encoding.encoder().drain();
    output.take_from(encoding.encoder());
    output.flush();
  }

  void write(const PacketQueue& packets) {
    for (const Packet& packet : packets) output.write(packet);
  }

  /// Packet by packet, so that a stop keeps what is coded and does not have to sit out the rest.
  void flush() {
    for (bool more = true; more; output.take_from(encoding.encoder())) more = encoding.encoder().flush_some();
    output.end_video();
    encoding.close();  // A card has few NVENC sessions to give.
  }

  /// A slow encoder with a deep lookahead may have returned nothing yet, and a file needs a frame to play.
  void prepare_spare() {
    const Frame first = output.first_frame();
    if (!first || std::exchange(has_spare, true)) return;
    spare.prefer_speed();
    spare.send(first, false).flush();
  }

  WriterEncoding encoding;
  WriterEncoding spare;
  bool has_spare = false;
  WriterOutput output;
};

}  // namespace

class VideoWriter::Impl {
 public:
  Impl(Muxer muxer, const WriterOptions& options, const std::optional<TransformOptions>& first_step)
      : name_(muxer.name()),
        has_bitrate_(options.compression.bitrate != 0),
        work_(std::make_shared<Work>(std::move(muxer), options, first_step)) {}

  ~Impl() {
    work_->encoding.cancel();
    work_->output.stop();  // The thread may be waiting for a pipe's reader.
    work_->output.release();
  }

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  /// Does one of the caller's requests.
  template <class Request>
  auto serve(Request&& request) {
    home.require("a VideoWriter");
    return naming(name_, [&] {
      if (failure_) std::rethrow_exception(failure_);
      if (finished_) fail(ErrorCode::invalid_argument, "the file is finished");
      return request(*this);
    });
  }

  bool add_track(const Track& track) {
    if (started_) fail(ErrorCode::invalid_argument, "tracks come before the first frame");
    return work_->output.add_track(track);
  }

  void write(const Frame& frame) {
    if (!frame) fail(ErrorCode::invalid_argument, "the frame has no pixels");
    validate_captions(frame);
    if (jobs_.stopped()) return;
    if (!std::exchange(started_, true)) work_->output.keep_first(frame);
    jobs_.push(frame_job,
               [work = work_, frame, key = std::exchange(key_frame_, false)] { work->write(frame, key); });
  }

  void write(const Packet& packet) {
    // Also after a stop, as a file may store audio well after the frames that it goes with.
    jobs_.push(light_job, [work = work_, packet] { work->output.write(packet); });
  }

  int add_audio(const AudioFormat& format, const Tags& tags) {
    if (started_) fail(ErrorCode::invalid_argument, "tracks come before the first frame");
    if (!audio_jobs_) audio_jobs_.emplace(audio_capacity);
    audio_.push_back(work_->output.add_audio(format, tags));
    return static_cast<int>(audio_.size()) - 1;
  }

  /// `scale` brings the samples to the range of floats.
  template <class Value>
  void write_audio(std::span<const Value> samples, int number, float scale) {
    if (number < 0 || number >= std::ssize(audio_))
      fail(ErrorCode::invalid_argument,
           "there is no audio track {} for samples; add it before the first frame", number);
    SampleTrack& track = *audio_[number];
    const std::size_t channels = track.format().channels;
    if (samples.size() % channels != 0)
      fail(ErrorCode::invalid_argument, "{} samples cannot be shared among {} channels", samples.size(),
           channels);
    while (!samples.empty() && !jobs_.stopped()) {
      std::vector<float> part(std::min(samples.size(), channels * track.format().sample_rate));
      std::ranges::transform(samples.first(part.size()), part.begin(),
                             [&](Value value) { return value * scale; });
      samples = samples.subspan(part.size());
      audio_jobs_->push(light_job,
                        [this, &track, part = std::move(part)] { work_->write(track.send(part)); });
    }
  }

  void flush() {
    if (audio_jobs_) audio_jobs_->drain();
    if (!started_ || jobs_.stopped()) return;
    jobs_.push(light_job, [work = work_] { work->drain(); });
    jobs_.drain();
  }

  void request_key_frame() noexcept { key_frame_ = true; }

  /// Waits for the queue, so that a refusal is thrown here and leaves the writer working.
  void set_bitrate(std::int64_t bits_per_second) {
    validate_bitrate("bitrate", bits_per_second);
    if (!has_bitrate_)
      fail(ErrorCode::invalid_argument, "only a writer that was given a bitrate can change it");
    if (jobs_.drain()) work_->encoding.set_bitrate(bits_per_second);
  }

  void finish() {
    const bool stopped = jobs_.stopped();
    if (!started_ && stopped) fail(ErrorCode::cancelled, "stopped before the first frame");
    if (!started_) fail(ErrorCode::invalid_argument, "there is no frame to write");
    try {
      jobs_.push(light_job, [work = work_] { work->flush(); });
      finish_audio();
      if (stopped) work_->prepare_spare();  // While the encoder has its last moment.
      const bool whole = jobs_.drain();
      if (!whole) leave_the_encoder();
      work_->spare.close();
      work_->output.finish(stopped || !whole);
      finished_ = true;
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  void stop() noexcept {
    jobs_.stop();
    work_->output.stop();
  }

  bool finished() const noexcept { return finished_; }
  WriterStatus status() const { return work_->output.status(); }

  HomeProcess home;

 private:
  void finish_audio() {
    if (!audio_jobs_) return;
    audio_jobs_->drain();
    for (const std::unique_ptr<SampleTrack>& track : audio_) work_->write(track->flush());
  }

  /// libavcodec cannot be cancelled within a call, which can take many seconds, and so can closing it.
  void leave_the_encoder() {
    work_->encoding.cancel();
    jobs_.abandon([work = work_] { work->encoding.close(); });
    work_->output.close();
    work_->prepare_spare();
    if (work_->output.first_frame()) work_->output.write_instead(work_->spare.encoder());
  }

  std::string name_;
  bool has_bitrate_;
  bool started_ = false;
  bool finished_ = false;
  bool key_frame_ = false;
  std::exception_ptr failure_;
  std::shared_ptr<Work> work_;
  JobQueue jobs_{queue_capacity};
  std::vector<std::unique_ptr<SampleTrack>> audio_;
  std::optional<JobQueue> audio_jobs_;
};

VideoWriter::VideoWriter(const std::string& path, const WriterOptions& options)
    : VideoWriter(Output(path), options) {}

VideoWriter::VideoWriter(const Output& output, const WriterOptions& options)
    : VideoWriter(Muxer(output, muxer_options(options)), options, std::nullopt) {}

VideoWriter::VideoWriter(Muxer muxer, const WriterOptions& options,
                         const std::optional<TransformOptions>& first_step) {
  const std::string name = muxer.name();
  impl_ = naming(name, [&] { return std::make_unique<Impl>(std::move(muxer), options, first_step); });
}

VideoWriter::~VideoWriter() { abandon_if_forked(impl_); }
VideoWriter::VideoWriter(VideoWriter&& other) noexcept = default;

VideoWriter& VideoWriter::operator=(VideoWriter&& other) noexcept {
  abandon_if_forked(impl_);
  impl_ = std::move(other.impl_);
  return *this;
}

bool VideoWriter::add_track(const Track& track) {
  return impl_->serve([&](Impl& writer) { return writer.add_track(track); });
}

void VideoWriter::write(const Frame& frame) {
  impl_->serve([&](Impl& writer) { writer.write(frame); });
}

void VideoWriter::write(const Packet& packet) {
  impl_->serve([&](Impl& writer) { writer.write(packet); });
}

int VideoWriter::add_audio(const AudioFormat& format, const Tags& tags) {
  return impl_->serve([&](Impl& writer) { return writer.add_audio(format, tags); });
}

void VideoWriter::write_audio(std::span<const float> samples, int number) {
  impl_->serve([&](Impl& writer) { writer.write_audio(samples, number, 1); });
}

void VideoWriter::write_audio(std::span<const std::int16_t> samples, int number) {
  impl_->serve([&](Impl& writer) { writer.write_audio(samples, number, 0x1p-15F); });
}

void VideoWriter::flush() {
  impl_->serve([](Impl& writer) { writer.flush(); });
}

void VideoWriter::request_key_frame() { impl_->request_key_frame(); }

void VideoWriter::set_bitrate(std::int64_t bits_per_second) {
  impl_->serve([&](Impl& writer) { writer.set_bitrate(bits_per_second); });
}

void VideoWriter::finish() {
  if (!impl_->finished()) impl_->serve([](Impl& writer) { writer.finish(); });
}

void VideoWriter::stop() noexcept {
  if (!impl_->home.left()) impl_->stop();
}

WriterStatus VideoWriter::status() const { return impl_->status(); }

}  // namespace cuvio
