#pragma once

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <vector>

#include "cuvio/error.hpp"
#include "cuvio/transcode.hpp"
#include "read/reader.hpp"
#include "transcode/constant_rate.hpp"
#include "transcode/excerpt.hpp"
#include "transcode/feed.hpp"
#include "transcode/track_cutter.hpp"

namespace cuvio::detail {

/// What transcode() reads: the input's frames and packets, cut to the excerpt and on the output's timeline,
/// where the earliest track starts at 0.
class TranscodeSource {
 public:
  using PacketSink = TrackCutter::Sink;

  /// `on_packet` receives the packets of tracks(), inside read(). `options` must outlive the source.
  TranscodeSource(const Input& input, const std::string& output, const TranscodeOptions& options,
                  const PacketSink& on_packet);

  const Context& context() const noexcept { return reader_.context(); }

  /// The caller's, with what they leave unset taken from the input.
  WriterOptions writer_options() const;

  bool live() const noexcept { return demuxer_.live(); }
  const Track& video() const noexcept { return contents_.video; }

  /// The tracks to carry beside the video.
  std::vector<Track> tracks() const;

  /// Says, before the first read(), that the output has no place for one of them.
  void leave_out(int track);

  std::optional<std::int64_t> expected_frames() const;

  /// Nothing at the end, after a stop, or when a live input has failed after its first frame.
  std::optional<Frame> read();

  /// Throws that failure. What a live input has sent cannot be had again, so the outputs are finished first.
  void throw_if_broken_off() const;

  ReaderStatus status() const { return reader_.status(); }

 private:
  /// What the input has beside the video's frames.
  struct Contents {
    Contents(Demuxer& demuxer, const std::string& output, const TranscodeOptions& options);

    Track video;
    std::vector<Track> others;
    double origin = 0;         ///< The time on its clock that the options count from.
    bool stores_times = true;  ///< They may be wrong then, unlike those that come from counting.
    bool keeps_alpha = false;
  };

  ReaderOptions reader_options();
  Rational source_rate() const;
  double earliest_audio() const;
  std::optional<Frame> read_decoded();
  std::optional<Frame> read_excerpt();
  void deliver(const Packet& packet);
  void finish();
  [[noreturn]] void fail_for_lack_of_frames() const;

  const TranscodeOptions& options_;
  Demuxer demuxer_;
  Contents contents_;
  const double start_;  // On the input's clock, and infinite where nothing is cut off.
  const double end_;
  std::map<int, TrackCutter> cutters_;
  TranscodeFeed feed_;
  Reader reader_;
  std::stop_callback<std::function<void()>> on_stop_;
  Excerpt excerpt_;
  std::optional<ConstantRate> constant_rate_;

  std::optional<double> origin_;
  std::size_t early_bytes_ = 0;
  std::optional<Error> broken_off_;
  std::exception_ptr output_failure_;
  bool has_begun_ = false;
  bool has_given_frame_ = false;
  bool finished_ = false;
  bool stopped_ = false;
};

}  // namespace cuvio::detail
