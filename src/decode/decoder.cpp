#include "cuvio/decoder.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "bitstream/packed_frames.hpp"
#include "bitstream/second_fields.hpp"
#include "context/context_state.hpp"
#include "decode/session.hpp"
#include "ffmpeg/packets.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio {
namespace {

using detail::fail;

bool is_refusal(const Error& error) {
  return error.code() == ErrorCode::unsupported || error.code() == ErrorCode::unavailable;
}

FramePool pool_for(const DecoderOptions& options) {
  if (!options.pool) return FramePool(detail::resolve(options.context, options.backend));
  if (options.context) detail::require_same_context(options.pool->context(), *options.context, "the pool");
  return *options.pool;
}

template <class Tag>
void fill_in(Tag& tag, Tag fallback) {
  if (tag == Tag::unspecified) tag = fallback;
}

/// Broadcasts switch between 4:3 and 16:9 in mid-stream. Otherwise the track knows best, as a container may
/// overrule its bitstream.
bool has_switched_shape(const Track& track, Rational pixel_aspect) {
  const double first = track.video.appearance.pixel_aspect.value();
  const bool is_broadcast_codec =
      track.codec == "mpeg2video" || track.codec == "h264" || track.codec == "hevc";
  return is_broadcast_codec && track.parameters &&
         detail::from_av(track.parameters->sample_aspect_ratio).value() == first &&
         std::abs(pixel_aspect.value() - first) > first / 10;
}

/// The packets that software needs in order to take over from NVDEC. They go back two key frames, as the
/// leading pictures of the last one refer to what came before it.
class RecentPackets {
 public:
  void add(const Packet& packet, const detail::StreamHeaders& headers) {
    if (packet.key_frame || groups_.empty() || bytes_ > max_bytes) {
      while (groups_.size() > (bytes_ > max_bytes ? 0 : 1)) drop_oldest();
      groups_.push_back({headers, {}});
    }
    groups_.back().packets.push_back(packet);
    bytes_ += packet.data().size();
  }

  void note_delivery(std::int64_t pts) {
    ++delivered_;
    if (pts != no_timestamp) last_pts_ = pts;
  }

  /// Sends them all. Those whose frames were delivered already are marked to be discarded.
  void replay(detail::DecodeSession& session) const {
    for (const Group& group : groups_) {
      for (const Packet& original : group.packets) {
        Packet packet = &original == group.packets.data() ? group.headers.in_front_of(original) : original;
        const bool is_last = &original == &groups_.back().packets.back();
        const bool by_time = packet.pts != no_timestamp && last_pts_ != no_timestamp;
        if (delivered_ > 0 && !is_last && (!by_time || packet.pts <= last_pts_)) packet.discard = true;
        session.send(packet);
      }
    }
  }

 private:
  static constexpr std::size_t max_bytes = std::size_t{64} << 20;

  struct Group {
    detail::StreamHeaders headers;
    std::vector<Packet> packets;
  };

  void drop_oldest() {
    for (const Packet& packet : groups_.front().packets) bytes_ -= packet.data().size();
    groups_.pop_front();
  }

  std::deque<Group> groups_;
  std::size_t bytes_ = 0;
  std::int64_t delivered_ = 0;
  std::int64_t last_pts_ = no_timestamp;
};

}  // namespace

class Decoder::Impl {
 public:
  Impl(const Track& track, const DecoderOptions& options)
      : pool(pool_for(options)),
        track_(track),
        options_(options),
        headers_(track),
        unpacker_(track),
        second_fields_(track) {
    if (track.kind != TrackKind::video && track.kind != TrackKind::cover_art) {
      fail(ErrorCode::invalid_argument, "track {} is {}, not video", track.index, track.codec);
    }
    detail::require_within_limits(track.video.width, track.video.height);
    if (options.threads < 0) fail(ErrorCode::invalid_argument, "the number of threads cannot be negative");
    if (options.backend == Backend::software) {
      use_software("");
    } else if (options.backend == Backend::automatic && options.keep_alpha && track.has_alpha()) {
      use_software("NVDEC does not decode transparency");
    } else {
      or_fall_back([&] {
        session = detail::open_nvdec(setup());
        backend = {session->name(), true};
      });
    }
  }

