#include "transcode/audio_file.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "io/output.hpp"
#include "mux/formats.hpp"
#include "write/options.hpp"

namespace cuvio::detail {
namespace {

Muxer open_audio_file(const std::vector<std::string>& inputs, const Output& output,
                      const TranscodeOptions& options, const WriterOptions& writer) {
  if (!options.renditions.empty())
    fail(ErrorCode::invalid_argument, "{}: it is named like an audio file, which has no renditions",
         output.name());
  require_distinct(inputs, output.path());
  return Muxer(output, muxer_options(writer));
}

}  // namespace

AudioFile::AudioFile(const std::vector<std::string>& inputs, const Output& output,
                     const TranscodeOptions& options, const WriterOptions& writer)
    : muxer_(open_audio_file(inputs, output, options, writer)),
      tracks_(naming(muxer_.name(), [&] { return OtherTracks(writer); })) {
  log(LogLevel::notice, "{}: the video is left out: this is an audio file", muxer_.name());
}

bool AudioFile::add_track(const Track& track) {
  const bool is_audio = track.kind == TrackKind::audio;
  const bool is_full = has_audio_ && container_traits(muxer_.container()).holds_one_track;
  if (is_audio ? is_full : track.kind != TrackKind::cover_art) {
    log(LogLevel::warning, "{}: {} is left out: {}", muxer_.name(), describe_track(track),
        is_audio ? "such a file holds one track" : "this is an audio file");
    return false;
  }
  const bool taken = naming(muxer_.name(), [&] { return tracks_.plan(track, muxer_); });
  has_audio_ = has_audio_ || (taken && is_audio);
  return taken;
}

void AudioFile::begin() {
  if (std::exchange(has_begun_, true)) return;
  if (!has_audio_) {
    fail(ErrorCode::unsupported, "{}: it is named like an audio file, and gets no audio that it can hold",
         muxer_.name());
  }
  tracks_.add_to(muxer_);
}

void AudioFile::write(const Packet& packet) {
  begin();
  PacketQueue ready;
  tracks_.send(packet, ready);
  mux(ready);
}

void AudioFile::finish() {
  begin();
  PacketQueue rest;
  tracks_.flush(rest);
  mux(rest);
  muxer_.finish();
}

void AudioFile::mux(const PacketQueue& packets) {
  for (const Packet& packet : packets) {
    muxer_.write(packet);
    bytes_ += std::ssize(packet.data());
  }
}

}  // namespace cuvio::detail
