#include "cuvio/picture_writer.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <future>
#include <thread>
#include <unordered_set>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "frame/layout_traits.hpp"
#include "io/playlist_files.hpp"
#include "write/fitting.hpp"
#include "write/picture_files.hpp"

namespace cuvio {
namespace {

using namespace detail;

/// Sets `format` if the ending names one.
PictureFileKind kind_of(const std::string& path, std::optional<PixelFormat>& format) {
  const std::string ending = lower_case(std::filesystem::path(path).extension());
  if (path == "-" || ending == ".y4m") return PictureFileKind::y4m;
  if (ending == ".png") return PictureFileKind::png;
  if (ending == ".jpg" || ending == ".jpeg") return PictureFileKind::jpeg;
  if (ending.empty() || ending == ".yuv" || ending == ".raw" || ending == ".bin") return PictureFileKind::raw;
  try {
    format = format.value_or(parse_pixel_format(ending.substr(1)));
  } catch (const Error&) {
    fail(ErrorCode::invalid_argument,
         "frames are written as .y4m, .yuv, .raw, .png or .jpg, not as {}; transcode to make a video file",
         ending);
  }
  return PictureFileKind::raw;
}

/// The path with `number` in place of the last %d or %04d of its file's name; nothing if that has none. Other
/// percent signs are text, and so is an escape from a URL, as in "my%20dog".
std::optional<std::string> numbered(std::string path, std::int64_t number) {
  constexpr int least_escape = 20;
  for (std::size_t start = path.size(); start-- > 0;) {
    if (path[start] == '/') break;
    if (path[start] != '%') continue;
    const std::size_t end = path.find_first_not_of("0123456789", start + 1);
    if (end == std::string::npos || path[end] != 'd' || end - start > 3) continue;
    const int digits = std::stoi("0" + path.substr(start + 1, end - start - 1));
    if (digits >= least_escape) continue;
    return path.replace(start, end + 1 - start, fmt::format("{:0{}}", number, std::max(digits, 1)));
  }
  return std::nullopt;
}

/// Converts frames of one context and starts their download.
class Downloader {
 public:
  Downloader(const Context& context, const TransformOptions& options)
      : transform_(context, options), stream_(context), pool_(context, Memory::host) {}

  const Context& context() const { return pool_.context(); }

  /// A copy even of a host frame, since the caller may draw on that while the file is being written.
  Frame download(const Frame& frame) const {
    const Frame converted = transform_.apply(frame, stream_);
    Frame host = pool_.acquire(converted.format(), converted.width(), converted.height());
    copy(converted, host, stream_);
    return host;
  }

 private:
  Transform transform_;
  Stream stream_;
  FramePool pool_;
};

}  // namespace

class PictureWriter::Impl {
 public:
  Impl(const std::string& path, PictureWriterOptions options)
      : name(path == "-" ? "standard output" : path),
        path_(path),
        options_(std::move(options)),
        kind_(naming(name, [&] { return kind_of(path, options_.format); })) {
    options_.other_inputs.push_back(options_.input);
    options_.other_inputs = with_listed_files(options_.other_inputs);
    naming(name, [&] {
      format_for({});
      if (!is_image() || !options_.numbered_files || !numbered(path, 0)) file_ = open(path);
    });
  }

  bool takes_one_frame() const noexcept { return is_image() && file_; }

  PixelFormat format_for(PixelFormat source) const {
    return stored_format(kind_, options_.format.value_or(source), options_.format.has_value());
  }

  void write(const Frame& frame, std::optional<std::int64_t> number) {
    const Frame host = naming(name, [&] {
      if (finished_) fail(ErrorCode::invalid_argument, "it has been finished");
      if (takes_one_frame() && frames_ > 0) {
        fail(ErrorCode::invalid_argument,
             "there are several frames; put %d or %04d in the name for their numbers");
      }
      return download(frame);
    });
    last_ = description_of(host);
    const std::int64_t position = frames_++;
    if (!file_) return write_numbered(host, number.value_or(position));
    // The frame before is written while this one is on its way.
    naming(name, [&] {
      if (position == 0 && kind_ == PictureFileKind::y4m) {
        const Rational rate = frame_rate_of(host, options_.frame_rate);
        file_->write(y4m_header(last_, rate.known() ? rate : Rational{25, 1}));
      }
      append(std::exchange(waiting_, host));
    });
  }

