#include "mux/hls/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>

#include "base/fail.hpp"
#include "base/packet_times.hpp"
#include "base/periods.hpp"
#include "io/output.hpp"
#include "mux/file.hpp"
#include "mux/formats.hpp"
#include "mux/hls/codecs.hpp"
#include "mux/streams.hpp"

namespace cuvio::detail {
namespace {

// In the order of TrackKind.
constexpr std::string_view kind_stems[] = {"video", "audio", "subtitles"};

// Players differ over edit lists, so there are none. All tracks start this late instead, which leaves room
// for audio's priming and for video that is decoded before it is shown.
constexpr int start_seconds = 10;

Packet delayed(Packet packet) {
  for (std::int64_t* ticks : {&packet.pts, &packet.dts}) {
    if (*ticks != no_timestamp)
      *ticks = av_sat_add64(*ticks, rescale(start_seconds, {1, 1}, packet.time_base));
  }
  return packet;
}

class SegmentedTrack final : public HlsTrack {
 public:
  SegmentedTrack(HlsMedia media, const HlsFolder& folder, const MuxerOptions& options)
      : media_(std::move(media)),
        folder_(folder),
        segment_seconds_(options.segment_seconds),
        output_(make_av_output(output_format("mp4"), options.tags)),
        stream_(*output_, media_.track) {
    media_.header = media_.stem + "_init.mp4";
    open_file(media_.header);
    AvDictionary flags;
    flags.set("movflags", "+frag_custom+delay_moov+frag_discont+default_base_moof+skip_trailer");
    flags.set("use_editlist", "0");
    flags.set("avoid_negative_ts", "make_non_negative");
    file_->check(avformat_write_header(output_.get(), flags.address()), "write the container's header");
  }

  void write(const Packet& packet) override {
    AvPacket next = stream_.place(delayed(packet));
    const double seconds = since_start(next->pts);
    const std::int64_t period = period_of(seconds, segment_seconds_);
    if (!held_) {
      start_ = std::max(seconds, 0.0);
      period_ = std::max<std::int64_t>(period, 0);
    } else {
      // The muxer would guess the duration of a segment's last packet, and start the next segment by that.
      held_->duration = next->dts - held_->dts;
      write_held();
    }
    if (period > period_ && (packet.key_frame || media_.track.kind == TrackKind::audio)) {
      end_segment(seconds);
      period_ = period;
    }
    end_ = std::max(end_, since_start(next->pts + std::max<std::int64_t>(next->duration, 1)));
    held_ = std::move(next);
  }

  HlsMedia finish() override {
    if (held_) {
      write_held();
      end_segment(end_);
    }
    return media_;
  }

  HlsMedia& media() override { return media_; }

 private:
  double since_start(std::int64_t ticks) const {
    return to_seconds(ticks, stream_.time_base()) - start_seconds;
  }

  void write_held() { file_->check(av_write_frame(output_.get(), held_.get()), "write a packet"); }

  void open_file(const std::string& name) {
    file_.emplace(folder_.draft_of(name), false);
    output_->pb = file_->io();
  }

  /// The first call writes the header, and each later one the packets since the call before.
  void flush_to_file() {
    file_->check(av_write_frame(output_.get(), nullptr), "write a segment");
    file_->commit();
  }

  void end_segment(double end) {
    if (media_.segments.empty()) {
      flush_to_file();
      std::ifstream header(folder_.draft_of(media_.header), std::ios::binary);
      media_.codec = hls_codec_name(media_.track, std::string(std::istreambuf_iterator<char>(header), {}));
    }
    const std::string name =
        fmt::format("{}_{:05}.m4s", media_.stem, media_.first_number + std::ssize(media_.segments));
    open_file(name);
    flush_to_file();
    media_.segments.push_back(
        {name, end - std::exchange(start_, end), std::filesystem::file_size(folder_.draft_of(name))});
  }

  HlsMedia media_;
  const HlsFolder& folder_;
  double segment_seconds_;
  std::optional<OutputFile> file_;
  AvOutput output_;
  OutputStream stream_;

  AvPacket held_;
  std::int64_t period_ = 0;
  double start_ = 0;  // Of the segment under way.
  double end_ = 0;
};

/// One file for the whole video, which HLS allows for subtitles.
class SubtitleTrack final : public HlsTrack {
 public:
  SubtitleTrack(HlsMedia media, const HlsFolder& folder)
      : media_(std::move(media)),
        file_(open_file_container(file_name(), Output(folder.draft_of(file_name())), {})) {
    file_->add_track(media_.track);
  }

  void write(const Packet& packet) override {
    Packet own = delayed(packet);
    own.track = 0;
    file_->write(own);
  }

  HlsMedia finish() override {
    file_->finish();
    media_.segments = {{.name = file_name()}};
    return media_;
  }

  HlsMedia& media() override { return media_; }

 private:
  std::string file_name() const { return media_.stem + ".vtt"; }

  HlsMedia media_;
  std::unique_ptr<Container> file_;
};

}  // namespace

bool hls_holds(const Track& track) {
  const std::string& codec = track.codec;
  switch (track.kind) {
    case TrackKind::video:
      return codec == "h264" || codec == "hevc" || codec == "av1";
    case TrackKind::audio:
      return codec == "aac" || codec == "ac3" || codec == "eac3";
    case TrackKind::subtitle:
      return codec == "webvtt";
    default:
      return false;
  }
}

std::unique_ptr<HlsTrack> open_hls_track(const Track& track, int number, const HlsFolder& folder,
                                         const MuxerOptions& options) {
  HlsMedia media{.track = track,
                 .stem = fmt::format("{}{}", kind_stems[static_cast<int>(track.kind)], number)};
  if (track.kind == TrackKind::subtitle) return std::make_unique<SubtitleTrack>(std::move(media), folder);
  return std::make_unique<SegmentedTrack>(std::move(media), folder, options);
}

bool is_hls_file_name(std::string_view name) {
  const std::size_t number = name.find_first_of("0123456789");
  const std::size_t ending = name.find_first_not_of("0123456789_", number);
  if (ending == std::string_view::npos) return false;
  constexpr std::string_view endings[] = {".m3u8", ".m4s", ".vtt", "init.mp4"};
  return std::ranges::count(kind_stems, name.substr(0, number)) != 0 &&
         std::ranges::count(endings, name.substr(ending)) != 0;
}

}  // namespace cuvio::detail
