#include "cuvio/demuxer.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "cuvio/limits.hpp"
#include "demux/av_reader.hpp"
#include "demux/demuxer_access.hpp"
#include "demux/h264_probe.hpp"
#include "demux/picture_marks.hpp"
#include "demux/reconnection.hpp"
#include "demux/seeking.hpp"
#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"
#include "io/byte_source.hpp"

namespace cuvio {

using detail::fail;

class Demuxer::Impl {
 public:
  Impl(const Input& input, const DemuxerOptions& options)
      : name(input.name()),
        reader(detail::AvReader::of(input)),
        low_latency_(options.low_latency),
        on_stop_(options.stop, Interrupter{this}) {
    container = reader->open(options.low_latency);
    live = reader->live();
    selected.assign(streams().size(), true);
    finish_probing();
    for (AVStream* stream : streams().first(selected.size()))
      tracks.push_back(detail::track_of(*container, *stream));
    detail::apply(reader->display_tags(), tracks);
    read_picture_marks();
    format = container->iformat->name;
    tags = detail::tags_of(container->metadata);
    chapters = detail::chapters_of(*container);
    if (container->duration > 0) duration_seconds = static_cast<double>(container->duration) / AV_TIME_BASE;
    const double patience = detail::InputAccess::url_options(input).reconnect_seconds;
    if (live && patience > 0) reconnection.follow(name, tracks, patience);
  }

  bool seekable() const noexcept { return !live && reader->seekable(); }

  void interrupt() noexcept {
    reader->interrupt();
    reconnection.interrupt();
  }

  std::span<AVStream*> streams() const {
    return container ? std::span(container->streams, container->nb_streams) : std::span<AVStream*>();
  }

  void apply_selection() {
    for (AVStream* stream : streams()) {
      const std::optional<int> track = track_of(stream->index);
      if (!track) continue;
      const bool is_needed = selected[*track] || reader->integrity().needs_all_tracks();
      stream->discard = is_needed ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
    }
  }

  std::optional<Packet> read() {
    if (!reconnection.is_following()) return read_connected();
    for (;;) {
      std::optional<Error> loss;
      try {
        while (std::optional<Packet> packet = container ? read_connected() : std::nullopt) {
          if (std::optional<Packet> placed = reconnection.place(std::move(*packet))) return placed;
        }
      } catch (const Error& error) {
        if (error.code() != ErrorCode::io && error.code() != ErrorCode::timed_out) throw;
        loss = error;
      }
      // A playlist says when it has ended for good.
      if (!loss && container && detail::is_playlist(*container->iformat)) return std::nullopt;
      if (!reconnect(loss)) return std::nullopt;
    }
  }

  bool reconnect(const std::optional<Error>& loss) {
    container.reset();
    detail::AvReader::Container next;
    const bool is_back = reconnection.recover(loss, reader->heard_at(), [&] {
      next.reset();
      next = reader->open(low_latency_);
      return detail::Reconnection::Opened{next.get(), reader->answered_at()};
    });
    if (!is_back) return false;
    container = std::move(next);
    truncated = false;
    apply_selection();
    return true;
  }

  std::optional<Packet> read_connected() {
    if (!container) rewind();  // The last try failed.
    while (!probed_packets_.empty()) {
      Packet packet = std::move(probed_packets_.front());
      probed_packets_.pop_front();
      if (selected[packet.track]) return packet;
    }
    return read_from_container();
  }

  std::optional<Packet> read_from_container() {
    // Demuxers step over damage by themselves, but some report it first, and some never get past it.
    constexpr int max_errors_in_a_row = 100;
    reader->start_waiting();
    for (int errors = 0; errors < max_errors_in_a_row;) {
      detail::AvPacket packet = detail::make_av_packet();
      const int status = reader->read(*packet);
      if (status == AVERROR_EOF) {
        if (reader->integrity().ended_early()) truncated = true;
        return std::nullopt;
      }
      if (status < 0) {
        reader->integrity().note_read_error();
        ++errors;
        continue;
      }
      const AVStream& stream = *streams()[packet->stream_index];
      const std::optional<int> track = track_of(stream.index);
      const detail::Integrity::Findings findings = reader->integrity().inspect(*packet);
      if (!track) note_late_track(stream);
      if (!track || !selected[*track] || !reader->edit_lists().place(*packet)) continue;
      Packet read = detail::PacketPayload::from_av(std::move(packet), detail::from_av(stream.time_base));
      read.track = *track;
      read.follows_loss = findings.follows_loss;
      detail::PacketPayload::set_follows_hole(read, findings.follows_hole);
      return read;
    }
    truncated = true;
    return std::nullopt;
  }

