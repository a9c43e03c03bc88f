#include "demux/av_reader.hpp"

extern "C" {
#include <libavutil/time.h>
}

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "demux/probe.hpp"
#include "demux/structure.hpp"
#include "ffmpeg/compat.hpp"
#include "io/byte_source.hpp"
#include "io/silence.hpp"

namespace cuvio::detail {
namespace {

// libavformat reports more streams than this as a lack of memory, so it lies well beyond the stated limit.
constexpr int max_streams = 16 * limits::max_tracks;

// Time to tell a server that its client is leaving, even after an interrupt.
constexpr std::int64_t farewell_microseconds = 200'000;

/// libavformat takes any text file with the right extension for a film of a terminal.
bool is_text_format(const AVInputFormat& format) { return std::string_view(format.name) == "tty"; }

const std::string& formats_without_dash() {
  static const std::string list = [] {
    std::string names;
    void* position = nullptr;
    while (const AVInputFormat* format = av_demuxer_iterate(&position)) {
      if (std::string_view(format->name) != "dash") names.append(format->name).append(",");
    }
    return names;
  }();
  return list;
}

void require_few_tracks(const AVFormatContext& container) {
  if (container.nb_streams > limits::max_tracks) {
    fail(ErrorCode::unsupported, "it has {} tracks, beyond the limit of {}", container.nb_streams,
         limits::max_tracks);
  }
}

/// HLS gives all its segments to one demuxer. That of MP4 would take the later ones for the rest of a broken
/// box, and that of MPEG-TS would pass over a server's error page in silence.
bool is_broken_segment(const AVFormatContext& playlist, std::string_view url, AVIOContext& io) {
  const std::string extension = lower_case(std::string(url.substr(url.rfind('.') + 1)));
  const bool is_mp4 = extension == "m4s" || extension == "mp4" || extension == "cmfv" || extension == "cmfa";
  if (playlist.iformat == nullptr || std::string_view(playlist.iformat->name) != "hls" ||
      !url.starts_with("file:") || io.seekable == 0 || (!is_mp4 && extension != "ts")) {
    return false;
  }
  const std::int64_t size = avio_size(&io);
  const ReadAt read = reading_from(io);
  const bool is_broken = is_mp4 ? !BoxWalk().advance(read, size, size) : read(0, 1) == "<";
  avio_seek(&io, 0, SEEK_SET);
  return is_broken;
}

[[noreturn]] void refuse_packet() {
  fail(ErrorCode::unsupported, "it has a packet beyond the limit of {} MiB", limits::max_packet_bytes >> 20);
}

}  // namespace

bool is_playlist(const AVInputFormat& format) {
  const std::string_view name = format.name;
  return name == "hls" || name == "dash" || name == "concat" || name == "imf";
}

std::string_view protocol_of(std::string_view url) {
  if (url.starts_with("crypto+") || url.starts_with("crypto:")) url.remove_prefix(7);
  const char* const name = avio_find_protocol_name(std::string(url).c_str());
  return name != nullptr ? name : "";
}

std::unique_ptr<AvReader> AvReader::of(const Input& input) {
  return InputAccess::url(input).empty() ? make_local_reader(input) : make_url_reader(input);
}

AvReader::Container AvReader::open(bool low_latency) {
  failure_ = nullptr;
  is_broken_off_ = has_had_news_ = false;
  packet_bytes_ = unassigned_bytes_ = 0;
  is_opening_ = true;
  Container container(allocated(avformat_alloc_context()), {this});
  container_ = container.get();
  integrity_.reset();
  missing_part_.clear();
  try {
    read_header(container, low_latency);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_data || container || hides_end_ || !hide_broken_end()) throw;
    hides_end_ = true;
    return open(low_latency);
  }
  heard_at_ = answered_at_ = SilenceTimer::now();
  integrity_.emplace(*container, is_local() && seekable());
  if (!missing_part_.empty()) integrity_->note_missing_part();
  if (hides_end_) integrity_->note_hidden_end();
  on_header(*container);
  require_few_tracks(*container);

  display_tags_ = read_display_tags(*container);
  edit_lists_.emplace(*container);

  if (!seekable() && (low_latency || live())) shorten_probing(*container, low_latency);
  probe(*container);
  take_news();
  if (!is_broken_off_ || !has_had_news_ || interrupted_) rethrow_failure();
  require_few_tracks(*container);
  is_opening_ = false;
  return container;
}

void AvReader::read_header(Container& container, bool low_latency) {
  container->opaque = this;
  container->io_open = open_named;
  container->interrupt_callback = {should_stop, this};
  container->max_streams = max_streams;
  AvDictionary options;
  const std::string url = connect(*container, options);
  options.set("pattern_type", "none");
  options.set("scan_all_pmts", !seekable() && (low_latency || live()) ? "0" : "1");
  options.set("merge_pmt_versions", "1");  // A program's tracks go on when it gives them new PIDs.
  if (!dash_heeds_protocol_whitelist()) options.set("format_whitelist", formats_without_dash());

  AVFormatContext* opening = container.release();
  errno = 0;
  const int status = avformat_open_input(&opening, url.c_str(), nullptr, options.address());
  const bool is_short_of_memory = status == AVERROR(ENOMEM) && errno == ENOMEM;
  container.reset(container_ = opening);
  if (status < 0 || !is_broken_off_) rethrow_failure();
  if (is_short_of_memory) throw Error(ErrorCode::out_of_memory, "its header does not fit in memory", status);
  if (status == AVERROR(ENOMEM)) {
    throw Error(
        ErrorCode::invalid_data,
        fmt::format("its header is damaged, or lists tracks far beyond the limit of {}", limits::max_tracks),
        status);
  }
  explain_refusal(status);
  if (status < 0 || is_text_format(*container->iformat)) {
    throw Error(ErrorCode::invalid_data, "it is not a video file, or its header is missing or damaged",
                std::min(status, 0));
  }
}

