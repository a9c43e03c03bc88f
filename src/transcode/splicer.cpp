#include "transcode/splicer.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/packet_times.hpp"

namespace cuvio::detail {
namespace {

// In seconds. A shorter gap is taken for a loss of signal, and kept.
constexpr double max_gap = 10;
constexpr double max_jitter = 0.05;

// How far apart a file may store what its tracks have for one moment.
constexpr double max_skew = 2;

// A clock that comes back does so this soon, and this near to where it would have been.
constexpr double max_detour = 12;
constexpr double max_live_detour = 1;
constexpr double max_return_error = 0.3;

// A track's earliest picture after a jump is among so many packets.
constexpr int telling_packets = 8;
constexpr std::size_t max_ahead = 4096;

double decoding_time(const Packet& packet) { return to_seconds(packet.dts, packet.time_base); }

void move_to(Packet& packet, double seconds) {
  const double step = seconds - decoding_time(packet);
  const bool only_dts_is_wrong = std::abs(start_of(packet) - decoding_time(packet)) > max_skew;
  if (!only_dts_is_wrong) shift(packet.pts, packet.time_base, step);
  shift(packet.dts, packet.time_base, step);
}

}  // namespace

void Splicer::TrackClock::advance(const Packet& packet) {
  const double time = decoding_time(packet);
  const double stated = to_seconds(packet.duration, packet.time_base);
  const double duration = stated > 0 ? stated : std::fmin(std::fmax(time - last, 0.0), 0.1);
  // The times of a PES packet's later frames are the demuxer's guesses, and they have no position.
  if (packet.position >= 0 || !has_positions) last = time;
  has_positions = has_positions || packet.position >= 0;
  if (!(time - leap_end < max_detour)) leap = 0;
  if (time - next > std::max(leap, max_jitter)) {
    leap = time - next;
    leap_end = time;
  }
  next = time + duration;
  end = std::fmax(end, std::min(start_of(packet), time + max_skew) + duration);
}

bool Splicer::TrackClock::returns_from_leap(double time) const {
  return std::abs(next - time - leap) < std::min(leap / 2, max_return_error);
}

Splicer::Splicer(PacketSource source, const std::vector<Track>& tracks, bool closes_gaps, bool may_hold,
                 std::string name)
    : source_(std::move(source)),
      closes_gaps_(closes_gaps),
      watch_(may_hold ? max_detour : max_live_detour),
      name_(std::move(name)) {
  for (const Track& track : tracks) {
    if (track.kind == TrackKind::video || track.kind == TrackKind::audio) clocks_[track.index] = {};
  }
}

std::optional<Packet> Splicer::read() {
  if (peek(0) == nullptr) return std::nullopt;
  std::optional<Packet> packet = std::move(ahead_.front());
  ahead_.pop_front();
  const auto found = clocks_.find(packet->track);
  if (found == clocks_.end()) {
    shift(*packet, offset_of_sparse(*packet));
    return packet;
  }
  TrackClock& clock = found->second;
  if (const double time = decoding_time(*packet); !std::isnan(time)) {
    // A track that was silent while the others jumped can come back at any time.
    const bool returns = clock.offset != offset_ && !(std::abs(time - clock.next) < max_jitter) &&
                         distance(time + offset_) < std::min(max_skew, distance(time + clock.offset));
    if (returns || (jumps(clock, time, now_ - clock.offset) && !mend_detour(*packet, clock))) {
      clock = {.offset = returns ? offset_ : offset_after_jump(*packet, clock)};
    }
    clock.advance(*packet);
    now_ = std::fmax(now_, decoding_time(*packet) + clock.offset);
  }
  if (packet->damaged && comes_before_jump(*packet)) packet->damaged = false;
  shift(*packet, clock.offset);
  return packet;
}

/// MPEG's clock starts over every 26.5 hours, and libavformat undoes that only once.
void Splicer::unwrap(Packet& packet) {
  constexpr std::int64_t period = std::int64_t{1} << 33;
  if (packet.time_base != Rational{1, 90000}) return;
  for (std::int64_t* ticks : {&packet.dts, &packet.pts}) {
    if (*ticks < -period || *ticks > 2 * period) continue;
    if (last_ticks_ != no_timestamp) {
      *ticks += std::llround(static_cast<double>(last_ticks_ - *ticks) / period) * period;
    }
    if (clocks_.contains(packet.track)) last_ticks_ = *ticks;
  }
}

Packet* Splicer::peek(std::size_t index) {
  if (index == ahead_.size()) {
    std::optional<Packet> next = source_();
    if (!next) return nullptr;
    unwrap(*next);
    ahead_.push_back(std::move(*next));
  }
  return &ahead_[index];
}

/// If the track's clock comes back to where it would have been, this puts the packets until then there too.
bool Splicer::mend_detour(Packet& jumping, const TrackClock& clock) {
  const double half_jump = std::abs(decoding_time(jumping) - clock.next) / 2;
  std::vector<std::pair<Packet*, double>> detour;
  TrackClock away;
  double expected = clock.next;
  for (std::size_t index = 0; index < max_ahead && expected < clock.next + watch_; ++index) {
    Packet* const packet = index == 0 ? &jumping : peek(index - 1);
    if (packet == nullptr) break;
    if (packet->track != jumping.track || packet->dts == no_timestamp) continue;
    const double time = decoding_time(*packet);
    // A clock that stood still before it was seen to jump comes back later than expected.
    if (std::abs(time - away.next) > half_jump && time > expected - std::min(half_jump, max_return_error) &&
        time < expected + max_skew) {
      for (const auto& [stray, place] : detour) move_to(*stray, std::min(place, time));
      return true;
    }
    detour.emplace_back(packet, expected);
    away.advance(*packet);
    expected += away.next - time;
  }
  return false;
}

/// Where files were joined their counters do not match, which the demuxer takes for damage just before.
bool Splicer::comes_before_jump(const Packet& packet) {
  constexpr int flagged_packets = 3;
  const TrackClock& clock = clocks_.at(packet.track);
  int seen = 0;
  for (std::size_t index = 0; index < max_ahead && seen < flagged_packets; ++index) {
    const Packet* const next = peek(index);
    if (next == nullptr) break;
    if (next->track != packet.track) continue;
    if (jumps(clock, decoding_time(*next), now_ - clock.offset)) return true;
    ++seen;
  }
  return false;
}

bool Splicer::jumps(const TrackClock& clock, double time, double latest) const {
  if (std::isnan(clock.last)) return false;
  if (time < clock.last - max_jitter) return !clock.returns_from_leap(time);
  return closes_gaps_ && time > std::fmax(clock.next, latest) + max_gap;
}

double Splicer::offset_after_jump(const Packet& packet, const TrackClock& clock) {
  const double time = decoding_time(packet);
  const double expected = clock.next + clock.offset;
  const auto fits_common_offset = [&] { return distance(time + offset_) < max_gap; };
  if (clock.offset != offset_ && fits_common_offset()) return offset_;
  if (const std::optional<double> common = common_offset(packet)) {
    log(earlier_offset_ == offset_ ? LogLevel::notice : LogLevel::debug,
        "{}: its clock jumps from {:.3f} to {:.3f} s; such jumps are closed", name_, clock.next, time);
    earlier_offset_ = std::exchange(offset_, *common);
    return offset_;
  }
  // Audio that only repeats a little of itself is still on the others' clock.
  return distance(time + offset_) < max_skew ? offset_ : expected - time;
}

std::optional<double> Splicer::common_offset(const Packet& jumping) {
  Sequels sequels;
  for (const auto& [track, clock] : clocks_) {
    if (!std::isnan(clock.last)) sequels[track] = {.before = clock, .after = {}};
  }
  const bool jumped_again = !look_ahead(jumping, sequels);
  double offset = -INFINITY;
  for (const auto& [track, sequel] : sequels) {
    if (sequel.packets > 0) {
      offset = std::max(offset, sequel.before.end + sequel.before.offset - sequel.first);
    } else if (sequel.before.last > clocks_.at(track).last + max_skew ||
               (jumped_again && sequels.at(jumping.track).packets < 3)) {
      return std::nullopt;
    }
  }
  return offset;
}

/// Returns false if it was cut short by a second jump of one track.
bool Splicer::look_ahead(const Packet& jumping, Sequels& sequels) {
  const auto is_told = [](const auto& entry) { return entry.second.packets >= telling_packets; };
  for (std::size_t index = 0; index < max_ahead && !std::ranges::all_of(sequels, is_told); ++index) {
    const Packet* const next = index == 0 ? &jumping : peek(index - 1);
    if (next == nullptr) break;
    const Packet& packet = *next;
    const auto found = sequels.find(packet.track);
    if (found == sequels.end() || packet.dts == no_timestamp) continue;
    Sequel& sequel = found->second;
    const double time = decoding_time(packet);
    if (jumps(sequel.after, time, NAN)) return false;
    if (sequel.packets == 0 && !jumps(sequel.before, time, now_ - sequel.before.offset)) {
      sequel.before.advance(packet);
      continue;
    }
    sequel.after.advance(packet);
    sequel.first = std::fmin(sequel.first, start_of(packet));
    ++sequel.packets;
    if (time > sequel.first + 2 * max_skew) break;
  }
  return true;
}

double Splicer::offset_of_sparse(const Packet& packet) const {
  const double time = start_of(packet);
  if (!(distance(time + offset_) > max_gap) || !closes_gaps_) return offset_;
  return distance(time + earlier_offset_) < max_gap ? earlier_offset_ : now_ - time;
}

}  // namespace cuvio::detail