  void require_track(int index) const {
    if (index < 0 || static_cast<std::size_t>(index) >= tracks.size()) {
      fail(ErrorCode::invalid_argument, "{}: it has no track {}; its {} tracks are numbered from 0", name,
           index, tracks.size());
    }
  }

  /// Opens the input anew, since no seek promises to land on the first packet.
  void rewind() {
    detail::require_seekable(seekable());
    probed_packets_.clear();
    container.reset();
    container = reader->open(false);
    apply_selection();
  }

  bool seek_near(const Packet& packet) {
    detail::require_seekable(seekable());
    if (!container) return false;
    const int flags = container->iformat->flags;
    // Where timestamps can be missing or can jump, only the position is sure.
    const bool by_position =
        (flags & (AVFMT_TS_DISCONT | AVFMT_NOTIMESTAMPS)) != 0 && (flags & AVFMT_NO_BYTE_SEEK) == 0;
    const std::int64_t time = packet.pts != no_timestamp ? packet.pts : packet.dts;
    if (by_position ? packet.position < 0 : time == no_timestamp) return false;
    probed_packets_.clear();
    reader->start_waiting();
    reader->integrity().note_seek();
    const int status = by_position
                           ? av_seek_frame(container.get(), packet.track, packet.position, AVSEEK_FLAG_BYTE)
                           : av_seek_frame(container.get(), packet.track, time, AVSEEK_FLAG_BACKWARD);
    reader->rethrow_failure();
    return status >= 0;
  }

  std::string name;
  std::unique_ptr<detail::AvReader> reader;
  detail::AvReader::Container container;
  std::vector<Track> tracks;
  std::vector<bool> selected;
  std::string format;
  Tags tags;
  std::vector<Chapter> chapters;
  std::optional<double> duration_seconds;
  std::atomic<bool> truncated{false};
  bool live = false;  // The reader's answer changes while it reconnects.
  detail::Reconnection reconnection;

 private:
  struct Interrupter {
    Impl* demuxer;
    void operator()() const noexcept { demuxer->interrupt(); }
  };

  std::optional<int> track_of(int stream) const {
    const int track = reconnection.track_of(stream);
    return track >= 0 && track < std::ssize(selected) ? std::optional(track) : std::nullopt;
  }

  void note_late_track(const AVStream& stream) {
    const AVMediaType type = stream.codecpar->codec_type;
    const bool matters =
        type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO || type == AVMEDIA_TYPE_SUBTITLE;
    if (!matters || !late_tracks_.insert(stream.index).second) return;
    detail::log(LogLevel::warning, "{}: a track of {} ({}) that begins late in it is left out", name,
                av_get_media_type_string(type), avcodec_get_name(stream.codecpar->codec_id));
  }

  /// Shows `look` the input's first packets until it has seen one of each of these tracks that it returns
  /// true for. The packets are kept for read().
  template <class Look>
  void look_ahead(std::set<int> unknown, Look look) {
    constexpr std::size_t max_packets = 1000;
    std::size_t bytes = 0;
    for (std::size_t next = 0; !unknown.empty() && next < max_packets && bytes < limits::max_probe_bytes;
         ++next) {
      if (next == probed_packets_.size()) {
        std::optional<Packet> packet = read_from_container();
        if (!packet) return;
        probed_packets_.push_back(std::move(*packet));
      }
      const Packet& packet = probed_packets_[next];
      bytes += packet.data().size();
      if (unknown.contains(packet.track) && look(packet)) unknown.erase(packet.track);
    }
  }

