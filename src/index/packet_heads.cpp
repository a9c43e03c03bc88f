#include "index/packet_heads.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <stop_token>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "bitstream/units.hpp"
#include "cuvio/error.hpp"
#include "demux/demuxer_access.hpp"
#include "demux/input_kind.hpp"
#include "ffmpeg/packets.hpp"

namespace cuvio::detail {
namespace {

// libavcodec's parsers look at this much of a slice.
constexpr std::size_t slice_head_bytes = 1024;

// With fewer, opening the file again for each thread costs more than it saves.
constexpr std::size_t least_parts = 4;

constexpr std::string_view file_scheme = "file:";

using Heads = std::vector<PacketHead>;

/// The file, cut into parts that begin at key frames.
class Parts {
 public:
  Parts(const AVFormatContext& container, const Track& track, std::size_t part_packets)
      : path_(container.url + file_scheme.size()),
        stream_(container.streams[track.index]),
        codec_(track.codec == "h264" ? NalCodec::h264 : NalCodec::hevc),
        framing_(read_configuration(codec_, track.extradata).framing),
        packets_(avformat_index_get_entries_count(stream_)) {
    // The table of a fragmented file is not whole, and one with several edits repeats itself.
    if (framing_.length_bytes == 0 || track.frame_count != packets_) return;
    for (int number = 0; number < packets_; ++number) {
      if (number == 0 || (is_key(number) && std::cmp_greater_equal(number - starts_.back(), part_packets)))
        starts_.push_back(number);
    }
  }

  std::size_t size() const { return starts_.size(); }

  /// A part's packets, and the first of the next part. Empty if they are not those of the table.
  Heads read(std::size_t part, std::optional<Demuxer>& demuxer, const std::stop_token& stop) const {
    if (!demuxer) demuxer.emplace(path_, DemuxerOptions{.stop = stop}).select_tracks({stream_->index});
    const bool is_last = part + 1 == size();
    const int end = is_last ? packets_ : starts_[part + 1] + 1;
    std::optional<Packet> packet = part == 0 ? demuxer->read() : go_to(starts_[part], *demuxer);
    Heads heads;
    for (int number = starts_[part]; number < end; ++number, packet = demuxer->read()) {
      if (!packet || !is_plain(*packet, number)) return {};
      heads.push_back({head_of(*packet), packet->data().size()});
    }
    return is_last && packet ? Heads() : heads;
  }

 private:
  const AVIndexEntry& entry(int number) const { return *avformat_index_get_entry(stream_, number); }
  bool is_key(int number) const { return (entry(number).flags & AVINDEX_KEYFRAME) != 0; }

  std::optional<Packet> go_to(int key, Demuxer& demuxer) const {
    // The table has decoding times, so a seek to the key frame's own may land a group before it.
    int last = key;
    while (last + 1 < packets_ && !is_key(last + 1)) ++last;
    Packet aim;
    aim.track = stream_->index;
    aim.pts = entry(last).timestamp;
    if (!demuxer.seek_near(aim)) return std::nullopt;
    std::optional<Packet> packet = demuxer.read();
    while (packet && packet->position < entry(key).pos) packet = demuxer.read();
    return packet;
  }

  bool is_plain(const Packet& packet, int number) const {
    return packet.position == entry(number).pos && std::ssize(packet.data()) == entry(number).size &&
           PacketPayload::side_data(packet, AV_PKT_DATA_NEW_EXTRADATA).empty();
  }

  Packet head_of(const Packet& packet) const {
    if (!framing_.holds_sound_nal_units(packet.data())) return packet;
    ByteVector bytes;
    for (const ByteSpan unit : framing_.split(packet.data())) {
      const bool is_slice = nal_type(codec_, unit) <= (codec_ == NalCodec::h264 ? 5 : 31);
      framing_.append(is_slice ? unit.first(std::min(unit.size(), slice_head_bytes)) : unit, bytes);
    }
    return PacketPayload::with_data(packet, bytes);
  }

  std::string path_;
  AVStream* stream_;
  NalCodec codec_;
  Framing framing_;
  int packets_;
  std::vector<int> starts_;
};

/// Reads the parts ahead of their turn, each thread's with a demuxer of its own.
class PartReading {
 public:
  PartReading(const Parts& parts, int threads) : parts_(parts), demuxers_(threads) {}
  ~PartReading() { stop_.request_stop(); }
  PartReading(const PartReading&) = delete;
  PartReading& operator=(const PartReading&) = delete;

  /// As Parts::read(). Throws only if `watched` is interrupted: other errors are met again in reading
  /// through.
  Heads next(const Demuxer& watched) {
    if (!start_more()) return {};
    do {
      DemuxerAccess::require_not_interrupted(watched);
    } while (pending_.front().wait_for(std::chrono::milliseconds(50)) != std::future_status::ready);
    Heads heads = pending_.front().get();
    pending_.pop_front();
    return start_more() ? heads : Heads();
  }

 private:
  bool start_more() try {
    for (; started_ < parts_.size() && pending_.size() < demuxers_.size(); ++started_)
      pending_.push_back(std::async(std::launch::async, &PartReading::read, this, started_));
    return true;
  } catch (const std::system_error&) {
    return false;
  }

  Heads read(std::size_t part) try {
    return parts_.read(part, demuxers_[part % demuxers_.size()], stop_.get_token());
  } catch (const Error&) {
    return {};
  }

  const Parts& parts_;
  std::stop_source stop_;
  std::vector<std::optional<Demuxer>> demuxers_;
  std::size_t started_ = 0;
  std::deque<std::future<Heads>> pending_;  // Last, as its destruction waits for the threads.
};

auto timing_of(const Packet& packet) {
  return std::tuple(packet.pts, packet.dts, packet.duration, packet.key_frame, packet.discard);
}

}  // namespace

int Sharing::usual_threads() {
  return std::min(4, static_cast<int>(std::thread::hardware_concurrency()) - 1);
}

bool read_heads_in_parallel(const Demuxer& demuxer, const Track& track, Sharing sharing,
                            const std::function<void(const PacketHead&)>& take) {
  const AVFormatContext& container = DemuxerAccess::container(demuxer);
  const bool is_mp4_file =
      kind_of(container) == InputKind::iso_media && std::string_view(container.url).starts_with(file_scheme);
  if (sharing.threads < 2 || !is_mp4_file || (track.codec != "h264" && track.codec != "hevc")) {
    return false;
  }
  const Parts parts(container, track, sharing.part_packets);
  if (parts.size() < least_parts) return false;

  PartReading reading(parts, sharing.threads);
  Packet overlap;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    Heads heads = reading.next(demuxer);
    // A part's first packet was read twice, and must be the same after a seek as in reading on.
    if (heads.empty() || (part > 0 && timing_of(heads.front().packet) != timing_of(overlap))) return false;
    overlap = heads.back().packet;
    if (part + 1 < parts.size()) heads.pop_back();
    for (const PacketHead& head : heads) take(head);
  }
  return true;
}

}  // namespace cuvio::detail
