#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>

#include "cuvio/backend.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/frame.hpp"
#include "cuvio/transform.hpp"

namespace cuvio {

struct ReaderOptions {
  std::optional<Context> context = {};  ///< Context::automatic() if unset.
  std::optional<int> track = {};        ///< Demuxer::best_video_track() if unset.
  TransformOptions transform = {};
  Backend backend = Backend::automatic;

  /// The most decoders to run side by side. 0 means one for each NVDEC engine, or one in software.
  int engines = 0;

  /// A bound on the frames and packets that wait their turn. 0 means 2 GiB, or a quarter of the GPU's free
  /// memory if that is less. With any value the reader makes progress; a small one costs speed.
  std::size_t buffer_bytes = 0;

  /// Receives the packets of the other tracks, inside read() and on its thread, in the file's order and
  /// about when the frames around them are read. If unset, those tracks are skipped.
  std::function<void(const Packet&)> on_other_packet = {};
};

/// What a reader has done so far.
struct ReaderStatus {
  BackendInfo decoder = {};
  int engines = 0;  ///< The decoders that were given work.
  std::int64_t frames = 0;
  std::int64_t damaged_frames = 0;
};

/// Reads a video's frames in order, decoding its parts on all of the GPU's engines at once.
///
/// The frames are those of a single decoder, bit for bit, and each has a timestamp later than the last.
/// Work starts at the first read(), on the reader's own threads. One thread at a time may use it.
/// Its errors name the input.
class CUVIO_API VideoReader {
 public:
  /// See Demuxer for what `path` may be.
  explicit VideoReader(const std::string& path, const ReaderOptions& options = {});
  explicit VideoReader(Demuxer demuxer, const ReaderOptions& options = {});
  ~VideoReader();
  VideoReader(VideoReader&& other) noexcept;
  VideoReader& operator=(VideoReader&& other) noexcept;

  const Context& context() const noexcept;

  /// The track as it is stored, before the transform.
  const Track& track() const noexcept;

  /// The next frame; nothing at the end. An error is thrown after the frames that precede it.
  std::optional<Frame> read();

  ReaderStatus status() const;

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
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio
