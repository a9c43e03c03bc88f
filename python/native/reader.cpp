#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "batch.hpp"
#include "bindings.hpp"
#include "contexts.hpp"
#include "cuvio/stream.hpp"
#include "input.hpp"
#include "options.hpp"
#include "records.hpp"

namespace cuvio::python {
namespace {

/// A VideoReader for one thread at a time, which any thread may close. An interrupted call closes it too.
class Reader {
 public:
  Reader(const Source& source, const nb::dict& arguments)
      : Reader(source, array_reader_options(Arguments(arguments)),
               Arguments(arguments).get<bool>("channels_first").value_or(false)) {}

  ~Reader() { close(); }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  bool closed() const { return !reader_; }
  bool seekable() const { return seekable_; }
  std::string device() const { return device_name(like_.context); }
  nb::object track() const { return record_of(track_); }
  nb::object status() const { return record_of(opened()->status()); }

  /// A batch of no frames, shaped as the track's header says.
  Batch empty_batch() const {
    const VideoDescription& video = track_.video;
    const PictureDescription made =
        Transform(Context::cpu(), transform_)
            .describe({video.format, video.width, video.height, video.appearance});
    Batch batch = like_;
    batch.width = made.width;
    batch.height = made.height;
    return batch;
  }

  FrameIndex index() {
    return run([](VideoReader& reader) { return reader.index(); });
  }

  double origin_seconds(const nb::dict& arguments) {
    return run([origin = time_origin_of(Arguments(arguments))](VideoReader& reader) {
      return reader.origin_seconds(origin);
    });
  }

  void seek(std::int64_t number) {
    run([number](VideoReader& reader) { reader.seek(number); });
  }

  void select(const FrameNumbers& numbers) {
    run([numbers](VideoReader& reader) { reader.select(numbers); });
  }

  Batch batch(const FrameNumbers& numbers) {
    if (numbers.empty()) return empty_batch();
    return like_.with(run([numbers](VideoReader& reader) { return reader.batch(numbers); }));
  }

  /// That on which fill() writes.
  std::uintptr_t stream() {
    if (!stream_) stream_ = std::make_shared<Stream>(like_.context);
    return reinterpret_cast<std::uintptr_t>(stream_->handle());
  }

  /// Writes the frames into memory that `owner` keeps alive, shaped as empty_batch() says, and waits for
  /// that.
  void fill(const FrameNumbers& numbers, nb::handle owner, std::uintptr_t address, std::size_t bytes) {
    stream();
    run([=, kept = share(owner), like = empty_batch(), stream = stream_](VideoReader& reader) {
      try {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): Python passes it as a number.
        reader.frames_into(numbers, reinterpret_cast<void*>(address), bytes, *stream, like.width,
                           like.height);
      } catch (...) {
        stream->synchronize();  // The owner may free the memory now.
        throw;
      }
      stream->synchronize();
    });
  }

  Batch read_batch(std::size_t count) {
    return like_.with(run([count](VideoReader& reader) { return reader.read_batch(count); }));
  }

  /// read_batch(1) where that takes no time: watching for signals would cost as much as the frame.
  Batch read_at_once() {
    FrameBatch frames;
    without_gil([&frames, reader = opened()] { frames = reader->read_batch(1); });
    return like_.with(frames);
  }

  void close() {
    if (!reader_) return;
    reader_->interrupt();
    stop_waiting_();
    drop_soon(std::move(reader_));
  }

 private:
  Reader(const Source& source, const ReaderOptions& options, bool channels_first)
      : like_{{}, options.context.value(), options.transform.format.value(), 0, 0, channels_first},
        transform_(options.transform),
        stop_waiting_(source.canceller()) {
    const auto open = [source, options] {
      Demuxer demuxer(source.input, {.low_latency = options.low_latency, .stop = source.stop.get_token()});
      const bool seekable = demuxer.seekable();
      return std::pair(std::make_shared<VideoReader>(std::move(demuxer), options), seekable);
    };
    std::tie(reader_, seekable_) = result_of(open, stop_waiting_);
    track_ = reader_->track();
  }

  std::shared_ptr<VideoReader> opened() const {
    if (!reader_) throw Error(ErrorCode::invalid_argument, "the reader is closed");
    return reader_;
  }

  template <class Work>
  std::invoke_result_t<Work, VideoReader&> run(Work work) {
    bool interrupted = false;
    const std::weak_ptr<VideoReader> watched = opened();
    const auto cancel = [&] {
      interrupted = true;
      stop_waiting_();
      if (const auto reader = watched.lock()) reader->interrupt();
    };
    try {
      return result_of([work = std::move(work), reader = opened()] { return work(*reader); }, cancel);
    } catch (...) {
      if (interrupted) close();
      throw;
    }
  }

  Batch like_;
  TransformOptions transform_;
  std::function<void()> stop_waiting_;
  std::shared_ptr<VideoReader> reader_;
  std::shared_ptr<Stream> stream_;
  bool seekable_ = false;
  Track track_;
};

}  // namespace

void bind_reader(nb::module_& module) {
  nb::class_<FrameIndex>(module, "FrameIndex")
      .def("__len__", &FrameIndex::size)
      .def("seconds", &FrameIndex::seconds)
      .def("end_seconds", &FrameIndex::end_seconds)
      .def("at_time", &FrameIndex::at_time)
      .def("nearest", &FrameIndex::nearest, nb::arg(), nb::arg().none())
      .def("between", &FrameIndex::between)
      .def("at_rate", &FrameIndex::at_rate)
      .def("evenly_spaced", &FrameIndex::evenly_spaced)
      .def("key_frames", &FrameIndex::key_frames);

  nb::class_<Reader>(module, "Reader")
      .def(nb::init<const Source&, const nb::dict&>())
      .def_prop_ro("closed", &Reader::closed)
      .def_prop_ro("seekable", &Reader::seekable)
      .def_prop_ro("device", &Reader::device)
      .def("empty_batch", &Reader::empty_batch)
      .def("track", &Reader::track)
      .def("status", &Reader::status)
      .def("index", &Reader::index)
      .def("origin_seconds", &Reader::origin_seconds)
      .def("seek", &Reader::seek)
      .def("select", &Reader::select)
      .def("batch", &Reader::batch)
      .def("stream", &Reader::stream)
      .def("fill", &Reader::fill)
      .def("read_batch", &Reader::read_batch)
      .def("read_at_once", &Reader::read_at_once)
      .def("close", &Reader::close);
}

}  // namespace cuvio::python
