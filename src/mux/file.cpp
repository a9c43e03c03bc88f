#include "mux/file.hpp"

#include <cmath>
#include <filesystem>
#include <set>
#include <vector>

#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/packet_times.hpp"
#include "base/text.hpp"
#include "io/connection.hpp"
#include "io/output.hpp"
#include "mux/formats.hpp"
#include "mux/metadata.hpp"
#include "mux/mp4_index.hpp"
#include "mux/streams.hpp"

namespace cuvio::detail {
namespace {

OutputFile open_file(const Output& output, const MuxerOptions& options, const std::stop_token& stop) {
  if (OutputAccess::is_path(output)) return {output.path(), options.overwrite, Durability::always, stop};
  OutputCallbacks callbacks = OutputAccess::open(output);
  if (options.fragmented) callbacks.seek = nullptr;  // Each fragment is to be final as it goes out.
  return OutputFile(std::move(callbacks));
}

class FileContainer final : public Container {
 public:
  FileContainer(std::string name, const Output& output, const MuxerOptions& options, Audience audience)
      : name_(std::move(name)),
        file_(open_file(output, options, stop_.get_token())),
        container_word_(container_word(output.path(), options, file_.direct())),
        fragmented_(options.fragmented || file_.direct()),
        metadata_(name_, options.chapters),
        output_(make_av_output(output_format(container_word_), options.tags)) {
    if (options.fragmented && !is_iso_media()) {
      fail(ErrorCode::invalid_argument, "only MP4 and MOV can be fragmented, and this is {}", format().name);
    }
    if (options.segment_seconds != MuxerOptions().segment_seconds)
      log(LogLevel::warning, "{}: it is one file, since only HLS and numbered files are cut into segments",
          name_);
    if (options.segment_window != 0)
      fail(ErrorCode::invalid_argument, "a window of segments goes with HLS (.m3u8) or with numbered files");
    if (audience == Audience::live) {
      output_->max_interleave_delta = AV_TIME_BASE;  // A track that falls silent holds the others up so long.
      output_->max_delay = AV_TIME_BASE / 5;         // How far MPEG-TS's packets come ahead of their time.
    }
    if (!OutputAccess::is_path(output) && container_traits(format().name).has_random_ids)
      output_->flags |= AVFMT_FLAG_BITEXACT;
    if ((format().flags & AVFMT_NOFILE) == 0) output_->pb = file_.io();
  }

  const std::string& name() const noexcept override { return name_; }
  std::string format_name() const override { return format().name; }
  const AVOutputFormat& format() const noexcept { return *output_->oformat; }
  bool wants_extradata() const noexcept override { return (format().flags & AVFMT_GLOBALHEADER) != 0; }

  bool holds(const Track& track) const override {
    if (is_undescribed(track) || (track.kind == TrackKind::video && means_audio_file(container_word_)))
      return false;
    // ADTS audio has its header in the packets, and a pipe cannot be rewound to put it in front.
    const bool adts = track.codec == "aac" && track.parameters && track.extradata.empty();
    if (adts && fragmented_ && wants_extradata()) return false;
    // Cover art is written with the index, and a fragmented file's index comes before it.
    if (track.kind == TrackKind::cover_art && fragmented_) return false;
    return format_holds(format(), track.kind, track.codec);
  }

  void stop() noexcept override { stop_.request_stop(); }

 private:
  bool is_iso_media() const { return container_traits(format().name).is_iso_media; }

  void add_held_track(const Track& track) override {
    streams_.emplace_back(*output_, with_held_marks(track, format().name, name_));
    has_views_ = has_views_ || track.video.appearance.stereo || track.video.appearance.sphere;
    if (track.kind == TrackKind::audio) unbegun_audio_.insert(static_cast<int>(streams_.size()) - 1);
  }

  void write_header() override {
    AvDictionary options;
    if (is_iso_media() && fragmented_) {
      options.set("movflags", "+frag_keyframe+empty_moov+delay_moov+default_base_moof");
      options.set("frag_size", std::to_string(limits::max_queued_bytes));
    }
    if (file_.direct()) options.set("flvflags", "no_duration_filesize");
    // The muxer would tell by the extension, and is told no name.
    if (container_word_ == "m2ts" || container_word_ == "mts") options.set("mpegts_m2ts_mode", "1");
    metadata_.before_header(*output_, !fragmented_);
    file_.check(avformat_write_header(output_.get(), options.address()), "write the container's header");
    metadata_.after_header(*output_);
    header_bytes_ = avio_tell(file_.io());
  }

