#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "cuvio/backend.hpp"
#include "cuvio/batch_allocator.hpp"
#include "cuvio/deinterlacer.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/frame.hpp"
#include "cuvio/frame_batch.hpp"
#include "cuvio/frame_index.hpp"
#include "cuvio/transform.hpp"

namespace cuvio {

struct ReaderOptions {
  std::optional<Context> context = {};  ///< Context::automatic() if unset.
  std::optional<int> track = {};        ///< Demuxer::best_video_track() if unset.
  TransformOptions transform = {};
  Backend backend = Backend::automatic;

  /// The most decoders to run side by side. 0 means as many as keep every NVDEC engine busy, shared
  /// with the context's other readers; or one in software, and for a live input up to 4K at 60 frames a
  /// second.
  int engines = 0;

  /// A bound on the frames and packets that wait their turn. 0 means 1.75 GiB, or a quarter of the GPU's free
  /// memory if that is less. With any value the reader makes progress; a small one costs speed.
  std::size_t buffer_bytes = 0;

  /// Receives the packets of the other tracks, inside read() and on its thread, in the file's order and
  /// about when the frames around them are read. If unset, those tracks are skipped.
  std::function<void(const Packet&)> on_other_packet = {};

  /// Deinterlaces before the transform. At the double rate, each frame's number stands for two pictures.
  std::optional<DeinterlaceOptions> deinterlace = {};

  /// Hands each frame out as soon as its packet has come in, from one decoder: for live video.
  bool low_latency = false;

  /// Throws ErrorCode::invalid_data at the first sign of damage, where the default is to count it and go on.
  bool strict = false;

  /// See DecoderOptions::keep_alpha. A transform to a format with alpha implies it.
  bool keep_alpha = false;

  /// Gives each FrameBatch its memory, in place of the library. The application then decides when memory is
  /// reused, so the reader never waits on the whole context. Such memory is outside the context's budget.
  BatchAllocator allocator = {};
};

/// What a time in seconds is counted from.
enum class TimeOrigin {
  player,       ///< The start of the video or of its sound, whichever is earlier. A player shows it as 0.
  first_frame,  ///< The video's first frame.
  file_clock,   ///< The 0 of the file's own timestamps, as in Frame::seconds() and FrameIndex.
};

/// What a reader has done so far.
struct ReaderStatus {
  BackendInfo decoder = {};
  int engines = 0;  ///< The most NVDEC engines, or software decoders, at work at one time.
  std::int64_t frames = 0;
  std::int64_t damaged_frames = 0;  ///< Those of `frames` that are marked as damaged.
  std::int64_t lost_frames = 0;     ///< Too damaged to be decoded, and left out.
  bool truncated = false;           ///< The input is cut off. This is known once it has been read to its end.

  /// Places where the container lacks packets of any track, such as a missing segment of HLS.
  std::int64_t holes = 0;

  /// How often a live input was lost and came back. Each time is also one of the `holes`.
  std::int64_t outages = 0;
  double outage_seconds = 0;  ///< How long it was away in all.
};

/// Reads a video's frames in order, decoding its parts on all of the GPU's engines at once.
///
/// The frames are those of a single decoder, bit for bit, and each has a timestamp later than the last.
/// Work starts at the first read(), on the reader's own threads. One thread at a time may use it.
/// Its errors name the input.
class CUVIO_API VideoReader {
 public:
  explicit VideoReader(const Input& input, const ReaderOptions& options = {});
  explicit VideoReader(Demuxer demuxer, const ReaderOptions& options = {});
  ~VideoReader();
  VideoReader(VideoReader&& other) noexcept;
  VideoReader& operator=(VideoReader&& other) noexcept;

  const Context& context() const noexcept;

  /// The track as it is stored, before the transform.
  const Track& track() const noexcept;

  /// The frame count that the container's header suggests, for a progress bar. index() has the exact one.
  std::optional<std::int64_t> estimated_frames() const;

  /// The next frame; nothing at the end. An error is thrown after the frames that precede it.
  std::optional<Frame> read();

  /// The next `count` frames; fewer where the video ends, their size or format changes, or an error follows.
  /// It is empty at the end. Its memory is that of `count` frames in any case.
  FrameBatch read_batch(std::size_t count);

  /// The exact frame count, and each frame's time. The first call reads all packets, and ends the delivery of
  /// other tracks' packets; reading through never needs it. It is valid as long as the reader.
  /// This and all that takes a frame's number throw ErrorCode::unsupported for a pipe.
  const FrameIndex& index();

  /// Where that origin lies on the file's clock: add it to a time that counts from there.
  /// TimeOrigin::first_frame needs index().
  double origin_seconds(TimeOrigin origin);

  /// Makes read() go on from that frame. Frame n is always the one that reading through gives as its nth.
  void seek(std::int64_t number);

  /// Makes read() give these frames, in this order, and then end. Each group of pictures is decoded once, as
  /// far as needed, on whichever engine is free. A frame that is due after a later one is held until then.
  void select(FrameNumbers numbers);

  // These select() and read at once, so read() is at its end afterwards.
  Frame frame(std::int64_t number);
  Frame frame_at(double seconds);
  std::vector<Frame> frames(FrameNumbers numbers);

  /// frames() in one block. Throws ErrorCode::invalid_argument if they differ in size or format.
  FrameBatch batch(FrameNumbers numbers);

  /// Writes the frames into the caller's memory, on `stream`, as Transform::apply() does for a batch.
  void frames_into(FrameNumbers numbers, void* tensor, std::size_t tensor_bytes, CUstream stream);

  /// The same, but it throws ErrorCode::invalid_argument unless the frames have that size.
  void frames_into(FrameNumbers numbers, void* tensor, std::size_t tensor_bytes, CUstream stream, int width,
                   int height);

  ReaderStatus status() const;

  /// Makes a read that waits, and every later one, throw ErrorCode::cancelled.
  /// The one member that is safe while another thread uses the reader.
  void interrupt() noexcept;

  /// A single pass over the frames that have not been read yet.
  class Iterator {
   public:
    using value_type = Frame;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(VideoReader& reader) : reader_(&reader), frame_(reader.read()) {}
    const Frame& operator*() const { return *frame_; }
    Iterator& operator++() {
      frame_.reset();
      frame_ = reader_->read();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const noexcept { return !frame_; }

   private:
    VideoReader* reader_;
    std::optional<Frame> frame_;
  };

  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() noexcept { return {}; }

 private:
  template <class Work>
  decltype(auto) run(Work work) const;

  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio
