#include "cuvio/video_reader.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "read/batch_reading.hpp"
#include "read/reader.hpp"

namespace cuvio {

using detail::Waiting;

class VideoReader::Impl {
 public:
  Impl(Demuxer opened, const ReaderOptions& options)
      : demuxer(std::move(opened)), reader(demuxer, {}, options), batches(reader) {}

  void select(FrameNumbers numbers, Waiting wish) {
    reader.select(std::move(numbers), wish);
    batches.drop_left_over();
  }

  /// Selects frames for `read_all`, which is told their count. Nothing is left of them if it fails.
  template <class ReadAll>
  auto read_selection(FrameNumbers numbers, Waiting wish, ReadAll read_all) {
    const std::size_t count = numbers.size() * reader.pictures_per_frame();
    select(std::move(numbers), wish);
    try {
      return read_all(count);
    } catch (...) {
      select({}, Waiting::transformed);
      throw;
    }
  }

  detail::HomeProcess home;
  Demuxer demuxer;
  detail::Reader reader;
  detail::BatchReading batches;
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

const Context& VideoReader::context() const noexcept { return impl_->reader.context(); }
const Track& VideoReader::track() const noexcept { return impl_->reader.track(); }
std::optional<std::int64_t> VideoReader::estimated_frames() const { return impl_->reader.estimated_frames(); }

std::optional<Frame> VideoReader::read() {
  return run([&] { return impl_->reader.finished(impl_->batches.next_frame()); });
}

FrameBatch VideoReader::read_batch(std::size_t count) {
  return run([&] { return impl_->batches.read(count); });
}

const FrameIndex& VideoReader::index() {
  return run([&]() -> const FrameIndex& { return impl_->reader.index(); });
}

double VideoReader::origin_seconds(TimeOrigin origin) {
  return run([&] { return impl_->reader.origin_seconds(origin); });
}

void VideoReader::seek(std::int64_t number) {
  run([&] {
    index()[number];  // Throws if there is no such frame.
    impl_->reader.seek(number);
    impl_->batches.drop_left_over();
  });
}

void VideoReader::select(FrameNumbers numbers) {
  run([&] { impl_->select(std::move(numbers), Waiting::transformed); });
}

Frame VideoReader::frame(std::int64_t number) { return frames({number}).front(); }

Frame VideoReader::frame_at(double seconds) {
  return frame(run([&] { return index().at_time(seconds); }));
}

std::vector<Frame> VideoReader::frames(FrameNumbers numbers) {
  select(std::move(numbers));
  std::vector<Frame> frames;
  while (std::optional<Frame> next = read()) frames.push_back(std::move(*next));
  return frames;
}

FrameBatch VideoReader::batch(FrameNumbers numbers) {
  // A few go straight into the batch; many wait at their smaller size.
  constexpr std::size_t few = 256;
  const Waiting wish = numbers.size() <= few ? Waiting::as_decoded : Waiting::transformed;
  const auto read_all = [&](std::size_t count) { return impl_->batches.read_all(count); };
  return run([&] { return impl_->read_selection(std::move(numbers), wish, read_all); });
}

void VideoReader::frames_into(FrameNumbers numbers, void* tensor, std::size_t tensor_bytes, CUstream stream) {
  const auto fill = [&](std::size_t count) { impl_->batches.fill(count, tensor, tensor_bytes, stream); };
  run([&] { impl_->read_selection(std::move(numbers), Waiting::as_decoded, fill); });
}

void VideoReader::frames_into(FrameNumbers numbers, void* tensor, std::size_t tensor_bytes, CUstream stream,
                              int width, int height) {
  const auto fill = [&](std::size_t count) {
    impl_->batches.fill(count, tensor, tensor_bytes, stream, std::pair(width, height));
  };
  run([&] { impl_->read_selection(std::move(numbers), Waiting::as_decoded, fill); });
}

ReaderStatus VideoReader::status() const {
  return run([&] { return impl_->reader.status(); });
}

void VideoReader::interrupt() noexcept {
  if (!impl_->home.left()) impl_->reader.interrupt();
}

}  // namespace cuvio