  /// Reads the formats that probe() has left out.
  void finish_probing() {
    std::set<int> unknown;
    for (const AVStream* stream : streams()) {
      if (!detail::headers_suffice(*container, *stream)) continue;
      stream->codecpar->format = AV_PIX_FMT_NONE;
      unknown.insert(stream->index);
    }
    look_ahead(unknown, [&](const Packet& packet) {
      return detail::read_h264_headers(*streams()[packet.track]->codecpar, packet);
    });
  }

  void read_picture_marks() {
    std::set<int> unknown;
    for (const Track& track : tracks) {
      // A stream may describe a track and never send it. What probing has read is still buffered.
      const bool has_come = reader->seekable() || track.start_seconds || tracks.size() == 1;
      if (has_come && detail::may_have_picture_marks(track)) unknown.insert(track.index);
    }
    look_ahead(unknown, [&](const Packet& packet) {
      detail::read_picture_marks(packet, tracks[packet.track]);
      return true;
    });
  }

  const bool low_latency_;
  std::deque<Packet> probed_packets_;
  std::set<int> late_tracks_;
  std::stop_callback<Interrupter> on_stop_;
};

Demuxer::Demuxer(const Input& input, const DemuxerOptions& options)
    : impl_(detail::naming(input.name(), [&] { return std::make_unique<Impl>(input, options); })) {}

Demuxer::~Demuxer() = default;
Demuxer::Demuxer(Demuxer&& other) noexcept = default;
Demuxer& Demuxer::operator=(Demuxer&& other) noexcept = default;

const std::string& Demuxer::name() const noexcept { return impl_->name; }
std::string Demuxer::container() const { return impl_->format; }
bool Demuxer::live() const noexcept { return impl_->live; }
Tags Demuxer::tags() const { return impl_->tags; }
std::vector<Chapter> Demuxer::chapters() const { return impl_->chapters; }
const std::vector<Track>& Demuxer::tracks() const noexcept { return impl_->tracks; }

std::optional<double> Demuxer::duration_seconds() const { return impl_->duration_seconds; }

const Track& Demuxer::best_video_track() const {
  // As the ffmpeg program chooses: a default track before others, then the largest.
  const auto merit = [](const Track& track) {
    return std::tuple(track.video.width > 0, (track.disposition & AV_DISPOSITION_DEFAULT) != 0,
                      std::int64_t{track.video.width} * track.video.height);
  };
  const Track* best = nullptr;
  for (const Track& track : tracks()) {
    if (track.kind == TrackKind::video && (best == nullptr || merit(track) > merit(*best))) best = &track;
  }
  if (best == nullptr) fail(ErrorCode::invalid_data, "{}: it has no video track", name());
  return *best;
}

void Demuxer::select_tracks(const std::vector<int>& tracks) {
  std::vector<bool> selected(impl_->tracks.size());
  for (const int index : tracks) {
    impl_->require_track(index);
    selected[index] = true;
  }
  impl_->selected = std::move(selected);
  impl_->apply_selection();
}

std::optional<Packet> Demuxer::read() {
  return detail::naming(name(), [this] { return impl_->read(); });
}

bool Demuxer::truncated() const noexcept { return impl_->truncated; }

std::int64_t Demuxer::outages() const noexcept { return impl_->reconnection.outages(); }
double Demuxer::outage_seconds() const noexcept { return impl_->reconnection.outage_seconds(); }

bool Demuxer::seekable() const noexcept { return impl_->seekable(); }

void Demuxer::rewind() {
  detail::naming(name(), [this] { impl_->rewind(); });
}

bool Demuxer::seek_near(const Packet& packet) {
  impl_->require_track(packet.track);
  return detail::naming(name(), [&] { return impl_->seek_near(packet); });
}

void Demuxer::interrupt() noexcept { impl_->interrupt(); }

namespace detail {

void DemuxerAccess::require_not_interrupted(const Demuxer& demuxer) {
  demuxer.impl_->reader->rethrow_failure();
}

bool DemuxerAccess::reconnects(const Demuxer& demuxer) noexcept {
  return demuxer.impl_->reconnection.is_following();
}

const AVFormatContext& DemuxerAccess::container(const Demuxer& demuxer) { return *demuxer.impl_->container; }

}  // namespace detail
}  // namespace cuvio
