#include <nanobind/stl/array.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "arrays.hpp"
#include "batch.hpp"
#include "bindings.hpp"
#include "contexts.hpp"
#include "cuvio/stream.hpp"
#include "encode/compression_options.hpp"
#include "options.hpp"
#include "records.hpp"

namespace cuvio::python {
namespace {

void set_time(Frame& frame, double seconds) {
  constexpr int ticks_per_second = 90'000;
  if (!(seconds >= 0 && seconds < 1e9)) {
    throw Error(ErrorCode::invalid_argument, "a frame's time must be from 0 to 1e9 seconds");
  }
  frame.time_base = {1, ticks_per_second};
  frame.pts = std::llround(seconds * ticks_per_second);
  frame.duration = 0;
}

/// From the arguments "captions" and "user_data". Each of the latter begins with its UUID.
void set_messages(Frame& frame, const Arguments& extras) {
  const auto span_of = [](const nb::bytes& bytes) {
    return std::span(static_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  };
  if (const auto captions = extras.get<nb::bytes>("captions"))
    frame.captions.assign(span_of(*captions).begin(), span_of(*captions).end());
  const nb::object user_data = extras.find("user_data");
  if (user_data.is_none()) return;
  frame.user_data.clear();
  for (const nb::handle each : user_data) {
    const auto bytes = span_of(nb::cast<nb::bytes>(each));
    UserData& data = frame.user_data.emplace_back();
    if (bytes.size() < data.uuid.size()) extras.reject("user_data");
    std::ranges::copy(bytes.first(data.uuid.size()), data.uuid.begin());
    data.bytes.assign(bytes.begin() + data.uuid.size(), bytes.end());
  }
}

/// A VideoWriter for one thread at a time, which copies what it is given.
class Writer {
 public:
  Writer(const Output& output, const nb::dict& dict) {
    const Arguments arguments(dict);
    WriterOptions options = writer_options(arguments);
    options.frame_rate = rate_of(arguments, "frame_rate");
    if (const auto device = arguments.get<std::string>("device")) pool_.emplace(context_for(device));
    keeps_times_ = !options.frame_rate.known();
    writer_ = result_of([output, options] { return std::make_shared<VideoWriter>(output, options); });
    if (const auto rate = arguments.get<int>("sample_rate"))
      writer_->add_audio({*rate, arguments.get<int>("channels").value_or(2)});
    wants_gpu_ = may_encode_on_gpu(options.encoder, options.backend);
  }

  ~Writer() { close(); }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  nb::object status() const { return record_of(opened()->status()); }
  void request_key_frame() { opened()->request_key_frame(); }

  void set_bitrate(std::int64_t bits_per_second) {
    run([bits_per_second](VideoWriter& writer) { writer.set_bitrate(bits_per_second); });
  }

  /// A stream for a producer to order its work before.
  std::uintptr_t stream_on(const std::string& device) {
    const Context context = context_for(device);
    return reinterpret_cast<std::uintptr_t>(
        streams_.try_emplace(context.device(), context).first->second.handle());
  }

  /// See StridedPicture. Without a stream, all work on the picture's device is waited for.
  void write_array(const nb::dict& dict, const nb::dict& more) {
    const Arguments extras(more);
    const StridedPicture picture = picture_of(Arguments(dict));
    Frame frame;
    without_gil([&, pool = pool_for(picture.context)] {
      if (!picture.stream) picture.context.synchronize();
      frame = copy_into(pool, picture);
    });
    if (const auto seconds = extras.get<double>("seconds")) set_time(frame, *seconds);
    set_messages(frame, extras);
    write(frame);
  }

  void write_frame(const Batch& one, const nb::dict& more) {
    const Arguments extras(more);
    Frame frame;
    without_gil([&, pool = pool_for(one.context)] {
      one.context.synchronize();  // A consumer may have queued changes to the pixels.
      frame = copy_into(pool, one.frames.frame(0));
    });
    set_messages(frame, extras);
    if (const auto seconds = extras.get<double>("seconds")) {
      set_time(frame, *seconds);
    } else if (keeps_times_) {
      if (!start_seconds_) start_seconds_ = frame.seconds();
      frame.pts -= std::llround(*start_seconds_ / frame.time_base.value());
    } else {
      frame.pts = no_timestamp;
      frame.duration = 0;
    }
    write(frame);
  }

  /// The bytes are those of interleaved floats.
  void write_audio(const nb::bytes& bytes) {
    const auto samples = std::make_shared<std::vector<float>>(bytes.size() / sizeof(float));
    std::copy_n(bytes.c_str(), samples->size() * sizeof(float), reinterpret_cast<char*>(samples->data()));
    run([samples](VideoWriter& writer) { writer.write_audio(*samples); });
  }

  void flush() {
    run([](VideoWriter& writer) { writer.flush(); });
  }

  void finish() {
    run([](VideoWriter& writer) { writer.finish(); });
  }

  void close() {
    if (!writer_) return;
    writer_->stop();
    drop_soon(std::move(writer_));
  }

 private:
  /// The first frame settles where the encoder works. One from the host goes to a GPU that may encode it.
  const FramePool& pool_for(const Context& source) {
    if (!pool_) pool_.emplace(source.is_gpu() || !wants_gpu_ ? source : context_for(std::nullopt));
    return *pool_;
  }

  std::shared_ptr<VideoWriter> opened() const {
    if (!writer_) throw Error(ErrorCode::invalid_argument, "the writer has abandoned its file");
    return writer_;
  }

  void write(const Frame& frame) {
    run([frame](VideoWriter& writer) { writer.write(frame); });
  }

  void run(const std::function<void(VideoWriter&)>& work) {
    bool interrupted = false;
    try {
      interruptibly([work, writer = opened()] { work(*writer); },
                    [&, writer = opened()] {
                      interrupted = true;
                      writer->stop();
                    });
    } catch (...) {
      if (interrupted) close();
      throw;
    }
  }

  std::shared_ptr<VideoWriter> writer_;
  std::optional<FramePool> pool_;
  std::map<int, Stream> streams_;
  bool wants_gpu_ = true;
  bool keeps_times_ = true;
  std::optional<double> start_seconds_;
};

}  // namespace

void bind_writer(nb::module_& module) {
  nb::class_<Writer>(module, "Writer")
      .def(nb::init<const Output&, const nb::dict&>())
      .def("status", &Writer::status)
      .def("request_key_frame", &Writer::request_key_frame)
      .def("set_bitrate", &Writer::set_bitrate)
      .def("stream_on", &Writer::stream_on)
      .def("write_array", &Writer::write_array)
      .def("write_frame", &Writer::write_frame)
      .def("write_audio", &Writer::write_audio)
      .def("flush", &Writer::flush)
      .def("finish", &Writer::finish)
      .def("close", &Writer::close);
}

}  // namespace cuvio::python
