#include "cuvio/video_reader.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/process.hpp"
#include "context/context_state.hpp"
#include "demux/seeking.hpp"
#include "frame/layout_traits.hpp"
#include "index/frame_clock.hpp"
#include "index/nominal_rate.hpp"
#include "read/batch_reading.hpp"
#include "read/damage_report.hpp"
#include "read/deinterlacing.hpp"
#include "read/tensor_filling.hpp"
#include "schedule/planned_feed.hpp"
#include "schedule/scheduler.hpp"
#include "schedule/segmenter.hpp"
#include "schedule/selection.hpp"

namespace cuvio {
namespace {

using detail::fail;

constexpr int max_engines = 64;
constexpr std::size_t default_buffer_bytes = std::size_t{1792} << 20;

/// How frames wait their turn.
enum class Waiting { as_decoded, transformed };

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
  detail::naming(demuxer.name(),
                 [&] { detail::require_within_limits(track.video.width, track.video.height); });
  return track;
}

const ReaderOptions& validated(const ReaderOptions& options) {
  if (options.engines < 0 || options.engines > max_engines) {
    fail(ErrorCode::invalid_argument, "the number of engines must be from 1 to {}, or 0 for all",
         max_engines);
  }
  return options;
}

/// Whether the track's frames take more memory after the transform, as far as its header tells.
bool enlarges(const Transform& transform, const VideoDescription& video) {
  try {
    const PictureDescription made =
        transform.describe({video.format, video.width, video.height, video.appearance});
    return detail::picture_bytes(made.format, made.width, made.height) >
           detail::picture_bytes(video.format, video.width, video.height);
  } catch (const Error&) {
    return false;  // The frames have the last word.
  }
}

}  // namespace

class VideoReader::Impl {
 public:
  Impl(Demuxer opened, const ReaderOptions& options)
      : demuxer(std::move(opened)),
        track(chosen_track(demuxer, validated(options))),
        context(detail::resolve(options.context, options.backend)),
        transform(context, options.transform),
        options_(options),
        pool_(context),
        batches_(context),
        clock_(track) {
    if (options.deinterlace) deinterlacing_.emplace(context, *options.deinterlace, demuxer.name());
    // Large outputs would fill the budget with too few frames to keep all engines busy.
    if (deinterlacing_ || (context.is_gpu() && enlarges(transform, track.video)))
      late_stream_.emplace(context);
  }

  int pictures_per_frame() const {
    return options_.deinterlace ? options_.deinterlace->pictures_per_frame() : 1;
  }

  ~Impl() {
    demuxer.interrupt();
    scheduler_.reset();
  }

  std::optional<Frame> read() {
    if (!late_stream_) return read_picture(Waiting::transformed);
    const std::optional<Frame> frame = read_picture(Waiting::as_decoded);
    return frame ? transform.apply(*frame, *late_stream_) : frame;
  }

  FrameBatch read_batch(std::size_t count) {
    const Waiting waiting = late_stream_ ? Waiting::as_decoded : Waiting::transformed;
    return batches_.read(
        count, [&] { return read_picture(waiting); }, late_stream_ ? &transform : nullptr);
  }

  /// The `count` frames of a new selection. A few go straight into the batch; many wait at their smaller
  /// size.
  FrameBatch read_selection(std::size_t count) {
    constexpr std::size_t few = 256;
    const bool late = late_stream_ || count <= few;
    const auto next_frame = [&] { return read_picture(late ? Waiting::as_decoded : Waiting::transformed); };
    try {
      return batches_.read_all(count, next_frame, late ? &transform : nullptr);
    } catch (...) {
      select({});
      throw;
    }
  }

  /// `waiting` is the same for all frames of a selection.
  std::optional<Frame> read_picture(Waiting waiting) {
    if (std::optional<Frame> frame = batches_.take_left_over()) return frame;
    // Building the index took the demuxer away from the frames being read through.
    if (!selection_ && demuxer_moved_ && !scheduler_)
      read_on_from(
          std::min(position_ - (deinterlacing_ ? deinterlacing_->frames_held() : 0), index().size()));
    const auto decoded = [&] { return selection_ ? read_selected(waiting) : read_through(waiting); };
    std::optional<Frame> frame = deinterlacing_ ? deinterlacing_->read(decoded) : decoded();
    if (frame) {
      damage_.note_frame(*frame);
      ++status_.frames;
    } else if (demuxer.truncated()) {
      damage_.note_truncation();
    }
    return frame;
  }

