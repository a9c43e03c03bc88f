#include "schedule/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "cuvio/limits.hpp"
#include "cuvio/stream.hpp"
#include "frame/frame_buffer.hpp"

namespace cuvio::detail {
namespace {

/// The driver spreads pictures over the engines as they come, and one decoder for each leaves gaps.
int decoders_for(int engines) { return engines + (engines + 1) / 4; }

std::size_t bytes_of(const Frame& frame) {
  return padded_bytes({frame.format(), frame.width(), frame.height()});
}

bool is_out_of_memory(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error.code() == ErrorCode::out_of_memory;
  } catch (...) {
    return false;
  }
}

/// Runs `work` with the lock dropped, and returns what it threw.
template <class Work>
std::exception_ptr unlocked(std::unique_lock<std::mutex>& lock, Work work) {
  std::exception_ptr failure;
  lock.unlock();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  return failure;
}

}  // namespace

Scheduler::Scheduler(std::unique_ptr<Feed> feed, SchedulerSettings settings)
    : settings_(std::move(settings)),
      packet_budget_(std::min(settings_.budget_bytes / 4, limits::max_queued_bytes)),
      feed_(std::move(feed)),
      ledger_(Ledger::of(settings_.context)),
      load_(ContextState::of(settings_.context).resource<Load>()),
      max_workers_(settings_.engines),
      on_stop_(settings_.stop, [this] { cancel(); }) {
  const Lock lock(mutex_);
  threads_.emplace_back([this] { this->feed(); });
}

Scheduler::~Scheduler() {
  cancel();
  // No thread is added or removed once `stopping_` is set.
  for (std::thread& thread : threads_) thread.join();
  ledger_.add_waiting(-static_cast<std::ptrdiff_t>(frame_bytes_));
}

void Scheduler::cancel() noexcept {
  const Lock lock(mutex_);
  stopping_ = true;
  feeder_wake_.notify_all();
  workers_wake_.notify_all();
  consumer_wake_.notify_all();
}

BackendInfo Scheduler::backend() const {
  const Lock lock(mutex_);
  return backend_;
}

int Scheduler::engines_used() const {
  const Lock lock(mutex_);
  return engines_used_;
}

// ---- Feeding

void Scheduler::feed() {
  Lock lock(mutex_);
  for (;;) {
    feeder_wake_.wait(lock, [this] { return stopping_ || may_feed(); });
    if (stopping_) return;
    std::optional<Piece> piece;
    const CutAdvice advice = cut_advice();
    failure_ = unlocked(lock, [&] { piece = feed_->next(advice); });
    if (!piece) break;
    add(std::move(*piece));
  }
  fed_ = true;
  if (!segments_.empty()) segments_.back().complete = true;
  workers_wake_.notify_all();
  consumer_wake_.notify_all();
}

void Scheduler::add(Piece piece) {
  const std::size_t bytes = piece.packet.data().size();
  if (piece.kind == Piece::Kind::other_track) {
    others_.push_back({std::move(piece.packet), frames_fed_});
    other_bytes_ += bytes;
    if (other_bytes_ > packet_budget_) consumer_wake_.notify_one();
    return;
  }
  if (piece.kind == Piece::Kind::starts_segment) {
    if (!segments_.empty()) {
      segments_.back().complete = true;
      frames_per_segment_ = segments_.back().expected_frames;
    }
    segments_.emplace_back();
    ++unclaimed_;
  }
  Segment& segment = segments_.back();
  segment.packets.push_back(std::move(piece.packet));
  if (piece.due) segment.due.push_back(*piece.due);
  segment.expected_frames += piece.gives_frame ? 1 : 0;
  frames_fed_ += piece.gives_frame ? 1 : 0;
  ++packet_count_;
  packet_bytes_ += bytes;
  if (segment.packets.size() == 1) workers_wake_.notify_all();
  if (piece.kind == Piece::Kind::starts_segment) add_worker_if_useful();
}

