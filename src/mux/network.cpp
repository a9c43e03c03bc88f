#include "mux/network.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/packet_times.hpp"
#include "io/callback_output.hpp"
#include "io/connection.hpp"
#include "mux/file.hpp"

namespace cuvio::detail {
namespace {

constexpr double patience_after_stop = 0.6;

/// Tells how long a packet has to wait, so that the video leaves no faster than it plays.
class Pace {
 public:
  double wait_before(const Packet& packet) {
    // A writer that has been late may catch up by this much. A longer gap is a jump of the clock.
    constexpr double longest_burst = 2;
    constexpr double longest_gap = 10;
    const double time = to_seconds(packet.dts != no_timestamp ? packet.dts : packet.pts, packet.time_base);
    if (std::isnan(time)) return 0;
    const double now = SilenceTimer::now();
    if (!(start_ + time < now + longest_gap)) start_ = now - time;
    start_ = std::max(start_, now - time - longest_burst);
    return start_ + time - now;
  }

 private:
  double start_ = NAN;  // When time 0 is due.
};

class NetworkContainer final : public Container {
 public:
  NetworkContainer(const Output& output, const MuxerOptions& options)
      : options_(OutputAccess::send_options(output)),
        connection_(OutputAccess::url(output), options_),
        stream_(open_file_container(
            output.name(), Output::to_callbacks({.write = [this](auto bytes) { connection_.write(bytes); }}),
            options, Audience::live)) {}

  ~NetworkContainer() override { connection_.cancel_in(0); }

  const std::string& name() const noexcept override { return stream_->name(); }
  std::string format_name() const override { return stream_->format_name(); }
  bool holds(const Track& track) const override { return stream_->holds(track); }
  bool wants_extradata() const noexcept override { return stream_->wants_extradata(); }
  std::int64_t dropped_frames() const noexcept override { return dropped_frames_; }
  Segmenting segmenting() const noexcept override { return {.join_seconds = 2}; }

  void stop() noexcept override {
    connection_.cancel_in(patience_after_stop);
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    changed_.notify_all();
  }

 private:
  struct Job {
    std::optional<Packet> packet;  // Without one, it is a flush.
    double queued_at = SilenceTimer::now();
  };

  struct TrackState {
    bool is_video;
    bool awaits_key_frame = false;
  };

  using Lock = std::unique_lock<std::mutex>;

  void add_held_track(const Track& track) override {
    stream_->add_track(track);
    tracks_.push_back({track.kind == TrackKind::video});
  }

  void write_header() override {
    sender_ = std::jthread([this](const std::stop_token& stop) { send_all(stop); });
  }

  void write_packet(const Packet& packet) override {
    Lock lock(mutex_);
    if (options_.real_time.value_or(true)) {
      changed_.wait_for(lock, std::chrono::duration<double>(pace_.wait_before(packet)),
                        [&] { return stopped_ || failure_; });
    }
    wait(lock, [&] { return options_.drop_frames || !is_full(); });
    if (options_.drop_frames && drops(packet)) return;
    bytes_ += weight_of(packet);
    jobs_.push_back({packet});
    changed_.notify_all();
  }

  void flush_packets() override {
    Lock lock(mutex_);
    if (jobs_.empty() || jobs_.back().packet) jobs_.emplace_back();
    changed_.notify_all();
    wait(lock, [&] { return options_.drop_frames || jobs_.empty(); });
  }

  void complete() override {
    Lock lock(mutex_);
    wait(lock, [&] { return jobs_.empty(); });
    lock.unlock();
    stream_->finish();
    connection_.close();
  }

  bool is_full() const {
    return !jobs_.empty() && (bytes_ >= limits::max_unsent_bytes ||
                              SilenceTimer::now() - jobs_.front().queued_at > options_.max_delay_seconds);
  }

  bool drops(const Packet& packet) {
    TrackState& track = tracks_[packet.track];
    if (!track.is_video) return is_full();
    track.awaits_key_frame = is_full() || (track.awaits_key_frame && !packet.key_frame);
    if (track.awaits_key_frame && dropped_frames_++ == 0)
      log(LogLevel::warning, "{}: its peer does not keep up, so frames are dropped", name());
    return track.awaits_key_frame;
  }

  /// The connection's time-out, or a stop, ends the wait with the sender's failure.
  template <class Condition>
  void wait(Lock& lock, Condition condition) {
    changed_.wait(lock, [&] { return failure_ || condition(); });
    if (failure_) std::rethrow_exception(failure_);
  }

  void send_all(const std::stop_token& stop) {
    Lock lock(mutex_);
    while (!failure_ && changed_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
      const std::optional<Packet> packet = jobs_.front().packet;
      lock.unlock();
      const std::exception_ptr thrown = send(packet);
      lock.lock();
      failure_ = thrown;
      if (packet) bytes_ -= weight_of(*packet);
      jobs_.pop_front();
      changed_.notify_all();
    }
  }

  std::exception_ptr send(const std::optional<Packet>& packet) noexcept {
    try {
      packet ? stream_->write(*packet) : stream_->flush();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  const SendOptions options_;
  Connection connection_;
  std::unique_ptr<Container> stream_;
  std::vector<TrackState> tracks_;
  Pace pace_;
  std::int64_t dropped_frames_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;  // The first may be under way.
  std::size_t bytes_ = 0;
  bool stopped_ = false;
  std::exception_ptr failure_;
  std::jthread sender_;
};

}  // namespace

std::unique_ptr<Container> open_network_container(const Output& output, const MuxerOptions& options) {
  if (container_for_url(OutputAccess::url(output)) == "flv" && container_word("", options, true) != "flv")
    fail(ErrorCode::invalid_argument, "RTMP takes only the container flv, not {}", options.container);
  return std::make_unique<NetworkContainer>(output, options);
}

}  // namespace cuvio::detail