  PictureDescription finish() {
    if (std::exchange(finished_, true)) return last_;
    wait_for_images(0);
    naming(name, [&] {
      if (frames_ == 0) fail(ErrorCode::invalid_argument, "no frame was written");
      if (!file_) return;
      append(std::exchange(waiting_, {}));
      file_->commit();
    });
    return last_;
  }

  const std::string name;

 private:
  bool is_image() const { return kind_ == PictureFileKind::png || kind_ == PictureFileKind::jpeg; }

  std::unique_ptr<OutputFile> open(const std::string& path) const {
    require_distinct(options_.other_inputs, path);
    return std::make_unique<OutputFile>(path, options_.overwrite, Durability::when_replacing);
  }

  Frame download(const Frame& frame) {
    const PictureDescription source = description_of(frame);
    if (frames_ == 0) first_ = source;
    if (!downloader_ || downloader_->context() != frame.context() || source != source_) {
      downloader_.emplace(frame.context(), conversion_for(source));
      source_ = source;
    }
    return downloader_->download(frame);
  }

  TransformOptions conversion_for(const PictureDescription& source) const {
    TransformOptions options{.format = format_for(is_image() ? source.format : first_.format),
                             .upright = options_.upright,
                             .tone_map = options_.tone_map};
    if (kind_ == PictureFileKind::jpeg) {
      options.matrix = ColorMatrix::bt601;
      options.siting = ChromaSiting::center;
    }
    if (is_image()) {
      options.range = ColorRange::full;
    } else if (frames_ > 0) {
      options.range = last_.appearance.color.range;
      if (source.width != first_.width || source.height != first_.height ||
          source.appearance.orientation != first_.appearance.orientation) {
        options.width = last_.width;
        options.height = last_.height;
        options.fit = Fit::letterbox;
        if (last_.appearance.pixel_aspect.known()) options.pixel_aspect = last_.appearance.pixel_aspect;
      }
    }
    return options;
  }

  void append(const Frame& frame) {
    if (!frame) return;
    if (is_image()) return write_image(frame, *file_);
    if (kind_ == PictureFileKind::y4m) file_->write("FRAME\n");
    write_planes(frame, *file_);
  }

  void write_image(const Frame& frame, OutputFile& file) const {
    const AvPacket image = encode_image(kind_, frame);
    file.write({image->data, static_cast<std::size_t>(image->size)});
  }

  /// One core compresses far fewer pictures than a decoder makes, so several do.
  void write_numbered(const Frame& frame, std::int64_t number) {
    if (!numbers_.insert(number).second) return;
    wait_for_images(std::max(1U, std::thread::hardware_concurrency()) - 1);
    const std::string path = *numbered(path_, number);
    images_.push_back(
        std::async(std::launch::async, [this, frame, path, file = naming(path, [&] { return open(path); })] {
          naming(path, [&] {
            write_image(frame, *file);
            file->commit();
          });
        }));
  }

  void wait_for_images(std::size_t most_left) {
    while (images_.size() > most_left) {
      std::future<void> image = std::move(images_.front());
      images_.pop_front();
      image.get();
    }
  }

  std::string path_;
  PictureWriterOptions options_;
  PictureFileKind kind_;
  std::unique_ptr<OutputFile> file_;  // Null for numbered images.

  std::optional<Downloader> downloader_;
  PictureDescription source_;  // That the downloader was made for.
  PictureDescription first_;   // Of the sources.
  PictureDescription last_;    // Of the outputs.
  Frame waiting_;
  std::int64_t frames_ = 0;
  bool finished_ = false;

  std::unordered_set<std::int64_t> numbers_;
  std::deque<std::future<void>> images_;  // Last, so that they end before what they use.
};

PictureWriter::PictureWriter(const std::string& path, const PictureWriterOptions& options)
    : impl_(std::make_unique<Impl>(path, options)) {}
PictureWriter::~PictureWriter() = default;
PictureWriter::PictureWriter(PictureWriter&& other) noexcept = default;
PictureWriter& PictureWriter::operator=(PictureWriter&& other) noexcept = default;

PixelFormat PictureWriter::format_for(PixelFormat source) const { return impl_->format_for(source); }
bool PictureWriter::takes_one_frame() const noexcept { return impl_->takes_one_frame(); }

void PictureWriter::write(const Frame& frame, std::optional<std::int64_t> number) {
  impl_->write(frame, number);
}
PictureDescription PictureWriter::finish() { return impl_->finish(); }

}  // namespace cuvio
