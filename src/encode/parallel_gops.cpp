#include "encode/parallel_gops.hpp"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "cuvio/resources.hpp"
#include "driver/cuda.hpp"
#include "frame/frame_buffer.hpp"

namespace cuvio::detail {
namespace {

// A session gets at least this many frames in a row. An encoder tells its reorder delay only after a few, and
// an even number keeps the numbers of two sessions' neighbouring IDR pictures apart where all are such.
constexpr int least_run = 8;

int run_frames(const EncodeSettings& settings) {
  return (least_run + settings.gop - 1) / settings.gop * settings.gop;
}

/// Frames in a row that go to one session, from a key frame on.
struct Run {
  std::size_t lane;
  std::int64_t first_frame;    // In the video.
  std::int64_t first_in_lane;  // Among the frames of its session.
  std::int64_t frames = 0;
  bool has_packets = false;
};

/// A session stays open from one run to the next, so that its rate control goes on. A run's last packets
/// therefore come only when the session's next run has begun, or at the end.
class ParallelGops final : public EncodeSession {
 public:
  /// `cancel` is the source of the sessions' stop tokens.
  ParallelGops(const EncodeSettings& settings, std::vector<std::unique_ptr<EncodeSession>> sessions,
               const std::stop_source& cancel)
      : settings_(settings),
        most_waiting_(sessions.size() > 1 ? run_frames(settings) : 1),
        lanes_(sessions.size()),
        cancel_(cancel),
        track_(sessions.front()->track()),
        backend_(sessions.front()->backend()),
        input_format_(sessions.front()->input_format()),
        takes_host_frames_(sessions.front()->takes_host_frames()) {
    for (std::size_t index = 0; index < sessions.size(); ++index)
      lanes_[index].session = std::move(sessions[index]);
    threads_.reserve(lanes_.size());
    for (Lane& lane : lanes_)
      threads_.emplace_back([this, &lane](const std::stop_token& end) { work(lane, end); });
  }

  ~ParallelGops() override { cancel_.request_stop(); }

  const Track& track() const noexcept override { return track_; }
  BackendInfo backend() const override { return backend_; }
  PixelFormat input_format() const noexcept override { return input_format_; }
  bool takes_host_frames() const noexcept override { return takes_host_frames_; }
  int reorder_delay() const noexcept override { return reorder_delay_.value_or(0); }

  void send(const Frame& source, PacketQueue& packets) override {
    Frame frame = source;
    std::unique_lock lock(mutex_);
    const bool is_key = frame.key_frame || sent_ == 0 || sent_ - last_key_frame_ == settings_.gop;
    if (is_key && may_change_lanes()) begin_run(frame);
    if (is_key) last_key_frame_ = sent_;
    frame.key_frame = is_key;

    Lane& lane = lanes_[runs_.back().lane];
    wait(lock, [&] { return std::ssize(lane.frames) < most_waiting_; });
    frame.pts -= lane.skipped_ticks;
    lane.last_pts = frame.pts;
    lane.frames.push_back(std::move(frame));
    ++lane.sent;
    ++runs_.back().frames;
    ++sent_;
    last_pts_ = source.pts;
    changed_.notify_all();
    collect(packets);
  }

  void poll(PacketQueue& packets) override {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    collect(packets);
  }

  bool flush_some(PacketQueue& packets) override {
    std::unique_lock lock(mutex_);
    ending_ = true;
    changed_.notify_all();
    const std::size_t before = packets.size();
    wait(lock, [&] {
      collect(packets);
      return runs_.empty() || packets.size() > before;
    });
    return !runs_.empty();
  }

  void set_rates(const Rates& rates, PacketQueue& packets) override {
    std::unique_lock lock(mutex_);
    wait(lock,
         [&] { return std::ranges::all_of(lanes_, [](const Lane& lane) { return lane.frames.empty(); }); });
    for (Lane& lane : lanes_) {
      PacketQueue made;
      lane.session->set_rates(rates, made);
      lane.take(made);
    }
    collect(packets);
  }

 private:
  struct Lane {
    std::unique_ptr<EncodeSession> session;
    std::deque<Frame> frames;  // The first stays until its session has taken it.
    PacketQueue packets;
    std::int64_t sent = 0;
    std::int64_t last_pts = 0;
    std::int64_t skipped_ticks = 0;  // Of the other lanes' runs, which its rate control must not count.
    std::optional<int> reorder_delay;
    bool has_ended = false;

    void take(PacketQueue& made) {
      if (!made.empty() && !reorder_delay) reorder_delay = session->reorder_delay();
      packets.insert(packets.end(), made.begin(), made.end());
    }
  };

  /// H.264 forbids two IDR pictures in a row to have one number, and each session counts its own.
  bool may_change_lanes() const {
    if (runs_.empty()) return true;
    return runs_.back().frames >= least_run && (settings_.gop == 1 || last_key_frame_ != sent_ - 1);
  }

  void begin_run(const Frame& first) {
    const std::size_t index = runs_.empty() ? 0 : (runs_.back().lane + 1) % lanes_.size();
    Lane& lane = lanes_[index];
    if (sent_ > 0) lane.skipped_ticks = lane.sent == 0 ? first.pts : last_pts_ - lane.last_pts;
    runs_.push_back({index, sent_, lane.sent});
  }

