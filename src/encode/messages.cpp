#include "encode/messages.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "ffmpeg/user_data.hpp"

namespace cuvio::detail {

MessageWriter::MessageWriter(const Track& track) : codec_name_(track.codec) {
  if (track.codec == "h264") codec_ = NalCodec::h264;
  if (track.codec == "hevc") codec_ = NalCodec::hevc;
  if (codec_) framing_ = read_configuration(*codec_, track.extradata).framing;
}

void MessageWriter::take_from(std::int64_t number, FrameProperties& frame) {
  if (frame.captions.empty() && frame.user_data.empty()) return;
  if (codec_) {
    waiting_.emplace(number, sei_units_of(frame, *codec_, framing_));
  } else if (!std::exchange(has_warned_, true)) {
    const bool has_captions = !frame.captions.empty();
    log(has_captions ? LogLevel::warning : LogLevel::notice,
        "the frames' {} left out of {}; H.264 and HEVC have a place for that",
        has_captions ? "closed captions are" : "user data is", codec_name_);
  }
  frame.captions.clear();
  frame.user_data.clear();
}

void MessageWriter::add_to(std::int64_t number, Packet& packet) {
  if (const auto units = waiting_.extract(number))
    packet = with_sei_units(packet, units.mapped(), *codec_, framing_);
}

void validate_captions(const FrameProperties& frame) {
  if (frame.captions.size() % caption_triple_bytes == 0) return;
  fail(ErrorCode::invalid_argument, "a frame's captions must be three bytes for each pair, not {} bytes",
       frame.captions.size());
}

}  // namespace cuvio::detail
