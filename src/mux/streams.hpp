#pragma once

// Tracks and packets as libavformat's muxers take them.

#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

void free_output(AVFormatContext** output);
using AvOutput = AvPtr<AVFormatContext, free_output>;

void set_tags(AVDictionary*& dictionary, const Tags& tags);

/// A muxer that prints nothing, and has nowhere to write yet.
AvOutput make_av_output(const AVOutputFormat& format, const Tags& tags);

/// One track of a muxer.
class OutputStream {
 public:
  OutputStream(AVFormatContext& output, const Track& track);

  /// The muxer settles it with its header.
  Rational time_base() const noexcept { return from_av(stream_->time_base); }

  /// The packet in the stream's time base. Missing timestamps are filled in, and one that does not advance,
  /// which the muxer would refuse, is nudged.
  AvPacket place(const Packet& packet);

 private:
  void require_room_for_gap(const AVPacket& packet) const;

  AVStream* stream_;
  bool has_short_times_;  // The container stores their differences in 32 bits.
  int least_step_;
  int opus_delay_ = 0;  // In samples at 48 kHz.
  std::int64_t last_dts_ = no_timestamp;
  std::int64_t last_duration_ = 0;
};

}  // namespace cuvio::detail
