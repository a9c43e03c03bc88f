#include "cuvio/transcode.hpp"

#include "bindings.hpp"
#include "input.hpp"
#include "options.hpp"
#include "records.hpp"

namespace cuvio::python {
namespace {

Rendition rendition_of(const Arguments& arguments) {
  TransformOptions sized;
  take_size(arguments, sized);
  return {.width = sized.width,
          .height = sized.height,
          .compression = writer_options(arguments).compression,
          .path = path_of(arguments.get<nb::bytes>("path").value())};
}

void take_callbacks(const Arguments& arguments, TranscodeOptions& options) {
  if (const nb::object keep = arguments.find("keep_track"); !keep.is_none()) {
    options.keep_track = [keep = share(keep)](const Track& track) {
      bool kept = false;
      with_gil([&] { kept = static_cast<bool>(nb::bool_(nb::handle(keep.get())(record_of(track)))); });
      return kept;
    };
  }
  if (const nb::object report = arguments.find("on_progress"); !report.is_none()) {
    options.on_progress = [report = share(report)](const TranscodeProgress& progress) {
      with_gil([&] {
        nb::handle(report.get())(record_type("TranscodeProgress")(
            "frames"_a = progress.frames, "expected_frames"_a = progress.expected_frames,
            "elapsed_seconds"_a = progress.elapsed_seconds));
      });
    };
  }
}

nb::object run_transcode(const Source& source, const Output& output, const nb::dict& reading,
                         const nb::dict& writing) {
  const Arguments arguments(writing);
  TranscodeOptions options{.reader = reader_options(Arguments(reading)), .writer = writer_options(arguments)};
  // In the transform, the change of format is one pass with the resize, and maps HDR to SDR where it must.
  options.reader.transform.format = options.writer.format;
  arguments.take("start_seconds", options.start_seconds);
  arguments.take("end_seconds", options.end_seconds);
  options.time_origin = time_origin_of(arguments);
  options.frame_rate = rate_of(arguments, "frame_rate");
  for (const nb::handle each : arguments.find("renditions")) {
    options.renditions.push_back(rendition_of(Arguments(nb::cast<nb::dict>(each))));
  }
  for (const nb::handle each : arguments.find("other_inputs"))
    options.other_inputs.push_back(path_of(nb::cast<nb::bytes>(each)));
  take_callbacks(arguments, options);

  options.stop = source.stop.get_token();
  const TranscodeResult result =
      result_of([input = source.input, output, options] { return transcode(input, output, options); },
                source.canceller());

  nb::list outputs;
  for (const WriterStatus& status : result.outputs) outputs.append(record_of(status));
  return record_type("TranscodeResult")("input"_a = record_of(result.input), "outputs"_a = nb::tuple(outputs),
                                        "elapsed_seconds"_a = result.elapsed_seconds);
}

}  // namespace

void bind_transcode(nb::module_& module) { module.def("transcode", run_transcode); }

}  // namespace cuvio::python