// ---- Decoding

void Scheduler::work() {
  Lock lock(mutex_);
  bool is_opening = true;
  serve(lock, is_opening);
  if (is_opening) --opening_workers_;
  add_worker_if_useful();
  finished_threads_.push_back(std::this_thread::get_id());
  workers_wake_.notify_all();
  consumer_wake_.notify_one();
}

void Scheduler::serve(Lock& lock, bool& is_opening) {
  std::optional<Decoder> decoder;
  std::optional<Stream> stream;
  while (Segment* const segment = claim(lock)) {
    const std::exception_ptr failure = decoder ? nullptr : unlocked(lock, [&] {
      stream.emplace(settings_.context);
      decoder.emplace(settings_.open_decoder());
    });
    segment->failure = failure;
    const bool succeeded = !failure && decode(lock, *segment, *decoder, *stream, is_opening);
    if (!succeeded && is_opening && workers_ > 1 && segment->failure && is_out_of_memory(segment->failure)) {
      // There is no room for one more decoder, so the others take the segment.
      segment->failure = nullptr;
      segment->claimed = false;
      ++unclaimed_;
      max_workers_ = workers_ - 1;
      break;
    }
    segment->decoded = true;
    consumer_wake_.notify_one();
    if (!succeeded) broken_ = true;
    if (!succeeded || is_surplus()) break;
  }
  --workers_;
  --load_.open;
  --load_.running;
  unlocked(lock, [&] {
    decoder.reset();
    stream.reset();
  });
}

template <class Ready>
void Scheduler::rest_until(Lock& lock, Ready ready) {
  if (stopping_ || ready()) return;
  --load_.running;
  workers_wake_.wait(lock, [&] { return stopping_ || ready(); });
  ++load_.running;
}

Scheduler::Segment* Scheduler::claim(Lock& lock) {
  ++idle_workers_;
  rest_until(lock, [this] { return claimable() != nullptr || (fed_ && unclaimed_ == 0); });
  --idle_workers_;
  Segment* const segment = stopping_ ? nullptr : claimable();
  if (segment == nullptr) return nullptr;
  segment->claimed = true;
  --unclaimed_;
  feeder_wake_.notify_one();
  return segment;
}

bool Scheduler::decode(Lock& lock, Segment& segment, Decoder& decoder, CUstream stream, bool& is_opening) {
  std::vector<Frame> frames;
  for (bool flushed = false; !flushed;) {
    rest_until(lock, [&] { return (segment.complete || !segment.packets.empty()) && has_room(segment); });
    if (stopping_) return false;
    flushed = segment.packets.empty();
    // The packet stays queued until it is sent, in case the segment has to be given back.
    const Packet* const packet = flushed ? nullptr : &segment.packets.front();
    segment.failure = unlocked(lock, [&] {
      packet != nullptr ? decoder.send(*packet) : decoder.flush();
      while (const std::optional<Frame> frame = decoder.receive())
        frames.push_back(settings_.process(*frame, stream));
    });
    store(segment, frames);
    if (segment.failure) return false;
    if (packet != nullptr) {
      --packet_count_;
      packet_bytes_ -= packet->data().size();
      segment.packets.pop_front();
    }
    if (is_opening || flushed || segment.packets.empty()) note_decoder(decoder, is_opening);
    if (is_worth_waking_feeder()) feeder_wake_.notify_one();
  }
  return true;
}

void Scheduler::store(Segment& segment, std::vector<Frame>& frames) {
  if (frames.empty()) return;
  for (Frame& frame : frames) {
    bytes_per_frame_ = bytes_of(frame);
    frame_bytes_ += bytes_per_frame_;
    ledger_.add_waiting(static_cast<std::ptrdiff_t>(bytes_per_frame_));
    ++frame_count_;
    segment.frames.push_back(std::move(frame));
  }
  frames.clear();
  if (&segment == &segments_.front()) consumer_wake_.notify_one();
}