  const FrameIndex& index() {
    if (index_) return index_->frames;
    detail::require_seekable(demuxer.seekable());
    stop();
    demuxer.select_tracks({track.index});
    if (std::exchange(demuxer_moved_, true)) demuxer.rewind();
    index_.emplace(detail::PacketIndex::build(demuxer, track));
    cursor_.emplace(demuxer, track.index, *index_);
    return index_->frames;
  }

  void select(FrameNumbers numbers) {
    if (deinterlacing_) numbers = deinterlacing_->select(numbers, index());
    detail::Selection selection = detail::Selection::of(index(), numbers);
    stop();
    batches_.drop_left_over();
    selection_ = std::move(selection);
  }

  void read_on_from(std::int64_t number) {
    const FrameIndex& frames = index();
    stop();
    batches_.drop_left_over();
    selection_ = detail::Selection::from(frames, deinterlacing_ ? deinterlacing_->seek(number) : number);
  }

  ReaderStatus status() const {
    ReaderStatus status = status_;
    if (!scheduler_) return status;
    if (BackendInfo backend = scheduler_->backend(); !backend.name.empty())
      status.decoder = std::move(backend);
    status.engines = std::max(status.engines, scheduler_->engines_used());
    return status;
  }

  void interrupt() noexcept {
    const std::lock_guard lock(interrupt_mutex_);
    interrupted_ = true;
    demuxer.interrupt();
    if (scheduler_) scheduler_->cancel();
  }

  detail::HomeProcess home;
  Demuxer demuxer;
  const Track track;
  const Context context;
  const Transform transform;

 private:
  std::optional<Frame> read_through(Waiting waiting) {
    if (!scheduler_) {
      start(std::make_unique<detail::Segmenter>(demuxer, track), waiting);
      demuxer_moved_ = true;
    }
    std::optional<Frame> frame = scheduler_->next();
    if (frame) {
      clock_.stamp(frame->pts, frame->duration);
      ++position_;
    } else if (position_ == 0) {
      fail(ErrorCode::invalid_data, "its video track holds no picture that can be decoded");
    }
    damage_.note_lost(scheduler_->take_lost_frames());
    return frame;
  }

  std::optional<Frame> read_selected(Waiting waiting) {
    bool ended = false;
    while (!selection_->finished()) {
      if (std::optional<Frame> frame = selection_->take()) return frame;
      if (selection_->is_lost(ended)) {
        const std::int64_t number = selection_->skip();
        // What is lost is passed over in reading on, as it is in reading through.
        const bool reads_on = selection_->reads_on();
        if (deinterlacing_ &&
            (reads_on ? deinterlacing_->asks_for_predecessor() : deinterlacing_->asks_for_neighbor()))
          return Frame{};
        damage_.note_lost(1);
        if (!reads_on) fail(ErrorCode::invalid_data, "frame {} is too damaged to be decoded", number);
        continue;
      }
      if (!scheduler_)
        start(std::make_unique<detail::PlannedFeed>(*cursor_, *index_, track, selection_->wanted()), waiting);
      std::optional<Frame> frame = scheduler_->next();
      ended = !frame;
      if (frame) selection_->add(std::move(*frame));
    }
    return std::nullopt;
  }

  void start(std::unique_ptr<detail::Feed> feed, Waiting waiting) {
    detail::SchedulerSettings settings{
        .context = context,
        .open_decoder =
            [this] {
              return Decoder(
                  track, {.backend = options_.backend, .low_latency = options_.low_latency, .pool = pool_});
            },
        .process =
            [this, waiting](const Frame& frame, CUstream stream) {
              return waiting == Waiting::transformed ? transform.apply(frame, stream) : frame;
            },
        .on_other_packet = options_.on_other_packet,
        .engines =
            options_.low_latency || (options_.engines == 0 && !context.is_gpu()) ? 1 : options_.engines,
        .budget_bytes = options_.buffer_bytes != 0 ? options_.buffer_bytes : default_budget()};
    const std::lock_guard lock(interrupt_mutex_);
    if (interrupted_) fail(ErrorCode::cancelled, "reading was interrupted");
    scheduler_ = std::make_unique<detail::Scheduler>(std::move(feed), std::move(settings));
  }

  void stop() {
    status_ = status();
    std::unique_ptr<detail::Scheduler> stopped;
    const std::lock_guard lock(interrupt_mutex_);
    stopped = std::move(scheduler_);
  }