  void send(const Packet& sent) {
    if (sent.data().empty()) return;
    Packet packet = unpacker_.unpack(sent);
    if (!packet.time_base.known()) packet.time_base = track_.time_base;
    const bool new_headers = headers_.observe_extradata(packet);
    if (backend.hardware && options_.backend == Backend::automatic) recent_.add(packet, headers_);
    // libavcodec keeps headers across a flush, and reads new extradata itself.
    const bool starts_run = std::exchange(at_start_, false);
    const Packet whole =
        backend.hardware && (starts_run || new_headers) ? headers_.in_front_of(packet) : packet;
    headers_.observe(packet);
    second_fields_.observe(packet, headers_);
    or_fall_back([&] { session->send(whole); });
  }

  void flush() {
    at_start_ = true;
    if (or_fall_back([&] { session->flush(); })) session->flush();
    recent_ = {};
    unpacker_.reset();
  }

  detail::HomeProcess home;
  FramePool pool;
  BackendInfo backend;
  std::deque<Frame> finished;

 private:
  detail::SessionSetup setup() {
    return {track_, options_, headers_, pool, [this](Frame frame) {
              recent_.note_delivery(frame.pts);
              complete(frame);
              second_fields_.add_to(frame);
              finished.push_back(std::move(frame));
            }};
  }

  /// Returns whether NVDEC refused the work and software has taken over.
  template <class Work>
  bool or_fall_back(Work work) {
    try {
      work();
      return false;
    } catch (const Error& error) {
      if (!is_refusal(error) || options_.backend != Backend::automatic || (session && !backend.hardware))
        throw;
      use_software(error.what());
    }
    std::exchange(recent_, {}).replay(*session);
    return true;
  }

  void use_software(const std::string& reason) {
    session = detail::open_software(setup());
    backend = {session->name(), false, reason};
    if (pool.context().is_gpu() && !reason.empty()) {
      detail::log(LogLevel::notice, "decoding with {} in software: {}", backend.name, reason);
    }
  }

  /// Adds what the container knows to what the bitstream said.
  void complete(Frame& frame) const {
    const VideoDescription& video = track_.video;
    Appearance& appearance = frame.appearance;
    Color& color = appearance.color;
    // VP8 has no colour description of its own: the container's goes before the format's default.
    if (track_.codec == "vp8") {
      color = video.appearance.color;
      fill_in(color.matrix, ColorMatrix::bt470bg);
    }
    fill_in(color.matrix, video.appearance.color.matrix);
    fill_in(color.primaries, video.appearance.color.primaries);
    fill_in(color.transfer, video.appearance.color.transfer);
    fill_in(color.range, video.appearance.color.range);
    fill_in(color.siting, video.appearance.color.siting);
    if (detail::traits(frame.format().layout).is_rgb) color.matrix = ColorMatrix::rgb;
    if (frame.width() == video.width && frame.height() == video.height) {
      if (!has_switched_shape(track_, appearance.pixel_aspect))
        appearance.pixel_aspect = video.appearance.pixel_aspect;
      appearance.margins = video.appearance.margins;
    }
    appearance.orientation = video.appearance.orientation;
    appearance.stereo = video.appearance.stereo;
    appearance.sphere = video.appearance.sphere;
    HdrMetadata& hdr = appearance.hdr;
    if (!hdr.mastering_display) hdr.mastering_display = video.appearance.hdr.mastering_display;
    if (!hdr.content_light) hdr.content_light = video.appearance.hdr.content_light;
    if (!frame.time_base.known()) frame.time_base = track_.time_base;
  }

  Track track_;
  DecoderOptions options_;
  detail::StreamHeaders headers_;
  detail::FrameUnpacker unpacker_;
  detail::SecondFields second_fields_;
  RecentPackets recent_;
  bool at_start_ = true;

 public:
  std::unique_ptr<detail::DecodeSession> session;  // Last, as it refers to the other members.
};

Decoder::Decoder(const Track& track, const DecoderOptions& options)
    : impl_(std::make_unique<Impl>(track, options)) {}
Decoder::~Decoder() { detail::abandon_if_forked(impl_); }
Decoder::Decoder(Decoder&& other) noexcept = default;

Decoder& Decoder::operator=(Decoder&& other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}

void Decoder::send(const Packet& packet) {
  impl_->home.require("a Decoder");
  impl_->send(packet);
}

void Decoder::flush() {
  impl_->home.require("a Decoder");
  impl_->flush();
}

std::optional<Frame> Decoder::receive() {
  if (impl_->finished.empty()) return std::nullopt;
  Frame frame = std::move(impl_->finished.front());
  impl_->finished.pop_front();
  return frame;
}

const Context& Decoder::context() const noexcept { return impl_->pool.context(); }
BackendInfo Decoder::backend() const { return impl_->backend; }
int Decoder::engines() const { return impl_->session->engines(); }

}  // namespace cuvio
