#include "index/detours.hpp"

#include <algorithm>
#include <exception>
#include <memory>
#include <utility>

#include "base/limits.hpp"
#include "base/packet_times.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {
namespace {

// In seconds: how long a leap of `far` or more is watched, and a smaller one.
constexpr double far = 1;
constexpr double long_watch = 12;
constexpr double short_watch = 0.2;

// The track in doubt may have ended while the others go on.
constexpr std::size_t max_held_bytes = limits::max_queued_bytes / 4;
constexpr std::size_t max_held_packets = 4096;

double time_of(const Packet& packet) {
  return to_seconds(std::max(packet.pts, packet.dts), packet.time_base);
}

}  // namespace

Detours::Detours(const std::vector<Track>& tracks) {
  for (const Track& track : tracks) {
    if (track.kind == TrackKind::audio) watches_[track.index] = {.least_leap = 0.1};
    if (track.kind != TrackKind::video) continue;
    const int reordered = track.parameters && track.parameters->video_delay > 2 ? 64 : 16;
    const double frame = track.video.frame_rate.known() ? track.video.frame_rate.inverse().value() : 0;
    watches_[track.index] = {.least_leap = std::max(far, (reordered + 1) * frame),
                             .max_reordered = reordered};
  }
}

void Detours::push(Packet packet) {
  held_bytes_ += weight_of(packet);
  Packet& held = held_.emplace_back(std::move(packet));
  const auto watch = watches_.find(held.track);
  // What an edit list hides lies outside the timeline.
  if (watch != watches_.end() && !held.discard && !std::isnan(time_of(held))) follow(watch->second, held);
  if (held_bytes_ > max_held_bytes || held_.size() > max_held_packets) release();
}

void Detours::follow(Watch& watch, Packet& packet) {
  const double time = time_of(packet);
  const double step = time - watch.latest;
  if (watch.since_leap.empty()) {
    // Nothing tells whether the first packet has leapt.
    if (std::isnan(step) || step > watch.least_leap + to_seconds(packet.duration, packet.time_base)) {
      watch.since_leap = {&packet};
      watch.before_leap = std::isnan(step) ? -INFINITY : watch.latest;
      watch.leap = step;
      watch.time_left = std::isnan(step) ? 0 : step >= far ? long_watch : short_watch;
      watch.overtaken = 0;
    }
    if (!(step < 0 && step > -watch.least_leap)) watch.latest = time;
    return;
  }
  watch.since_leap.push_back(&packet);
  if (step > 0) {
    watch.latest = time;
    watch.overtaken = 0;
    watch.time_left -= std::min(step, far);
    if (watch.time_left < 0) watch.since_leap.clear();
  } else if (time < watch.before_leap - watch.least_leap) {
    watch.since_leap.clear();  // The clock has restarted.
  } else if (++watch.overtaken > watch.max_reordered) {
    strike_out(watch, time);
  }
}

void Detours::strike_out(Watch& watch, double now) {
  const std::vector<Packet*> packets = std::exchange(watch.since_leap, {});
  // A long detour begins with times that the clock has reached by now. It ends with a step back like its
  // leap.
  std::size_t detour = 0;
  for (std::size_t index = 1; index < packets.size(); ++index) {
    const double back = time_of(*packets[index - 1]) - time_of(*packets[index]);
    if (back > watch.leap / 2 && back < watch.leap + watch.least_leap) detour = index;
  }
  for (std::size_t index = 0; index < packets.size(); ++index) {
    Packet& packet = *packets[index];
    if (index < detour || time_of(packet) > now + watch.least_leap) packet.pts = packet.dts = no_timestamp;
  }
  watch.latest = now;
}

void Detours::release() {
  for (auto& [track, watch] : watches_) watch.since_leap.clear();
}

std::optional<Packet> Detours::pop() {
  const auto is_in_doubt = [&](const auto& entry) {
    return !entry.second.since_leap.empty() && entry.second.since_leap.front() == &held_.front();
  };
  if (held_.empty() || std::ranges::any_of(watches_, is_in_doubt)) return std::nullopt;
  Packet packet = std::move(held_.front());
  held_.pop_front();
  held_bytes_ -= weight_of(packet);
  return packet;
}

PacketSource without_detours(PacketSource source, const std::vector<Track>& tracks) {
  return [source = std::move(source), detours = std::make_shared<Detours>(tracks),
          failure = std::exception_ptr()]() mutable {
    std::optional<Packet> ready;
    for (bool ended = false; !(ready = detours->pop()) && !ended;) {
      if (failure) std::rethrow_exception(failure);
      std::optional<Packet> packet;
      try {
        packet = source();
      } catch (...) {
        failure = std::current_exception();
      }
      ended = !packet && !failure;
      packet ? detours->push(std::move(*packet)) : detours->release();
    }
    return ready;
  };
}

}  // namespace cuvio::detail
