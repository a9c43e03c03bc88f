#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "context/ledger.hpp"
#include "cuvio/decoder.hpp"
#include "schedule/damage_tracker.hpp"
#include "schedule/feed.hpp"

namespace cuvio::detail {

struct SchedulerSettings {
  Context context;
  std::function<Decoder()> open_decoder;

  /// Runs on each frame before it waits, on the decoder's thread and with a stream of that thread's.
  std::function<Frame(const Frame&, CUstream)> process;

  /// Runs inside next(), with the packets of other tracks.
  std::function<void(const Packet&)> on_other_packet;

  int engines = 0;  ///< 0 takes the first decoder's word, and shares them with the context's other readers.
  std::size_t budget_bytes = 0;

  /// A stop makes next() throw ErrorCode::cancelled from then on.
  std::stop_token stop = {};
};

/// Decodes a feed's segments on several decoders at once, and hands the frames out in order.
///
/// One thread reads the feed, and each decoder has another. The segment that is being handed out always
/// progresses; the others only while their frames fit in the budget.
class Scheduler {
 public:
  Scheduler(std::unique_ptr<Feed> feed, SchedulerSettings settings);

  /// If the feed may be waiting for input, interrupt that first.
  ~Scheduler();

  /// Nothing at the end. A failure is thrown after the frames that precede it, and at every later call.
  std::optional<Frame> next();

  /// For after a stop: the packets of other tracks that were read, and have not been handed out.
  std::vector<Packet> take_other_packets();

  /// The latest decoder's, preferring one that fell back.
  BackendInfo backend() const;
  /// The most engines, or software decoders, that were at work at one time.
  int engines_used() const;

  /// See DamageTracker. For the thread that calls next().
  Losses take_losses() noexcept { return damage_.take_losses(); }

 private:
  struct Segment {
    std::deque<Packet> packets;
    std::deque<Frame> frames;
    DamageTracker::Due due;
    int expected_frames = 0;
    bool complete = false;  // All of its packets have been read.
    bool claimed = false;
    bool decoded = false;
    std::exception_ptr failure;
  };

  struct OtherPacket {
    Packet packet;
    std::int64_t after_frames;
  };

  /// The decoders of all schedulers on a context.
  struct Load {
    std::atomic<int> open{0};
    std::atomic<int> running{0};  // Not held up by their consumers.
  };

  using Lock = std::unique_lock<std::mutex>;

  void cancel() noexcept;

  // The feeding thread.
  void feed();
  void add(Piece piece);

  // A decoder's thread.
  void work();
  void serve(Lock& lock, bool& is_opening);
  Segment* claim(Lock& lock);
  bool decode(Lock& lock, Segment& segment, Decoder& decoder, CUstream stream, bool& is_opening);
  void store(Segment& segment, std::vector<Frame>& frames);
  void note_decoder(const Decoder& decoder, bool& is_opening);
  template <class Ready>
  void rest_until(Lock& lock, Ready ready);

  // Who may do what. All need the lock.
  CutAdvice cut_advice() const;
  bool may_feed() const;
  bool is_worth_waking_feeder() const;
  Segment* claimable();
  std::size_t frame_budget() const;
  bool has_room(const Segment& segment) const;
  bool is_surplus() const;
  void add_worker_if_useful();
  void add_worker(Segment& segment);

  // The consumer's side.
  bool hand_out_other_packet(Lock& lock);
  Frame take_frame(Segment& segment);

  const SchedulerSettings settings_;
  const std::size_t packet_budget_;
  const std::unique_ptr<Feed> feed_;
  Ledger& ledger_;
  Load& load_;

  mutable std::mutex mutex_;
  std::condition_variable feeder_wake_;
  std::condition_variable workers_wake_;
  std::condition_variable consumer_wake_;
  bool stopping_ = false;

  std::deque<Segment> segments_;  // The first is being handed out.
  std::deque<OtherPacket> others_;
  bool fed_ = false;
  std::exception_ptr failure_;  // Of the feed.
  bool broken_ = false;         // A segment has failed, so those after it will not be asked for.

  std::size_t packet_count_ = 0;
  std::size_t packet_bytes_ = 0;
  std::size_t other_bytes_ = 0;
  std::size_t frame_count_ = 0;
  std::size_t frame_bytes_ = 0;
  std::size_t bytes_per_frame_ = 0;
  std::size_t frames_per_segment_ = 0;
  std::int64_t frames_fed_ = 0;
  std::int64_t frames_taken_ = 0;

  DamageTracker damage_;

  int max_workers_;  // 0 until the first decoder has told.
  int workers_ = 0;
  int idle_workers_ = 0;
  int opening_workers_ = 0;
  int unclaimed_ = 0;
  int engines_used_ = 0;
  bool consumer_waiting_ = false;
  BackendInfo backend_;

  std::list<std::thread> threads_;
  std::vector<std::thread::id> finished_threads_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace cuvio::detail
