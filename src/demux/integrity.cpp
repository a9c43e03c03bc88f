#include "demux/integrity.hpp"

extern "C" {
#include <libavutil/opt.h>
}

#include <algorithm>
#include <span>
#include <utility>

#include "base/packet_times.hpp"
#include "demux/display_tags.hpp"

namespace cuvio::detail {
namespace {

// Some writers count a header or padding that is not there.
constexpr std::int64_t size_slack = 16;

// More than the headers of a Matroska cluster and block take, and than a tag of FLV that gives no packet.
constexpr std::int64_t max_block_overhead = 128;
constexpr std::int64_t max_tag_overhead = 512;

// More than a sector, to which some writers pad a file.
constexpr std::int64_t telling_zeros = 4096;

constexpr std::int64_t max_ogg_page_bytes = 65307;
constexpr int box_header_bytes = 8;
constexpr int avi_chunk_header_bytes = 8;
constexpr double max_avi_skew = 1;  // In seconds.
constexpr double max_reordered_frames = 17;
constexpr double least_part_seconds = 0.3;
constexpr double max_ts_hole_seconds = 10;

// In seconds. A fragment that begins further back than this has a new clock.
constexpr double max_fragment_overlap = 2;

/// The header of a fragmented MP4 lists no samples.
bool has_fragments(const AVFormatContext& container) {
  return kind_of(container) == InputKind::iso_media &&
         std::ranges::any_of(std::span(container.streams, container.nb_streams), [](AVStream* stream) {
           return stream->nb_frames == 0 && avformat_index_get_entries_count(stream) > 0;
         });
}

}  // namespace

template <class Look>
auto Integrity::looking_back(Look look) const {
  AVIOContext* const io = container_->pb;
  const std::int64_t position = avio_tell(io);
  auto found = look(reading_from(*io));
  if (io->seekable != 0) avio_seek(io, position, SEEK_SET);
  return found;
}

Integrity::Integrity(AVFormatContext& container, bool can_look_back)
    : container_(&container),
      kind_(kind_of(container)),
      can_look_back_(can_look_back && container.pb != nullptr),
      is_fragmented_(has_fragments(container)) {
  if (container.pb != nullptr)
    stated_size_ = looking_back([&](const ReadAt& read) { return stated_size(kind_, read); });
}

void Integrity::note_missing_part() noexcept {
  ++read_errors_;
  ++missing_parts_;
  if (!std::exchange(is_in_hole_, true)) ++holes_;
}

void Integrity::note_seek() {
  tracks_.clear();
  read_errors_ = skips_ = holes_ = missing_parts_ = 0;
  last_position_ = next_position_ = -1;
  is_in_hole_ = last_was_corrupt_ = false;
  avi_lag_ = 0;
}

// ---- Holes

Integrity::Findings Integrity::inspect(AVPacket& packet) {
  AVStream& stream = *container_->streams[packet.stream_index];
  const AVMediaType type = stream.codecpar->codec_type;
  TrackState& track = tracks_[packet.stream_index];
  last_was_corrupt_ = (packet.flags & AV_PKT_FLAG_CORRUPT) != 0;
  if (packet.size > 0) follow_position(packet);
  if (is_fragmented_ && can_look_back_) follow_fragments(packet);
  if ((is_fragmented_ || std::string_view(container_->iformat->name) == "hls") &&
      to_seconds(packet.dts, from_av(stream.time_base)) < track.end - max_fragment_overlap) {
    packet.flags &= ~AV_PKT_FLAG_DISCARD;
  }

  bool is_loss = type == AVMEDIA_TYPE_VIDEO && kind_ == InputKind::avi && follows_avi_hole(packet, stream);
  if (avi_lag_ > 0) {
    const double lag = type == AVMEDIA_TYPE_AUDIO ? lag_of_avi_sound(packet, stream, track) : avi_lag_;
    for (std::int64_t* ticks : {&packet.pts, &packet.dts}) shift(*ticks, from_av(stream.time_base), lag);
  }
  if (type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO)
    is_loss = follows_loss(packet, stream, track) || is_loss;
  // Another track may have shown the same hole already.
  const bool is_counted = std::exchange(track.is_counted, false) || track.holes != holes_;
  if (is_loss && !is_counted && !std::exchange(is_in_hole_, true)) ++holes_;
  const bool follows_hole = std::exchange(track.holes, holes_) != holes_;
  if (type != AVMEDIA_TYPE_VIDEO) return {.follows_loss = is_loss};
  is_in_hole_ = false;
  return {is_loss, follows_hole};
}

void Integrity::follow_fragments(const AVPacket& packet) {
  if (packet.pos < boxes_.position) return;
  const int before = boxes_.skips;
  const bool is_whole = looking_back(
      [&](const ReadAt& read) { return boxes_.advance(read, packet.pos, avio_size(container_->pb)); });
  if (!is_whole) boxes_.position = INT64_MAX;
  skips_ += boxes_.skips - before;
}

/// The demuxers of Matroska and FLV go on after damage where they can, and only the positions show it.
void Integrity::follow_position(const AVPacket& packet) {
  if (packet.pos < 0) return;
  const bool shares_block = std::exchange(last_position_, packet.pos) == packet.pos;
  const std::int64_t overhead = kind_ == InputKind::flv ? max_tag_overhead : max_block_overhead;
  if (needs_all_tracks() && next_position_ >= 0 && packet.pos > next_position_ + overhead) ++skips_;
  next_position_ = (shares_block ? next_position_ : packet.pos) + packet.size;
  for (const AVPacketSideData& addition : std::span(packet.side_data, packet.side_data_elems))
    next_position_ += static_cast<std::int64_t>(addition.size);
}

/// AVI's demuxer times the chunks that it finds by counting them. The file's index has those that it missed.
bool Integrity::follows_avi_hole(const AVPacket& packet, AVStream& stream) {
  if (packet.dts == AV_NOPTS_VALUE) return false;
  const Rational time_base = from_av(stream.time_base);
  std::int64_t expected = packet.dts;
  shift(expected, time_base, avi_lag_);
  int number = av_index_search_timestamp(&stream, expected, AVSEEK_FLAG_ANY);
  const AVIndexEntry* entry = avformat_index_get_entry(&stream, number);
  const std::int64_t chunk = packet.pos - avi_chunk_header_bytes;
  if (entry == nullptr || entry->pos >= chunk) return false;
  while (entry != nullptr && entry->pos < chunk) entry = avformat_index_get_entry(&stream, ++number);
  if (entry == nullptr || entry->pos != chunk) return false;
  avi_lag_ = to_seconds(entry->timestamp, time_base) - to_seconds(packet.dts, time_base);
  return true;
}

/// A hole takes about as much of the sound as of the video. The index tells exactly how much.
double Integrity::lag_of_avi_sound(const AVPacket& packet, AVStream& stream, TrackState& track) const {
  if (track.video_lag == avi_lag_) return track.lag;
  const std::int64_t chunk = packet.pos - avi_chunk_header_bytes;
  const auto entry = [&](int number) -> const AVIndexEntry& {
    return *avformat_index_get_entry(&stream, number);
  };
  int number = 0;
  const int count = avformat_index_get_entries_count(&stream);
  for (int end = count; number < end;) {
    const int middle = number + (end - number) / 2;
    entry(middle).pos < chunk ? number = middle + 1 : end = middle;
  }
  if (packet.dts == AV_NOPTS_VALUE || number == count || entry(number).pos != chunk) return avi_lag_;
  track.video_lag = track.lag = avi_lag_;
  // At a constant bitrate the index counts bytes, where packets count blocks.
  const Rational time_base = from_av(stream.time_base);
  for (const int unit : {1, std::max(1, stream.codecpar->block_align)}) {
    const double lag =
        to_seconds(entry(number).timestamp / unit, time_base) - to_seconds(packet.dts, time_base);
    if (std::abs(lag - avi_lag_) < max_avi_skew) return track.lag = lag;
  }
  return track.lag;
}

/// The bytes or the error may be another track's, so time must be missing too.
bool Integrity::follows_loss(const AVPacket& packet, const AVStream& stream, TrackState& track) {
  const bool had_error = std::exchange(track.read_errors, read_errors_) != read_errors_;
  const bool had_skip = std::exchange(track.skips, skips_) != skips_;
  // In Ogg the first packet after a hole has the time that was due, so the gap shows one packet late.
  const std::int64_t position = kind_ == InputKind::ogg ? track.earlier_position : track.position;
  if (packet.pos >= 0) track.earlier_position = std::exchange(track.position, packet.pos);

  // Matroska stores only the times at which pictures are shown, which are out of order.
  const bool is_video = stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
  const bool is_reordered = kind_ == InputKind::matroska || packet.dts == AV_NOPTS_VALUE;
  const Rational time_base = from_av(stream.time_base);
  const double start = to_seconds(is_reordered ? packet.pts : packet.dts, time_base);
  double duration = to_seconds(packet.duration, time_base);
  if (duration <= 0 && is_video) duration = av_q2d(av_inv_q(stream.r_frame_rate));
  if (!(duration > 0 && std::isfinite(duration))) return false;

  // The last sample before a missing fragment may be made to last until the next one.
  const double last_start = std::exchange(track.start, start);
  const double due = is_fragmented_ && had_skip ? last_start + duration : track.end;
  track.end = std::fmax(track.end, start + duration);
  const double missing = (start - due) / duration;
  const bool may_be_early = is_video && is_reordered && !had_error && (packet.flags & AV_PKT_FLAG_KEY) == 0;
  if (!(missing > (may_be_early ? max_reordered_frames : is_video ? 0.5 : 1.5))) return false;
  if (missing * duration > least_part_seconds &&
      std::exchange(track.parts, missing_parts_) != missing_parts_) {
    track.is_counted = true;  // As the playlist went past it.
    return true;
  }
  // A variable frame rate has many short gaps. A long one is where two files were joined.
  const bool is_worth_a_look =
      kind_ != InputKind::mpeg_ts || (missing > 2.5 && missing * duration < max_ts_hole_seconds);
  return had_error || had_skip || (is_worth_a_look && is_broken_between(position, packet.pos));
}

bool Integrity::is_broken_between(std::int64_t start, std::int64_t end) const {
  if (!can_look_back_ || start < 0 || end < start) return false;
  if (kind_ == InputKind::flv)
    return !looking_back([&](const ReadAt& read) { return has_flv_tags(read, start, end); });
  if (const std::int64_t bytes = ts_packet_bytes(); bytes > 0)
    return !looking_back([&](const ReadAt& read) { return has_ts_packets(read, start, end, bytes); });
  if (kind_ != InputKind::ogg && kind_ != InputKind::asf) return false;
  // After a hole, ASF's demuxer gives its packets the position at which it lost its way.
  const std::int64_t reached = std::max(end, avio_tell(container_->pb));
  return !looking_back([&](const ReadAt& read) {
    return kind_ == InputKind::ogg ? has_ogg_pages(read, start, end)
                                   : has_asf_packets(read, start, reached, container_->packet_size);
  });
}

// ---- The end

bool Integrity::ended_early() const {
  if (last_was_corrupt_ || is_in_hole_ || has_hidden_end_) return true;
  AVIOContext* const io = container_->pb;
  if (io == nullptr || (container_->iformat->flags & AVFMT_NOFILE) != 0) return false;
  std::int64_t size = (io->seekable & AVIO_SEEKABLE_NORMAL) != 0 ? avio_size(io) : -1;
  if (size < 0 && io->eof_reached == 0) return false;
  if (size < 0) size = io->pos;
  // A demuxer skips the packets of tracks that nobody reads, which may take it past the end.
  const std::int64_t expected =
      std::max(stated_size_.value_or(0), kind_ == InputKind::flv ? avio_tell(io) : 0);
  if (expected > size + size_slack) return true;
  switch (kind_) {
    case InputKind::iso_media:
      return lacks_samples(size);
    case InputKind::gif: {
      // The last frame's terminator, and the file's.
      const std::string tail =
          last_bytes(size, std::clamp<std::int64_t>(size - next_position_ + 2, 2, 1 << 20));
      return tail.size() >= 2 && tail.find(std::string_view("\0;", 2)) == std::string::npos;
    }
    case InputKind::ivf:
    case InputKind::y4m:  // Nothing follows their last frame.
      return next_position_ >= 0 && next_position_ + size_slack < size;
    case InputKind::mpeg_ts:
      return ends_within_ts_packet(size) || ends_in_zeros(size);
    case InputKind::ogg:
      return lacks_ogg_end(last_bytes(size, max_ogg_page_bytes)) || ends_in_zeros(size);
    default:
      return ends_in_zeros(size);
  }
}

/// Of a pipe, those that are still buffered.
std::string Integrity::last_bytes(std::int64_t size, std::int64_t count) const {
  const AVIOContext& io = *container_->pb;
  if (!can_look_back_) {
    const std::int64_t buffered = io.pos == size ? io.buf_end - io.buffer : 0;
    return {io.buf_end - std::min(count, buffered), io.buf_end};
  }
  return looking_back(
      [&](const ReadAt& read) { return read(std::max<std::int64_t>(0, size - count), count); });
}

/// A download that was given its full size at once, and then broke off.
bool Integrity::ends_in_zeros(std::int64_t size) const {
  if (next_position_ < 0 || size - next_position_ < telling_zeros) return false;
  const std::string tail = last_bytes(size, telling_zeros);
  if (tail.empty() || tail.find_first_not_of('\0') != std::string::npos) return false;
  // These may have padding at their end, but they also state how long they play.
  if ((kind_ != InputKind::matroska && kind_ != InputKind::avi) || container_->duration <= 0) return true;
  const double stated_end = static_cast<double>(container_->duration) / AV_TIME_BASE;
  return std::ranges::none_of(tracks_, [&](const auto& track) { return track.second.end > stated_end - 1; });
}

bool Integrity::lacks_samples(std::int64_t size) const {
  std::int64_t end = 0;
  for (AVStream* stream : std::span(container_->streams, container_->nb_streams)) {
    const int count = avformat_index_get_entries_count(stream);
    const AVIndexEntry* const last = avformat_index_get_entry(stream, count - 1);
    if (last == nullptr) continue;
    if (last->pos > size - last->size) return true;
    end = std::max(end, last->pos + last->size);
  }
  if (!can_look_back_ || size <= end) return false;
  // The demuxer finds no fragment beyond one whose header is damaged. A little else may be padding.
  return looking_back([&](const ReadAt& read) {
    BoxWalk walk;
    if (walk.advance(read, size, size) || walk.fragment_number < 0) return false;
    const std::int64_t rest = size - walk.position;
    return rest < box_header_bytes || rest >= telling_zeros ||
           read(walk.position, telling_zeros).find("moof") != std::string::npos;
  });
}

/// 0 for other containers.
std::int64_t Integrity::ts_packet_bytes() const {
  std::int64_t bytes = 0;
  if (kind_ == InputKind::mpeg_ts) av_opt_get_int(container_->priv_data, "ts_packetsize", 0, &bytes);
  return bytes;
}

bool Integrity::ends_within_ts_packet(std::int64_t size) const {
  const std::int64_t packet_bytes = ts_packet_bytes();
  if (last_position_ < 0 || packet_bytes <= 0) return false;
  // A recording may also begin within a packet.
  return size % packet_bytes != 0 && (size - last_position_) % packet_bytes != 0;
}

}  // namespace cuvio::detail