void Scheduler::note_decoder(const Decoder& decoder, bool& is_opening) {
  if (backend_.name.empty() || backend_.hardware) backend_ = decoder.backend();
  if (settings_.engines == 0) {
    const int useful = decoders_for(decoder.engines());
    max_workers_ = max_workers_ == 0 ? useful : std::min(max_workers_, useful);
  }
  if (!std::exchange(is_opening, false)) return;
  --opening_workers_;
  const int at_work = workers_ - opening_workers_;
  engines_used_ = std::max(engines_used_, backend_.hardware ? std::min(at_work, decoder.engines()) : at_work);
  add_worker_if_useful();
}

void Scheduler::add_worker(Segment& segment) {
  // These have left their last locked section, so the wait is short.
  threads_.remove_if([this](std::thread& thread) {
    const bool finished = std::erase(finished_threads_, thread.get_id()) > 0;
    if (finished) thread.join();
    return finished;
  });
  try {
    threads_.emplace_back([this] { work(); });
  } catch (const std::exception&) {
    max_workers_ = std::max(workers_, 1);
    if (workers_ > 0) return;
    segment.failure = std::current_exception();
    segment.claimed = segment.decoded = true;
    --unclaimed_;
    consumer_wake_.notify_one();
    return;
  }
  ++workers_;
  ++opening_workers_;
  ++load_.open;
  ++load_.running;
}

// ---- Handing out

std::optional<Frame> Scheduler::next() {
  Lock lock(mutex_);
  for (;;) {
    if (stopping_) fail(ErrorCode::cancelled, "reading was interrupted");
    if (hand_out_other_packet(lock)) continue;
    Segment* const head = segments_.empty() ? nullptr : &segments_.front();
    if (head != nullptr && !head->frames.empty()) return take_frame(*head);
    if (head != nullptr && head->decoded) {
      if (head->failure) std::rethrow_exception(head->failure);
      damage_.settle(head->due);
      segments_.pop_front();
      workers_wake_.notify_all();
      feeder_wake_.notify_one();
      continue;
    }
    if (head == nullptr && failure_) std::rethrow_exception(failure_);
    if (head == nullptr && fed_) return std::nullopt;
    consumer_waiting_ = true;
    add_worker_if_useful();
    if (head == nullptr || !head->decoded) consumer_wake_.wait(lock);
    consumer_waiting_ = false;
  }
}

std::vector<Packet> Scheduler::take_other_packets() {
  const Lock lock(mutex_);
  std::vector<Packet> packets;
  packets.reserve(others_.size());
  for (OtherPacket& other : std::exchange(others_, {})) packets.push_back(std::move(other.packet));
  return packets;
}

bool Scheduler::hand_out_other_packet(Lock& lock) {
  if (others_.empty()) return false;
  const bool due = others_.front().after_frames <= frames_taken_ || (fed_ && segments_.empty());
  if (!due && other_bytes_ <= packet_budget_) return false;
  const Packet packet = std::move(others_.front().packet);
  others_.pop_front();
  const bool held_up_feeder = other_bytes_ > packet_budget_;
  other_bytes_ -= packet.data().size();
  if (held_up_feeder) feeder_wake_.notify_one();
  if (const auto failure = unlocked(lock, [&] { settings_.on_other_packet(packet); }))
    std::rethrow_exception(failure);
  return true;
}

Frame Scheduler::take_frame(Segment& segment) {
  Frame frame = std::move(segment.frames.front());
  segment.frames.pop_front();
  damage_.check(frame, segment.due);
  const std::size_t bytes = bytes_of(frame);
  frame_bytes_ -= bytes;
  ledger_.add_waiting(-static_cast<std::ptrdiff_t>(bytes));
  --frame_count_;
  ++frames_taken_;
  workers_wake_.notify_all();
  return frame;
}

}  // namespace cuvio::detail
