#include "cuvio/transcode.hpp"

#include <fmt/format.h>

#include <memory>
#include <utility>

#include "console.hpp"
#include "encoding.hpp"
#include "excerpt_flags.hpp"
#include "interrupt.hpp"
#include "picture_flags.hpp"
#include "reading.hpp"
#include "rendition_flags.hpp"
#include "sending_flags.hpp"

namespace cuvio::cli {
namespace {

struct TranscodeFlags {
  std::string input;
  std::string output;
  ReadingFlags reading;
  PictureFlags picture;
  ExcerptFlags excerpt;
  RenditionFlags renditions;
  SendingFlags sending;
  WriterOptions writer{.encoder = "auto"};
};

/// "1280x720, 640x360", each with its file where that is not `output`.
std::string sizes(const std::vector<WriterStatus>& outputs, const std::string& output) {
  std::string text;
  for (const WriterStatus& written : outputs) {
    text += fmt::format("{}{}x{}", text.empty() ? "" : ", ", written.video.width, written.video.height);
    if (written.name != output) text += " in " + written.name;
    if (written.dropped_frames > 0) text += fmt::format(", {} more frames dropped", written.dropped_frames);
  }
  return text;
}

ExitStatus run(const TranscodeFlags& flags) {
  TranscodeOptions options{.reader = flags.reading.reader, .writer = flags.writer, .stop = interrupt_token()};
  options.other_inputs = {flags.picture.overlay_path()};
  const Output output = flags.sending.output(flags.output, flags.reading.network.url);
  options.writer.numbered_files = flags.renditions.asks_for_numbered_files(output.path());
  options.renditions = flags.renditions.renditions(flags.writer.compression);
  std::string& encoder = options.writer.encoder;
  if (options.reader.backend == Backend::hardware && encoder == "auto") encoder = "gpu";
  // With no device named, transcode() finds the same context by itself, after it has opened the files.
  // The CUDA encoder runs on seven streams.
  ContextStart context(flags.reading, 8);
  if (flags.reading.device) options.reader.context = context.get();
  bool has_begun = flags.reading.device.has_value();
  options.on_progress = [&](const TranscodeProgress& progress) {
    if (!std::exchange(has_begun, true)) context.get();
    set_waiting_to_begin(false);
    show_progress(progress.frames, progress.expected_frames, progress.elapsed_seconds);
  };
  flags.excerpt.apply_to(options);

  const Input input = flags.reading.network.input(flags.input);
  if (input.path().empty()) treat_termination_as_interrupt();
  set_waiting_to_begin(true);
  const TranscodeResult result = transcode(input, output, options);
  const WriterStatus& first = result.outputs[0];
  const bool has_video = !first.encoder.name.empty();
  print_notice(fmt::format(
      "{}{}; {}", result.stopped ? "interrupted; the output is playable and holds " : "",
      summary(result.input, has_video ? first.frames : result.input.frames, result.elapsed_seconds),
      has_video ? fmt::format("encoder {}, {}", first.encoder.name, sizes(result.outputs, output.name()))
                : "only the sound is written"));
  return result.stopped ? interrupted : done;
}

}  // namespace

void add_transcode(Command& program) {
  const auto flags = std::make_shared<TranscodeFlags>();
  Command command = program.add_command("transcode", "Encode a video anew, keeping its audio");
  command.argument("IN", "The video, as a file or a URL; - is standard input", flags->input);
  command.argument("OUT",
                   "The new file, whose extension chooses the container, or a URL; - is standard output",
                   flags->output);
  command.flag("-y,--overwrite", "Replace OUT if it exists", [flags] { flags->writer.overwrite = true; });
  flags->excerpt.add_to(command);
  flags->picture.add_to(command, flags->reading.reader);
  add_encoding_flags(command, flags->writer);
  flags->renditions.add_to(command, flags->writer);
  flags->sending.add_to(command);
  flags->reading.add_to(command);
  command.on_run([flags] {
    flags->picture.complete(flags->reading.reader);
    return run(*flags);
  });
}

}  // namespace cuvio::cli
