#include "cuvio/transcode.hpp"

#include <chrono>

#include "transcode/ladder.hpp"
#include "transcode/source.hpp"

namespace cuvio {

TranscodeResult transcode(const Input& input, const std::string& output, const TranscodeOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };

  std::optional<detail::Ladder> writer;
  detail::TranscodeSource source(input, options, [&](const Packet& packet) { writer->write(packet); });
  writer.emplace(input.path(), output, options, source.writer_options());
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
  source.throw_if_broken_off();
  return {source.status(), writer->status(), elapsed(), options.stop.stop_requested()};
}

}  // namespace cuvio
