#include "cuvio/transcode.hpp"

#include <chrono>
#include <utility>

#include "io/callback_output.hpp"
#include "io/playlist_files.hpp"
#include "mux/file.hpp"
#include "transcode/audio_file.hpp"
#include "transcode/ladder.hpp"
#include "transcode/picture_extras.hpp"
#include "transcode/source.hpp"
#include "write/options.hpp"

namespace cuvio {
namespace {

std::vector<std::string> input_files(const Input& input, const TranscodeOptions& options) {
  std::vector<std::string> files = options.other_inputs;
  files.push_back(input.path());
  return detail::with_listed_files(std::move(files));
}

template <class Writer>
TranscodeResult transcode_to(const Input& input, Output output, const TranscodeOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };

  std::optional<Writer> writer;
  detail::TranscodeSource source(input, output.path(), options,
                                 [&](const Packet& packet) { writer->write(packet); });
  // A live input sets the pace. By another clock, its frames could fall ever further behind.
  std::optional<bool>& real_time = detail::OutputAccess::send_options(output).real_time;
  real_time = real_time.value_or(!source.live());
  writer.emplace(input_files(input, options), output, options, source.writer_options());
  const std::stop_callback on_stop(options.stop, [&] { writer->stop(); });
  for (const Track& track : source.tracks()) {
    if (!writer->add_track(track)) source.leave_out(track.index);
  }

  TranscodeProgress progress{.expected_frames = source.expected_frames()};
  while (std::optional<Frame> frame = source.read()) {
    if (options.on_frame) options.on_frame(*frame);
    writer->write(*frame);
    ++progress.frames;
    progress.elapsed_seconds = elapsed();
    if (options.on_progress) options.on_progress(progress);
  }
  writer->finish();
  for (const WriterStatus& written : writer->status()) detail::warn_of_lost_views(source.video(), written);
  source.throw_if_broken_off();
  return {source.status(), writer->status(), elapsed(), options.stop.stop_requested()};
}

}  // namespace

TranscodeResult transcode(const Input& input, const std::string& output, const TranscodeOptions& options) {
  return transcode(input, Output(output), options);
}

TranscodeResult transcode(const Input& input, const Output& output, const TranscodeOptions& options) {
  TranscodeOptions settled = options;
  settled.writer.container = detail::container_for(output, options.writer.container);
  return detail::is_audio_file(output.path(), detail::muxer_options(settled.writer))
             ? transcode_to<detail::AudioFile>(input, output, settled)
             : transcode_to<detail::Ladder>(input, output, settled);
}

}  // namespace cuvio