  void write_packet(const Packet& packet) override {
    if (is_late_priming(packet)) return;
    unbegun_audio_.erase(packet.track);
    earliest_ = std::fmin(earliest_, std::fmin(start_of(packet), to_seconds(packet.dts, packet.time_base)));
    limit_interleaving(packet);
    file_.check(av_interleaved_write_frame(output_.get(), streams_[packet.track].place(packet).get()),
                "write a packet");
    metadata_.note(packet);
  }

  /// Once the first frames have gone out, there may be no room left before them for a codec's priming.
  bool is_late_priming(const Packet& packet) {
    if (!unbegun_audio_.contains(packet.track) || avio_tell(file_.io()) == header_bytes_) return false;
    if (container_traits(format().name).starts_at_first_packet) return start_of(packet) < earliest_;
    return is_iso_media() && fragmented_ && packet.duration > 0 && end_of(packet) <= 0;
  }

  /// libavformat holds packets until each track has one, and for some tracks it would wait without end.
  void limit_interleaving(const Packet& next) {
    const std::int64_t position = avio_tell(file_.io());
    held_bytes_ -= std::clamp<std::int64_t>(position - std::exchange(position_, position), 0, held_bytes_);
    if (held_bytes_ + weight_of(next) > limits::max_queued_bytes) {
      file_.check(av_interleaved_write_frame(output_.get(), nullptr), "write a packet");
      held_bytes_ = 0;
    }
    held_bytes_ += weight_of(next);
  }

  void flush_packets() override {
    file_.check(av_interleaved_write_frame(output_.get(), nullptr), "write a packet");
    held_bytes_ = 0;
    // The first call for a fragmented MP4 writes only its header.
    for (int call = 0; call < 2; ++call)
      file_.check(av_write_frame(output_.get(), nullptr), "end a fragment");
    file_.flush();
  }

  void complete() override {
    metadata_.before_trailer(*output_);
    file_.check(av_write_trailer(output_.get()), "complete the file");
    if (is_iso_media() && !fragmented_ && file_.editable() != nullptr) edit_index();
    file_.commit();
  }

  void edit_index() {
    turn_off_unasked_subtitles(*output_, *file_.editable());
    if (has_views_) erase_rival_view_boxes(*file_.editable());
    const bool is_moved = file_.draft() ? move_index_to_front(file_.draft(), stop_.get_token())
                                        : move_index_in_place(*file_.editable(), stop_.get_token());
    if (is_moved) return;
    log(LogLevel::warning,
        "{}: its index stays at the end, for want of {}; it plays, but not during a download", name_,
        stop_.stop_requested() ? "time" : "disk space");
  }

  std::string name_;
  std::stop_source stop_;
  OutputFile file_;
  std::string container_word_;
  bool fragmented_;  // Or, in other containers, unable to seek.
  FileMetadata metadata_;
  AvOutput output_;
  std::vector<OutputStream> streams_;
  bool has_views_ = false;
  std::set<int> unbegun_audio_;
  std::int64_t header_bytes_ = 0;
  double earliest_ = NAN;  // Of all packets, in seconds.
  std::size_t held_bytes_ = 0;
  std::int64_t position_ = 0;
};

}  // namespace

std::string container_word(const std::string& path, const MuxerOptions& options, bool direct) {
  if (!options.container.empty()) return lower_case(options.container);
  const std::string name = std::filesystem::path(path).filename();
  const std::size_t dot = name.rfind('.');
  if (dot != std::string::npos) return lower_case(name.substr(dot + 1));
  return direct ? "matroska" : "";
}

bool is_audio_file(const std::string& path, const MuxerOptions& options) {
  return means_audio_file(container_word(path, options, false));
}

std::string container_for(const Output& output, const std::string& asked_for) {
  if (OutputAccess::is_path(output)) return asked_for;
  if (const std::string& url = OutputAccess::url(output); !url.empty())
    return asked_for.empty() ? std::string(container_for_url(url)) : asked_for;
  const std::string word = container_word(output.name(), {.container = asked_for}, false);
  return word.empty() ? "mp4" : word;
}

std::unique_ptr<Container> open_file_container(const std::string& name, const Output& output,
                                               const MuxerOptions& options, Audience audience) {
  return std::make_unique<FileContainer>(name, output, options, audience);
}

}  // namespace cuvio::detail
