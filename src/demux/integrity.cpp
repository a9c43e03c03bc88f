#include "demux/integrity.hpp"

extern "C" {
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>
}

#include <algorithm>
#include <span>
#include <utility>

#include "demux/display_tags.hpp"

namespace cuvio::detail {
namespace {

// Some writers count a header or padding that is not there.
constexpr std::int64_t size_slack = 16;

// More than the headers of a Matroska cluster and block take.
constexpr std::int64_t max_block_overhead = 128;

constexpr double max_reordered_frames = 17;

/// Of its first chunk, which is all of a file below 1 GiB.
std::optional<std::int64_t> avi_stated_size(const ReadAt& read) {
  const std::string size = read(4, 4);
  // What is written to a pipe has the largest size.
  if (size.size() < 4 || AV_RL32(size.data()) >= INT32_MAX) return std::nullopt;
  return std::int64_t{AV_RL32(size.data())} + 8;
}

}  // namespace

Integrity::Integrity(AVFormatContext& container)
    : container_(&container),
      format_(container.iformat->name),
      is_matroska_(format_.starts_with("matroska")) {
  AVIOContext* const io = container.pb;
  if (io == nullptr || !(is_matroska_ || format_ == "avi")) return;
  const std::int64_t position = avio_tell(io);
  stated_size_ = (is_matroska_ ? matroska_stated_size : avi_stated_size)(reading_from(*io));
  if (io->seekable != 0) avio_seek(io, position, SEEK_SET);
}

void Integrity::note_seek() {
  evidence_ = Evidence::none;
  last_position_ = next_position_ = -1;
  last_was_corrupt_ = false;
  video_ends_.clear();
}

/// Matroska's demuxer goes on at the next cluster after damage, and only the positions show it.
void Integrity::follow_position(const AVPacket& packet) {
  if (packet.pos < 0) return;
  const bool shares_block = std::exchange(last_position_, packet.pos) == packet.pos;
  if (is_matroska_ && next_position_ >= 0 && packet.pos > next_position_ + max_block_overhead)
    evidence_ = std::max(evidence_, Evidence::unexplained_bytes);
  next_position_ = (shares_block ? next_position_ : packet.pos) + packet.size;
  for (const AVPacketSideData& addition : std::span(packet.side_data, packet.side_data_elems))
    next_position_ += static_cast<std::int64_t>(addition.size);
}

bool Integrity::follows_loss(const AVPacket& packet) {
  last_was_corrupt_ = (packet.flags & AV_PKT_FLAG_CORRUPT) != 0;
  follow_position(packet);
  if (container_->streams[packet.stream_index]->codecpar->codec_type != AVMEDIA_TYPE_VIDEO) return false;
  const Evidence evidence = std::exchange(evidence_, Evidence::none);
  if (packet.pts == AV_NOPTS_VALUE || packet.duration <= 0) return false;

  // The bytes or the error may be another track's, so time must be missing too.
  const auto start = static_cast<double>(packet.pts);
  const auto duration = static_cast<double>(packet.duration);
  double& end = video_ends_.try_emplace(packet.stream_index, start).first->second;
  const double missing_frames = (start - std::exchange(end, std::max(end, start + duration))) / duration;
  const bool may_be_reordered = evidence != Evidence::read_error && (packet.flags & AV_PKT_FLAG_KEY) == 0;
  return evidence != Evidence::none && missing_frames > (may_be_reordered ? max_reordered_frames : 0.5);
}

bool Integrity::ended_early() const {
  if (last_was_corrupt_) return true;
  AVIOContext* const io = container_->pb;
  if (io == nullptr) return false;
  std::int64_t size = (io->seekable & AVIO_SEEKABLE_NORMAL) != 0 ? avio_size(io) : -1;
  if (size < 0 && io->eof_reached == 0) return false;
  if (size < 0) size = io->pos;
  // A demuxer skips the packets of tracks that nobody reads, which may take it past the end.
  const std::int64_t expected = std::max(stated_size_.value_or(0), format_ == "flv" ? avio_tell(io) : 0);
  return expected > size + size_slack || lacks_samples(size) || ends_within_ts_packet(size);
}

bool Integrity::lacks_samples(std::int64_t size) const {
  if (!format_.starts_with("mov,")) return false;
  const std::span streams(container_->streams, container_->nb_streams);
  return std::any_of(streams.begin(), streams.end(), [&](AVStream* stream) {
    const AVIndexEntry* const last =
        avformat_index_get_entry(stream, avformat_index_get_entries_count(stream) - 1);
    return last != nullptr && last->pos > size - last->size;
  });
}

bool Integrity::ends_within_ts_packet(std::int64_t size) const {
  std::int64_t packet_bytes = 0;
  if (format_ != "mpegts" || last_position_ < 0 ||
      av_opt_get_int(container_->priv_data, "ts_packetsize", 0, &packet_bytes) < 0 || packet_bytes <= 0) {
    return false;
  }
  // A recording may also begin within a packet.
  return size % packet_bytes != 0 && (size - last_position_) % packet_bytes != 0;
}

}  // namespace cuvio::detail