  std::size_t default_budget() const {
    return context.is_gpu() ? std::min(default_buffer_bytes, context.memory().free_bytes / 4)
                            : default_buffer_bytes;
  }

  const ReaderOptions options_;
  const FramePool pool_;  // One for all decoders, whose needs peak in turn.
  std::optional<detail::Deinterlacing> deinterlacing_;
  std::optional<Stream> late_stream_;  // Set if frames are transformed when read, not before they wait.
  detail::BatchReading batches_;
  ReaderStatus status_;
  detail::DamageReport damage_{status_, demuxer.name(), options_.strict};

  // Reading through.
  detail::FrameClock clock_;
  std::int64_t position_ = 0;
  bool demuxer_moved_ = false;

  // Reading by number.
  std::optional<detail::PacketIndex> index_;
  std::optional<detail::PacketCursor> cursor_;
  std::optional<detail::Selection> selection_;

  std::mutex interrupt_mutex_;  // Held to replace the scheduler.
  bool interrupted_ = false;
  std::unique_ptr<detail::Scheduler> scheduler_;
};

VideoReader::VideoReader(const Input& input, const ReaderOptions& options)
    : VideoReader(Demuxer(input, {.low_latency = options.low_latency}), options) {}

VideoReader::VideoReader(Demuxer demuxer, const ReaderOptions& options)
    : impl_(std::make_unique<Impl>(std::move(demuxer), options)) {}

VideoReader::~VideoReader() { detail::abandon_if_forked(impl_); }
VideoReader::VideoReader(VideoReader&& other) noexcept = default;

VideoReader& VideoReader::operator=(VideoReader&& other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}

template <class Work>
decltype(auto) VideoReader::run(Work work) const {
  impl_->home.require("a VideoReader");
  return detail::naming(impl_->demuxer.name(), work);
}

const Context& VideoReader::context() const noexcept { return impl_->context; }
const Track& VideoReader::track() const noexcept { return impl_->track; }

std::optional<std::int64_t> VideoReader::estimated_frames() const {
  const Track& video = track();
  const std::optional<double> seconds =
      video.duration_seconds ? video.duration_seconds : impl_->demuxer.duration_seconds();
  const Rational rate = detail::nominal_rate(video);
  if (video.frame_count) return *video.frame_count * impl_->pictures_per_frame();
  if (!seconds || !rate.known()) return std::nullopt;
  return std::llround(std::min(*seconds, 1e9) * rate.value()) * impl_->pictures_per_frame();
}

std::optional<Frame> VideoReader::read() {
  return run([&] { return impl_->read(); });
}

FrameBatch VideoReader::read_batch(std::size_t count) {
  return run([&] { return impl_->read_batch(count); });
}

const FrameIndex& VideoReader::index() {
  return run([&]() -> const FrameIndex& { return impl_->index(); });
}

void VideoReader::seek(std::int64_t number) {
  run([&] {
    impl_->index()[number];  // Throws if there is no such frame.
    impl_->read_on_from(number);
  });
}

void VideoReader::select(FrameNumbers numbers) {
  run([&] { impl_->select(std::move(numbers)); });
}

Frame VideoReader::frame(std::int64_t number) { return frames({number}).front(); }

Frame VideoReader::frame_at(double seconds) {
  return frame(run([&] { return impl_->index().at_time(seconds); }));
}

std::vector<Frame> VideoReader::frames(FrameNumbers numbers) {
  select(std::move(numbers));
  std::vector<Frame> frames;
  while (std::optional<Frame> next = read()) frames.push_back(std::move(*next));
  return frames;
}

FrameBatch VideoReader::batch(FrameNumbers numbers) {
  const std::size_t count = numbers.size() * impl_->pictures_per_frame();
  select(std::move(numbers));
  return run([&] { return impl_->read_selection(count); });
}

void VideoReader::frames_into(FrameNumbers numbers, void* tensor, std::size_t tensor_bytes, CUstream stream) {
  const std::size_t count = numbers.size() * impl_->pictures_per_frame();
  select(std::move(numbers));
  const auto next_frame = [this] { return *impl_->read_picture(Waiting::as_decoded); };
  try {
    run([&] { detail::fill_tensor(impl_->transform, count, next_frame, tensor, tensor_bytes, stream); });
  } catch (...) {
    select({});
    throw;
  }
}

ReaderStatus VideoReader::status() const {
  return run([&] { return impl_->status(); });
}

void VideoReader::interrupt() noexcept {
  if (!impl_->home.left()) impl_->interrupt();
}

}  // namespace cuvio
