// Reads a file, a pipe, memory or the application's callbacks. None of them may lead to the network.

#include <algorithm>
#include <cstdio>
#include <vector>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "demux/av_reader.hpp"
#include "demux/structure.hpp"
#include "ffmpeg/compat.hpp"
#include "io/byte_source.hpp"
#include "io/playlist_files.hpp"

namespace cuvio::detail {
namespace {

constexpr int buffer_bytes = 64 << 10;
constexpr std::size_t head_bytes = 4096;

/// libavformat would cut a playlist's folder short at a "?" or a "#". open_part() undoes the escapes.
std::string as_url(const std::string& path) {
  if (path.find_first_of("?#") == std::string::npos || !lower_case(path).ends_with(".m3u8")) return path;
  std::string url;
  for (const char letter : path) {
    const bool is_special = letter == '?' || letter == '#' || letter == '%';
    url += is_special ? fmt::format("%{:02X}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return url;
}

/// The URL of the local file that a playlist's entry means.
std::string as_file(std::string_view url) {
  constexpr std::string_view scheme = "file:";
  if (url.starts_with("data:") || url.find(scheme) == std::string_view::npos) return std::string(url);
  const std::size_t path = url.find(scheme) + scheme.size();
  return std::string(url.substr(0, path)) + unescaped_file(url.substr(path)).string();
}

class LocalReader : public AvReader {
 public:
  explicit LocalReader(const Input& input) : source_(InputAccess::open(input)) {}

  bool seekable() const noexcept override { return source_->seekable(); }
  bool is_local() const noexcept override { return true; }

 private:
  std::string connect(AVFormatContext& container, AvDictionary& options) override {
    if (io_) go_to(0);
    io_ = make_av_io(buffer_bytes, AvIoUse::read, this);
    io_->read_packet = read_bytes;
    io_->seek = seekable() ? seek : nullptr;
    io_->seekable = seekable() ? AVIO_SEEKABLE_NORMAL : 0;
    container.pb = io_.get();
    // A playlist may name other files. Bytes that are no file may name nothing.
    const std::string path = source_->path();
    options.set("protocol_whitelist", path.empty() ? "none" : "file,crypto,data");
    return path.empty() ? "" : "file:" + as_url(path);
  }

  int open_part(const char* url, AVIOContext** io, AvDictionary& options) override {
    // The whitelist would refuse it too, but HLS then goes on without that segment.
    if (const std::string_view protocol = protocol_of(url); protocol != "file" && protocol != "data") {
      fail(ErrorCode::unsupported, "it names {}, and a local playlist never opens the network",
           without_secrets(url));
    }
    return open_io(as_file(url).c_str(), io, options);
  }

  void explain_refusal(int status) override {
    if (ended_ && head_.empty()) fail(ErrorCode::invalid_data, "it is empty");
    const AVInputFormat* const format = status < 0 ? format_of_head() : nullptr;
    if (format == nullptr) return;
    if (std::string_view(format->name) == "sdp") {
      fail(
          ErrorCode::unsupported,
          "it describes network streams, which a file never opens; to receive them, give the URL sdp://FILE");
    }
    if (std::string_view(format->name) == "dash" && !dash_heeds_protocol_whitelist()) {
      fail(ErrorCode::unsupported, "DASH needs FFmpeg 5.1.7, 7.1.1 or 8, which keep it off the network");
    }
    // libavformat refuses such a header by itself where the size is far beyond the limit.
    int width = 0;
    int height = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): so few digits cannot overflow.
    if (std::sscanf(head_.c_str(), "YUV4MPEG2 W%9d H%9d", &width, &height) == 2)
      require_within_limits(width, height);
    if (is_playlist(*format)) {
      throw Error(ErrorCode::invalid_data,
                  "it is a playlist whose entries cannot be read; it and they must be local files", status);
    }
  }

  /// libavformat refuses a fragmented MP4 that ends within a fragment's header.
  bool hide_broken_end() override {
    const std::optional<std::int64_t> size = seekable() ? source_->size() : std::nullopt;
    if (!size || !io_) return false;
    BoxWalk walk;
    if (walk.advance(reading_from(*io_), *size, *size) || walk.fragments_end == 0) return false;
    end_ = walk.fragments_end;
    return true;
  }

  void go_to(std::int64_t offset) {
    source_->seek(offset);
    position_ = offset;
  }

  const AVInputFormat* format_of_head() const {
    std::vector<std::uint8_t> padded(head_.begin(), head_.end());
    padded.resize(head_.size() + AVPROBE_PADDING_SIZE);
    const std::string path = source_->path();
    const AVProbeData data{path.c_str(), padded.data(), static_cast<int>(head_.size()), nullptr};
    return av_probe_input_format(&data, 1);
  }

  void on_interrupt() noexcept override { source_->interrupt(); }

  int fill(std::span<std::uint8_t> buffer) {
    // libavformat reads what is larger than its buffer straight into the packet, from a pipe in parts.
    const bool is_direct = buffer.data() < io_->buffer || buffer.data() >= io_->buffer + io_->buffer_size;
    if (buffer.size() > limits::max_packet_bytes) count_packet_bytes(buffer.size());
    if (end_) buffer = buffer.first(std::clamp<std::int64_t>(*end_ - position_, 0, std::ssize(buffer)));
    const std::size_t count = buffer.empty() ? 0 : source_->read(buffer);
    position_ += static_cast<std::int64_t>(count);
    if (!is_direct) count_stream_bytes(count, take_news());
    if (is_direct && !seekable()) count_packet_bytes(count);
    head_.insert(head_.end(), buffer.data(), buffer.data() + std::min(count, head_bytes - head_.size()));
    ended_ = count == 0;
    return ended_ ? AVERROR_EOF : static_cast<int>(count);
  }

  static int read_bytes(void* self, std::uint8_t* buffer, int size) noexcept {
    auto& reader = *static_cast<LocalReader*>(self);
    return reader.guarded([&] { return reader.fill({buffer, static_cast<std::size_t>(size)}); });
  }

  static std::int64_t seek(void* self, std::int64_t offset, int whence) noexcept {
    auto& reader = *static_cast<LocalReader*>(self);
    return reader.guarded([&]() -> std::int64_t {
      if ((whence & AVSEEK_SIZE) != 0)
        return reader.end_ ? *reader.end_ : reader.source_->size().value_or(AVERROR(ENOSYS));
      // Damaged files name offsets that no file can have; that is no failure of the source.
      if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0 || offset > std::int64_t{1} << 43)
        return AVERROR(EINVAL);
      reader.go_to(offset);
      return offset;
    });
  }

  std::unique_ptr<ByteSource> source_;
  AvIo io_;
  std::string head_;  // The first bytes, which tell what a refused input was.
  bool ended_ = false;
  std::int64_t position_ = 0;
  std::optional<std::int64_t> end_;  // If the demuxer is not to see what follows.
};

}  // namespace

std::unique_ptr<AvReader> make_local_reader(const Input& input) {
  return std::make_unique<LocalReader>(input);
}

}  // namespace cuvio::detail
