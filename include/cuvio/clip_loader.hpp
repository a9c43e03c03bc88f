#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "cuvio/error.hpp"
#include "cuvio/video_reader.hpp"

namespace cuvio {

/// A video that a ClipLoader takes one clip from in each epoch. All but the input is optional.
struct ClipSource {
  /// A file, memory or a URL that can seek. It is opened anew for each use, perhaps by two threads at once.
  Input input;

  /// The part to sample from, on the file's own clock.
  std::optional<double> start_seconds = {};
  std::optional<double> end_seconds = {};

  /// Either takes the place of the loader's sampling: these frames, or those nearest to these times.
  FrameNumbers frames = {};
  std::vector<double> seconds = {};

  /// These take the place of the loader's crop and of its chance to mirror.
  std::optional<Rect> crop = {};
  std::optional<bool> mirror = {};
};

/// Which frames of a video make its clip.
enum class Sampling {
  evenly_spaced,  ///< The middle frames of equal parts.
  random_window,  ///< A run of frames that starts anywhere.
  middle_window,  ///< That run in the middle.
};

/// What completes a clip for which the video has too few frames.
enum class Padding {
  last_frame,
  loop,  ///< The clip's frames again, from its first.
  none,  ///< The source counts as bad.
};

/// What happens when a source cannot be read. Failures of the GPU or of memory are always thrown.
enum class BadSource {
  raise,    ///< read() throws for its batch. The next read() goes on with the next batch.
  skip,     ///< Its batch has one clip less, and may be empty.
  replace,  ///< Another source, drawn at random, takes its place. If 16 in a row are bad, read() throws.
};

/// A part of the picture, drawn as torchvision's RandomResizedCrop does. All frames of a clip share it.
struct RandomCrop {
  double min_area = 0.08;  ///< As a share of the picture's.
  double max_area = 1;
  double min_aspect = 3.0 / 4;  ///< Width over height.
  double max_aspect = 4.0 / 3;
};

struct ClipLoaderOptions {
  /// For each video. Its transform needs a width and a height, and its format is planar RGB if unset.
  /// `on_other_packet` is not used, and deinterlacing cannot double the rate.
  ReaderOptions reader = {};

  int batch_size = 1;  ///< In clips.
  int frames_per_clip = 8;
  Sampling sampling = Sampling::evenly_spaced;

  /// A window takes every `stride`th frame; or, if `fps` is above 0, so many frames a second.
  int stride = 1;
  double fps = 0;

  Padding padding = Padding::last_frame;
  std::optional<RandomCrop> random_crop = {};
  double mirror_probability = 0;

  /// Each epoch has an order of its own. Otherwise it is that of the sources.
  bool shuffle = false;

  /// All that is drawn for a clip follows from this, the epoch and the source's number alone.
  std::uint64_t seed = 0;

  /// The loader takes every `world_size`th source of the epoch's order, from number `rank` on.
  int rank = 0;
  int world_size = 1;

  /// Leaves out the end of the order, so that every rank has the same number of full batches.
  /// Otherwise each source is loaded once an epoch, and one rank may have a batch more than another.
  bool drop_last = false;

  BadSource bad_source = BadSource::raise;

  /// How many videos are read at once. 0 means two to four for each NVDEC engine, or one for each processor.
  int threads = 0;

  /// How many batches are in the making or waiting. 0 means enough for two clips a thread, and 2 at least.
  /// They take a quarter of the context's memory budget at most, if there is one.
  int prefetch = 0;
};

/// How one clip of a batch was made.
struct LoadedClip {
  std::size_t source = 0;    ///< Its number in the list of sources.
  FrameNumbers frames = {};  ///< With those of the padding.
  int padding = 0;           ///< So many of the last frames only fill the clip up.
  std::optional<Rect> crop = {};
  bool mirror = false;
};

struct FailedClip {
  std::size_t source = 0;
  Error error;
};

struct ClipBatch {
  /// The frames of one clip after those of another: a tensor of (B, T, C, H, W) in a planar format, and of
  /// (B, T, H, W, C) in a packed one.
  FrameBatch frames = {};

  std::vector<LoadedClip> clips = {};
  std::vector<FailedClip> failures = {};  ///< The sources that were skipped or replaced. They are logged too.
};

/// Which batch is next.
struct LoaderPosition {
  std::int64_t epoch = 0;
  std::int64_t batch = 0;

  friend bool operator==(const LoaderPosition&, const LoaderPosition&) = default;
};

/// Turns many videos into batches of clips, for training. It reads several videos at once on its own threads,
/// and decodes each straight into its place in a batch.
///
/// The batches and their order depend only on the sources and the options, never on the threads' timing.
/// Work starts at the first read() or wait(). One thread at a time may use it.
class CUVIO_API ClipLoader {
 public:
  ClipLoader(std::vector<ClipSource> sources, const ClipLoaderOptions& options);
  ~ClipLoader();
  ClipLoader(ClipLoader&& other) noexcept;
  ClipLoader& operator=(ClipLoader&& other) noexcept;

  const Context& context() const noexcept;

  /// This rank's.
  std::int64_t batches_per_epoch() const noexcept;

  /// The next batch. At the end of an epoch it gives nothing, once, and moves to the start of the next.
  std::optional<ClipBatch> read();

  /// Waits up to so long for the next batch, and returns whether read() would now return at once.
  bool wait(double seconds);

  LoaderPosition position() const noexcept;

  /// Goes on from a position of any loader with the same sources and options, with the batches that it would
  /// have given. Throws ErrorCode::out_of_range if there is no such position.
  void seek(LoaderPosition position);

  /// Makes a call that waits, and every later one, throw ErrorCode::cancelled.
  /// The one member that is safe while another thread uses the loader.
  void interrupt() noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio
