#include "cuvio/clip_loader.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "batch.hpp"
#include "bindings.hpp"
#include "contexts.hpp"
#include "input.hpp"
#include "options.hpp"

namespace cuvio::python {
namespace {

/// From an Input, or from the arguments of a ClipSource with an "input".
ClipSource clip_source_of(nb::handle given) {
  if (nb::isinstance<Source>(given)) return {nb::cast<const Source&>(given).input};
  const Arguments arguments(nb::cast<nb::dict>(given));
  ClipSource source{nb::cast<const Source&>(arguments.find("input")).input};
  arguments.take("start_seconds", source.start_seconds);
  arguments.take("end_seconds", source.end_seconds);
  arguments.take("frames", source.frames);
  arguments.take("seconds", source.seconds);
  arguments.take("mirror", source.mirror);
  source.crop = crop_of(arguments);
  return source;
}

std::optional<RandomCrop> random_crop_of(const Arguments& arguments) {
  const auto bounds = arguments.get<std::array<double, 4>>("random_crop");
  if (!bounds) return std::nullopt;
  const auto [min_area, max_area, min_aspect, max_aspect] = *bounds;
  return RandomCrop{min_area, max_area, min_aspect, max_aspect};
}

ClipLoaderOptions loader_options(const Arguments& arguments) {
  ClipLoaderOptions options{.reader = array_reader_options(arguments),
                            .random_crop = random_crop_of(arguments)};
  arguments.take("batch_size", options.batch_size);
  arguments.take("frames_per_clip", options.frames_per_clip);
  arguments.choose("sampling", options.sampling,
                   {{"evenly_spaced", Sampling::evenly_spaced},
                    {"random_window", Sampling::random_window},
                    {"middle_window", Sampling::middle_window}});
  arguments.take("stride", options.stride);
  arguments.take("fps", options.fps);
  arguments.choose("padding", options.padding,
                   {{"last_frame", Padding::last_frame}, {"loop", Padding::loop}, {"none", Padding::none}});
  arguments.take("mirror_probability", options.mirror_probability);
  arguments.take("shuffle", options.shuffle);
  arguments.take("seed", options.seed);
  arguments.take("rank", options.rank);
  arguments.take("world_size", options.world_size);
  arguments.take("drop_last", options.drop_last);
  arguments.choose("bad_source", options.bad_source,
                   {{"raise", BadSource::raise}, {"skip", BadSource::skip}, {"replace", BadSource::replace}});
  arguments.take("threads", options.threads);
  arguments.take("prefetch", options.prefetch);
  return options;
}

nb::object clip_record(const LoadedClip& clip) {
  const nb::object crop =
      clip.crop ? nb::object(nb::make_tuple(clip.crop->x, clip.crop->y, clip.crop->width, clip.crop->height))
                : nb::none();
  return nb::make_tuple(clip.source, nb::tuple(nb::cast(clip.frames)), clip.padding, crop, clip.mirror);
}

/// A ClipLoader for one thread at a time, which any thread may close. No call waits for long, so Python sees
/// its signals between two, and the loader stays usable after them.
class Loader {
 public:
  Loader(const nb::list& sources, const nb::dict& arguments)
      : Loader(sources, loader_options(Arguments(arguments)),
               Arguments(arguments).get<bool>("channels_first").value_or(false)) {}

  ~Loader() { close(); }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  std::string device() const { return device_name(like_.context); }
  std::int64_t batches_per_epoch() const { return batches_per_epoch_; }
  nb::tuple position() const { return nb::make_tuple(position_.epoch, position_.batch); }

  void seek(std::int64_t epoch, std::int64_t batch) {
    run([&](ClipLoader& loader) { loader.seek({epoch, batch}); });
  }

  bool wait(double seconds) {
    bool is_ready = false;
    run([&](ClipLoader& loader) { is_ready = loader.wait(seconds); });
    return is_ready;
  }

  /// The pixels, the clips and the failures; or nothing at the end of an epoch.
  nb::tuple read() {
    std::optional<ClipBatch> batch;
    run([&](ClipLoader& loader) { batch = loader.read(); });
    if (!batch) return nb::make_tuple();
    Batch pixels = like_.with(batch->frames);
    pixels.frames_per_clip = frames_per_clip_;
    nb::list clips;
    for (const LoadedClip& clip : batch->clips) clips.append(clip_record(clip));
    nb::list failures;
    for (const FailedClip& failed : batch->failures)
      failures.append(nb::make_tuple(failed.source, exception_for(failed.error)));
    return nb::make_tuple(pixels, clips, failures);
  }

  void close() {
    if (!loader_) return;
    loader_->interrupt();
    drop_soon(std::move(loader_));
  }

 private:
  Loader(const nb::list& given, const ClipLoaderOptions& options, bool channels_first)
      : like_{{},
              options.reader.context.value(),
              options.reader.transform.format.value(),
              options.reader.transform.width,
              options.reader.transform.height,
              channels_first},
        frames_per_clip_(options.frames_per_clip) {
    std::vector<ClipSource> sources;
    sources.reserve(given.size());
    for (const nb::handle each : given) sources.push_back(clip_source_of(each));
    without_gil([&] { loader_ = std::make_shared<ClipLoader>(std::move(sources), options); });
    batches_per_epoch_ = loader_->batches_per_epoch();
  }

  template <class Work>
  void run(Work work) {
    if (!loader_) throw Error(ErrorCode::invalid_argument, "the loader is closed");
    without_gil([&, loader = loader_] {
      try {
        work(*loader);
      } catch (...) {
        position_ = loader->position();
        throw;
      }
      position_ = loader->position();
    });
  }

  Batch like_;
  int frames_per_clip_;
  std::shared_ptr<ClipLoader> loader_;
  std::int64_t batches_per_epoch_ = 0;
  LoaderPosition position_;  // It outlasts close().
};

}  // namespace

void bind_clip_loader(nb::module_& module) {
  nb::class_<Loader>(module, "Loader")
      .def(nb::init<const nb::list&, const nb::dict&>())
      .def_prop_ro("device", &Loader::device)
      .def_prop_ro("batches_per_epoch", &Loader::batches_per_epoch)
      .def_prop_ro("position", &Loader::position)
      .def("seek", &Loader::seek)
      .def("wait", &Loader::wait)
      .def("read", &Loader::read)
      .def("close", &Loader::close);
}

}  // namespace cuvio::python