int AvReader::read(AVPacket& packet) {
  errno = 0;
  int status = av_read_frame(container_, &packet);
  // Demuxers also give this answer for a size that is nonsense, without having asked for memory.
  if (status == AVERROR(ENOMEM) && errno != ENOMEM) status = AVERROR_INVALIDDATA;
  status = on_read(status, packet);
  if (status < 0 || !is_broken_off_ || interrupted_) rethrow_failure();
  if (status == AVERROR(ENOMEM)) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("it has a packet that does not fit in memory; the limit is {} MiB",
                            limits::max_packet_bytes >> 20),
                status);
  }
  if (status < 0) return status;
  if (std::cmp_greater(packet.size, limits::max_packet_bytes)) refuse_packet();
  packet_bytes_ = 0;
  // After a time-out, the parsers give up what came long before.
  if (!is_broken_off_) heard_at_ = SilenceTimer::now();
  return status;
}

void AvReader::Closer::operator()(AVFormatContext* container) const noexcept { reader->close(container); }

void AvReader::close(AVFormatContext* container) noexcept {
  container_ = nullptr;
  closing_until_ = av_gettime_relative() + farewell_microseconds;
  container->flags |= AVFMT_FLAG_CUSTOM_IO;  // Also if it was never opened.
  avformat_close_input(&container);
  closing_until_ = 0;
}

int AvReader::should_stop(void* self) noexcept {
  auto& reader = *static_cast<AvReader*>(self);
  if (reader.closing_until_ != 0) return av_gettime_relative() > reader.closing_until_ ? 1 : 0;
  if (reader.container_ == nullptr) return 1;
  reader.guarded([&] {
    if (!reader.failure_) reader.on_poll();
    return 0;
  });
  return reader.interrupted_ || reader.failure_ ? 1 : 0;
}

int AvReader::open_named(AVFormatContext* container, AVIOContext** io, const char* url, int flags,
                         AVDictionary** options) noexcept {
  // A nested container may inherit this function without `opaque`.
  auto* const reader = static_cast<AvReader*>(container->opaque);
  if (reader == nullptr || (flags & AVIO_FLAG_WRITE) != 0) return AVERROR(EPERM);
  return reader->guarded([&] {
    AvDictionary all;
    if (options != nullptr) check_av(av_dict_copy(all.address(), *options, 0), "copy options");
    all.set("protocol_whitelist", container->protocol_whitelist);
    const bool is_whole_file = av_dict_get(*all.address(), "end_offset", nullptr, 0) == nullptr;
    int status = reader->open_part(url, io, all);
    if (status >= 0 && reader->is_local() && is_whole_file && is_broken_segment(*container, url, **io)) {
      avio_closep(io);
      status = AVERROR_INVALIDDATA;
    }
    // A playlist's demuxer goes on without it.
    const bool is_missing = status < 0 ? status != AVERROR_EXIT : reader->is_local() && avio_size(*io) == 0;
    if (is_missing && std::exchange(reader->missing_part_, url) != url && reader->integrity_)
      reader->integrity_->note_missing_part();
    return status;
  });
}

int AvReader::open_io(const char* url, AVIOContext** io, AvDictionary& options) {
  const AVIOInterruptCB callback{should_stop, this};
  return avio_open2(io, url, AVIO_FLAG_READ, &callback, options.address());
}

void AvReader::break_off(const Error& error) {
  if (failure_ || interrupted_) return;
  failure_ = std::make_exception_ptr(error);
  is_broken_off_ = true;
}

bool AvReader::take_news() noexcept {
  if (container_ == nullptr) return false;
  bool has_news = false;
  for (AVStream* stream : std::span(container_->streams, container_->nb_streams)) {
    has_news |=
        (stream->event_flags & AVSTREAM_EVENT_FLAG_NEW_PACKETS) != 0 && stream->discard < AVDISCARD_ALL;
    stream->event_flags &= ~AVSTREAM_EVENT_FLAG_NEW_PACKETS;
  }
  has_had_news_ |= has_news;
  return has_news;
}

void AvReader::count_packet_bytes(std::size_t bytes) {
  packet_bytes_ += bytes;
  if (packet_bytes_ > limits::max_packet_bytes) refuse_packet();
}

void AvReader::count_stream_bytes(std::size_t bytes, bool has_news) {
  // A parser collects pieces until it sees the next frame. A long run with no piece was passed over instead.
  constexpr std::size_t largest_piece = std::size_t{1} << 20;
  unassigned_bytes_ += bytes;
  if (has_news) count_packet_bytes(std::min(std::exchange(unassigned_bytes_, 0), largest_piece));
}

void AvReader::interrupt() noexcept {
  interrupted_ = true;
  on_interrupt();
}

void AvReader::rethrow_failure() const {
  if (failure_ && !(is_broken_off_ && interrupted_)) std::rethrow_exception(failure_);
  if (interrupted_) fail(ErrorCode::cancelled, "reading was interrupted");
}

}  // namespace cuvio::detail