  /// Hands out the packets whose turn it is, with their numbers in the video.
  void collect(PacketQueue& packets) {
    while (!runs_.empty()) {
      Run& run = runs_.front();
      Lane& lane = lanes_[run.lane];
      for (; !lane.packets.empty(); lane.packets.pop_front()) {
        Packet& packet = lane.packets.front();
        const std::int64_t place = packet.pts - run.first_in_lane;
        if (place >= run.frames) break;
        if (place < 0 || (!std::exchange(run.has_packets, true) && !packet.key_frame))
          fail(ErrorCode::unsupported, "{} does not close its GOPs on request, as parallel GOPs need",
               backend_.name);
        if (!reorder_delay_) reorder_delay_ = lane.reorder_delay;
        packet.pts = run.first_frame + place;
        packets.push_back(std::move(packet));
      }
      if (lane.packets.empty() && !lane.has_ended) return;
      runs_.pop_front();
    }
  }

  template <class Condition>
  void wait(std::unique_lock<std::mutex>& lock, Condition is_met) {
    changed_.wait(lock, settings_.stop, [&] { return failure_ || is_met(); });
    if (failure_) std::rethrow_exception(failure_);
    settings_.throw_if_cancelled();
  }

  void work(Lane& lane, const std::stop_token& end) {
    std::unique_lock lock(mutex_);
    while (!lane.has_ended) {
      changed_.wait(lock, end, [&] { return ending_ || !lane.frames.empty(); });
      if (end.stop_requested() || cancel_.stop_requested()) return;
      Frame frame = lane.frames.empty() ? Frame() : lane.frames.front();
      const bool sends = static_cast<bool>(frame);
      bool has_more = sends;
      const bool is_unused = lane.sent == 0;
      PacketQueue made;
      std::exception_ptr thrown;
      lock.unlock();
      try {
        if (sends) {
          lane.session->send(std::exchange(frame, {}), made);
          lane.session->poll(made);
        } else if (!is_unused) {
          has_more = lane.session->flush_some(made);
        }
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      lane.take(made);
      if (sends) lane.frames.pop_front();
      lane.has_ended = !has_more && !thrown;
      if (thrown && !cancel_.stop_requested()) failure_ = thrown;
      changed_.notify_all();
      if (thrown) return;
    }
  }

  EncodeSettings settings_;
  int most_waiting_;  // For each lane.
  std::deque<Lane> lanes_;
  std::stop_source cancel_;
  std::stop_callback<std::function<void()>> on_stop_{settings_.stop, [this] { cancel_.request_stop(); }};
  Track track_;
  BackendInfo backend_;
  PixelFormat input_format_;
  bool takes_host_frames_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Run> runs_;  // Those whose packets are not all out.
  std::int64_t sent_ = 0;
  std::int64_t last_key_frame_ = 0;
  std::int64_t last_pts_ = 0;
  std::optional<int> reorder_delay_;
  bool ending_ = false;
  std::exception_ptr failure_;

  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

/// For the frames that wait for their sessions: half of the GPU's free memory or a quarter of its budget,
/// whose half is the readers'; on the CPU, a quarter of the machine's memory.
std::size_t room_for_frames(const Context& context) {
  if (!context.is_gpu()) return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize() / 4;
  const ContextGuard guard(context);
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cuda().cuMemGetInfo(&free_bytes, &total_bytes), "ask how much memory is free");
  const std::size_t budget = resource_limits(context).memory_bytes;
  return budget == 0 ? free_bytes / 2 : std::min(free_bytes / 2, budget / 4);
}

/// Says why, if that is fewer than `wanted`.
std::vector<std::unique_ptr<EncodeSession>> open_up_to(std::size_t wanted,
                                                       std::unique_ptr<EncodeSession> first,
                                                       const EncodeSettings& settings,
                                                       const SessionOpener& open) {
  const VideoDescription& video = settings.video;
  const std::size_t run_bytes =
      padded_bytes({first->input_format(), video.width, video.height}) * run_frames(settings);
  const std::size_t fitting = room_for_frames(settings.context) / run_bytes;
  std::vector<std::unique_ptr<EncodeSession>> sessions;
  sessions.push_back(std::move(first));
  try {
    while (sessions.size() < wanted) {
      if (sessions.size() >= fitting)
        fail(ErrorCode::out_of_memory, "the frames of one more need {} MiB; shorten the GOP",
             (run_bytes >> 20) + 1);
      std::unique_ptr<EncodeSession> next = open(settings);
      if (next->track().extradata != sessions.front()->track().extradata)
        fail(ErrorCode::unsupported, "its sessions differ in their parameter sets");
      sessions.push_back(std::move(next));
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::context_lost || error.code() == ErrorCode::cancelled) throw;
    log(LogLevel::notice, "{} codes {} of {} GOPs side by side: {}", sessions.front()->backend().name,
        sessions.size(), wanted, error.what());
  }
  return sessions;
}

}  // namespace

std::unique_ptr<EncodeSession> open_parallel_gops(const EncodeSettings& settings,
                                                  const SessionOpener& open_first,
                                                  const SessionOpener& open_another) {
  const std::stop_source cancel;
  EncodeSettings each = settings;
  each.compression.scene_cuts = false;  // So that only this layer places key frames.
  each.stop = cancel.get_token();
  std::unique_ptr<EncodeSession> first = open_first(each);
  if (!codec_named(first->track().codec))
    fail(ErrorCode::unsupported, "parallel GOPs are for H.264, HEVC, AV1 and VP9, not for {}",
         first->track().codec);
  const int asked = settings.compression.parallel_gops.value();
  const int wanted = asked == 0 ? first->engines() : asked;
  return std::make_unique<ParallelGops>(settings, open_up_to(wanted, std::move(first), each, open_another),
                                        cancel);
}

}  // namespace cuvio::detail
