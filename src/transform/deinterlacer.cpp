#include "cuvio/deinterlacer.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "frame/frame_buffer.hpp"
#include "frame/layout_traits.hpp"
#include "kernels/runner.hpp"
#include "kernels/tiling.hpp"
#include "transform/color_matrix.hpp"
#include "transform/pass.hpp"
#include "transform/upload.hpp"

namespace cuvio {
namespace {

using namespace detail;

bool is_neighbor(const Frame& other, const Frame& frame) {
  return other && FrameBuffer::of(other)->shape() == FrameBuffer::of(frame)->shape();
}

/// From a frame to the next, in its own ticks; 0 if that is unknown.
std::int64_t ticks_between(const Frame& first, const Frame& second) {
  const bool comparable = first && second && first.pts != no_timestamp && second.pts != no_timestamp &&
                          first.time_base == second.time_base;
  return comparable && second.pts > first.pts ? second.pts - first.pts : 0;
}

/// Gives `fields`, the two pictures of `frame`, their share of its time.
void share_time(const Frame& previous, const Frame& frame, const Frame& next, std::vector<Frame>& fields) {
  std::int64_t span = frame.duration;
  if (const std::int64_t gap = ticks_between(frame, next); gap > 0 && (span <= 0 || gap < span)) span = gap;
  if (span <= 0) span = ticks_between(previous, frame);
  Rational time_base = frame.time_base;
  if (time_base.den <= std::numeric_limits<int>::max() / 2) {
    time_base.den *= 2;
    span *= 2;
  }
  const int ticks_per_tick = frame.time_base.den == time_base.den ? 1 : 2;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    Frame& field = fields[index];
    field.time_base = time_base;
    field.duration = span / std::ssize(fields);
    field.key_frame = frame.key_frame && index == 0;
    if (frame.pts == no_timestamp) continue;
    field.pts = frame.pts * ticks_per_tick + (index == 0 ? 0 : std::max<std::int64_t>(field.duration, 1));
  }
}

}  // namespace

class Deinterlacer::Impl {
 public:
  Impl(const Context& context, const DeinterlaceOptions& options)
      : options_(options), pool_(context), runner_(context) {}

  std::vector<Frame> apply(const Frame& previous, const Frame& frame, const Frame& next,
                           CUstream stream) const {
    const ContextGuard guard(pool_.context());
    const Frame current = on_device(frame, pool_, stream);
    const FieldOrder order = options_.field_order.value_or(frame.appearance.field_order);
    std::vector<Frame> pictures(options_.pictures_per_frame(), current);
    if (order != FieldOrder::progressive) {
      // At an end, the one neighbour stands for both.
      Frame before = is_neighbor(previous, frame) ? on_device(previous, pool_, stream) : Frame{};
      Frame after = is_neighbor(next, frame) ? on_device(next, pool_, stream) : before;
      if (!before) before = after;
      pictures = make_pictures({before ? before : current, current, after ? after : current}, order, stream);
    }
    for (Frame& picture : pictures) {
      picture.set_properties(frame);
      picture.appearance.field_order = FieldOrder::progressive;
    }
    if (options_.double_rate) {
      share_time(previous, frame, next, pictures);
      pictures.back().captions.clear();
      pictures.back().user_data.clear();
    }
    return pictures;
  }

  /// `next` has no pixels at the end.
  std::vector<Frame> advance(const Frame& next, CUstream stream) {
    Frame uploaded = next ? on_device(next, pool_, stream) : Frame{};
    std::vector<Frame> pictures;
    if (current_) pictures = apply(previous_, current_, uploaded, stream);
    previous_ = std::exchange(current_, std::move(uploaded));
    if (!current_) previous_ = {};
    return pictures;
  }

 private:
  std::vector<Frame> make_pictures(const std::array<Frame, 3>& frames, FieldOrder order,
                                   CUstream stream) const {
    const Frame& frame = frames[1];
    const PixelFormat format = frame.format();
    const auto opened = [&](const Frame& which) { return open(which, pool_.context(), stream); };
    const std::array sources{opened(frames[0]), opened(frames[1]), opened(frames[2])};
    std::vector<Frame> pictures;
    for (int field = 0; field < options_.pictures_per_frame(); ++field) {
      const FrameAccess target =
          opened(pictures.emplace_back(pool_.acquire(format, frame.width(), frame.height())));
      std::vector<kernels::DeinterlaceJob> jobs(plane_count(format));
      for (int plane = 0; plane < plane_count(format); ++plane) {
        kernels::DeinterlaceJob& job = jobs[plane] = job_for(format, plane, sources, target);
        job.kept_parity = (order == FieldOrder::top_first) == (field == 0) ? 0 : 1;
        job.is_second_field = field;
        job.has_neighbors = FrameBuffer::of(frames[0]) != FrameBuffer::of(frame) ? 1 : 0;
      }
      runner_.run<kernels::DeinterlaceJob>(jobs, stream);
    }
    return pictures;
  }

  static kernels::DeinterlaceJob job_for(PixelFormat format, int plane,
                                         const std::array<FrameAccess, 3>& sources,
                                         const FrameAccess& target) {
    const Plane output = target.plane(plane);
    kernels::DeinterlaceJob job{};
    job.word = word_of(format.sample);
    job.shift = sample_shift(format.sample);
    job.highest = static_cast<float>(full_scale(format.sample));
    job.samples = output.width * traits(format.layout).channels[plane];
    job.height = output.height;
    job.output = output.data;
    job.output_pitch = pitch_of(output);
    for (int index = 0; index < 3; ++index) {
      job.frames[index] = sources[index].plane(plane).data;
      job.pitches[index] = pitch_of(sources[index].plane(plane));
    }
    kernels::cut_into_blocks(job);
    return job;
  }

  DeinterlaceOptions options_;
  FramePool pool_;
  kernels::Runner runner_;
  Frame previous_;
  Frame current_;
};

Deinterlacer::Deinterlacer(const Context& context, const DeinterlaceOptions& options)
    : impl_(std::make_unique<Impl>(context, options)) {}
Deinterlacer::~Deinterlacer() = default;
Deinterlacer::Deinterlacer(Deinterlacer&& other) noexcept = default;
Deinterlacer& Deinterlacer::operator=(Deinterlacer&& other) noexcept = default;

std::vector<Frame> Deinterlacer::push(const Frame& frame, CUstream stream) {
  static_cast<void>(frame.format());  // Throws for a frame with no pixels.
  return impl_->advance(frame, stream);
}

std::vector<Frame> Deinterlacer::flush(CUstream stream) { return impl_->advance({}, stream); }

std::vector<Frame> Deinterlacer::apply(const Frame& previous, const Frame& frame, const Frame& next,
                                       CUstream stream) const {
  return impl_->apply(previous, frame, next, stream);
}

}  // namespace cuvio
