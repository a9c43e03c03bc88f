#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "cuvio/error.hpp"
#include "cuvio/input.hpp"
#include "demux/display_tags.hpp"
#include "demux/edit_lists.hpp"
#include "demux/integrity.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Has libavformat read an Input. It decides what else the input may open, holds it to the limits, and keeps
/// exceptions from crossing FFmpeg's C code.
class AvReader {
 public:
  struct Closer {
    AvReader* reader;
    void operator()(AVFormatContext* container) const noexcept;
  };
  using Container = std::unique_ptr<AVFormatContext, Closer>;

  static std::unique_ptr<AvReader> of(const Input& input);

  virtual ~AvReader() = default;
  AvReader(const AvReader&) = delete;
  AvReader& operator=(const AvReader&) = delete;

  /// Reads the header, and finds the streams' formats. An earlier container must have been closed.
  Container open(bool low_latency);

  const DisplayTags& display_tags() const noexcept { return display_tags_; }

  /// As av_read_frame(), but it throws what has gone wrong with the input itself.
  int read(AVPacket& packet);

  /// Starts the wait that a time-out ends.
  virtual void start_waiting() noexcept {}

  virtual bool seekable() const noexcept = 0;
  virtual bool is_local() const noexcept { return false; }
  virtual bool live() const noexcept { return false; }

  /// Throws what has gone wrong in a call of libavformat's, if anything, or that it was interrupted.
  void rethrow_failure() const;

  /// Safe from any thread.
  void interrupt() noexcept;

  // When the last header and the last packet came, by SilenceTimer::now().
  double answered_at() const noexcept { return answered_at_; }
  double heard_at() const noexcept { return heard_at_; }

  // Of the container that was opened last.
  const EditLists& edit_lists() const { return edit_lists_.value(); }
  Integrity& integrity() { return integrity_.value(); }

 protected:
  AvReader() = default;

  /// Goes to the input's start. Sets the container's `pb` and the options, and returns the URL to open.
  virtual std::string connect(AVFormatContext& container, AvDictionary& options) = 0;

  /// Throws the reason why avformat_open_input() failed, if it knows better than that this is no video.
  virtual void explain_refusal(int status) = 0;

  /// For a header that was refused. True if it has found a broken end, and leaves that out from now on.
  virtual bool hide_broken_end() { return false; }

  /// Opens what a playlist names. Throws if the input may not do that.
  virtual int open_part(const char* url, AVIOContext** io, AvDictionary& options) = 0;

  virtual void on_header(const AVFormatContext&) {}

  /// Sees each result of av_read_frame(), and may put another in its place.
  virtual int on_read(int status, const AVPacket&) { return status; }

  /// Is called often while libavformat works or waits, and may throw to end that.
  virtual void on_poll() {}

  virtual void on_interrupt() noexcept {}

  /// Runs work for libavformat. What it throws is kept, and ends the reading.
  template <class Work>
  auto guarded(Work work) noexcept -> decltype(work()) {
    try {
      return work();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
      return AVERROR(EIO);
    }
  }

  /// Ends the input with an error, which is thrown after the packets that have come in.
  void break_off(const Error& error);

  /// Whether the demuxer has found data of a stream that is wanted, since the last call.
  bool take_news() noexcept;

  /// Counts bytes towards the packet being read, and throws once that is beyond the limit.
  void count_packet_bytes(std::size_t bytes);

  /// The same for bytes that may belong to any stream or to none, given what take_news() has said of them.
  void count_stream_bytes(std::size_t bytes, bool has_news);

  int open_io(const char* url, AVIOContext** io, AvDictionary& options);
  bool is_opening() const noexcept { return is_opening_; }

 private:
  void read_header(Container& container, bool low_latency);
  void close(AVFormatContext* container) noexcept;
  static int should_stop(void* self) noexcept;
  static int open_named(AVFormatContext* container, AVIOContext** io, const char* url, int flags,
                        AVDictionary** options) noexcept;

  std::optional<Integrity> integrity_;
  std::optional<EditLists> edit_lists_;
  std::string missing_part_;  // The last one, which may be tried again.
  AVFormatContext* container_ = nullptr;
  DisplayTags display_tags_;
  double answered_at_ = 0;
  double heard_at_ = 0;
  bool is_opening_ = false;
  bool has_had_news_ = false;
  bool hides_end_ = false;
  std::int64_t closing_until_ = 0;  // Microseconds; 0 unless the container is being closed.

  std::exception_ptr failure_;
  bool is_broken_off_ = false;
  std::atomic<bool> interrupted_{false};

  std::size_t packet_bytes_ = 0;
  std::size_t unassigned_bytes_ = 0;
};

std::unique_ptr<AvReader> make_local_reader(const Input& input);
std::unique_ptr<AvReader> make_url_reader(const Input& input);

/// Whether the format's content is in other files or streams, which it names.
bool is_playlist(const AVInputFormat& format);

/// The protocol by which FFmpeg would fetch the URL, beneath any decryption: "file", "http".
std::string_view protocol_of(std::string_view url);

}  // namespace cuvio::detail
