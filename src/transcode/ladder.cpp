#include "transcode/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <future>
#include <set>

#include "base/fail.hpp"
#include "base/periods.hpp"
#include "io/output.hpp"
#include "mux/hls/hls.hpp"
#include "transform/plan.hpp"
#include "write/options.hpp"

namespace cuvio::detail {
namespace {

namespace fs = std::filesystem;

constexpr double key_frame_seconds = 2;

std::string size_name(const Rendition& rendition) {
  if (rendition.width == 0 && rendition.height == 0) return "full";
  if (rendition.width == 0) return fmt::format("{}p", rendition.height);
  if (rendition.height == 0) return fmt::format("{}w", rendition.width);
  return fmt::format("{}x{}", rendition.width, rendition.height);
}

/// A second rendition of one size gets "out_720p_2.mp4".
std::vector<std::string> file_names(const fs::path& output, const std::vector<Rendition>& renditions) {
  std::vector<std::string> names;
  std::multiset<std::string> sizes;
  std::set<fs::path> files;
  for (const Rendition& rendition : renditions) {
    fs::path path = rendition.path;
    if (path.empty()) {
      if (!names_a_file(output))
        fail(ErrorCode::invalid_argument, "renditions cannot share a pipe or a device");
      const std::string size = size_name(rendition);
      const std::size_t place = sizes.count(*sizes.insert(size));
      path = fs::path(output).replace_filename(fmt::format("{}_{}{}{}", output.stem().string(), size,
                                                           place > 1 ? fmt::format("_{}", place) : "",
                                                           output.extension().string()));
    }
    std::error_code ignored;
    if (!files.insert(fs::weakly_canonical(fs::absolute(path), ignored)).second) {
      fail(ErrorCode::invalid_argument, "{}: two renditions have this file", path.string());
    }
    names.push_back(path);
  }
  return names;
}

std::vector<Muxer> open_files(const std::vector<std::string>& inputs, const Output& output,
                              const std::vector<Rendition>& renditions, const MuxerOptions& options) {
  std::vector<Muxer> muxers;
  if (renditions.empty()) {
    require_distinct(inputs, output.path());
    muxers.emplace_back(output, options);
  } else if (!OutputAccess::is_path(output)) {
    fail(ErrorCode::invalid_argument, "{}: renditions are several files, and need a path", output.name());
  }
  for (const std::string& name : file_names(output.path(), renditions)) {
    require_distinct(inputs, name);
    muxers.emplace_back(name, options);
  }
  return muxers;
}

std::vector<Muxer> open_variants(const std::vector<std::string>& inputs, const std::string& output,
                                 std::size_t count, const MuxerOptions& options) {
  require_distinct(inputs, output);
  require_outside_hls(inputs, output);
  std::vector<Muxer> muxers;
  for (auto& part : naming(output, [&] { return open_hls(output, options, static_cast<int>(count)); })) {
    muxers.push_back(Container::muxer_over(std::move(part)));
  }
  return muxers;
}

/// What a rendition's writer does to a frame before it fits it to its encoder.
std::optional<TransformOptions> first_step(const Rendition& rendition, const TranscodeOptions& options) {
  const TransformOptions& wanted = options.reader.transform;
  const bool is_left = writers_transform(options);
  if (rendition.width == 0 && rendition.height == 0) return is_left ? std::optional(wanted) : std::nullopt;
  TransformOptions step = is_left ? wanted
                                  : TransformOptions{.upright = wanted.upright,
                                                     .fit = wanted.fit,
                                                     .filter = wanted.filter,
                                                     .background = wanted.background};
  step.width = rendition.width;
  step.height = rendition.height;
  step.align = 2;
  step.pixel_aspect = {1, 1};
  validate(step);
  return step;
}

/// A GOP that the requested key frames cut short, unless frames come far faster than their nominal rate.
int spare_gop(Rational frame_rate, double seconds) {
  return static_cast<int>(std::clamp(2 * frame_rate.value() * seconds, 250.0, 1e5));
}

}  // namespace

bool writers_transform(const TranscodeOptions& options) {
  const TransformOptions& wanted = options.reader.transform;
  return !options.on_frame && wanted.width == 0 && wanted.height == 0 &&
         (options.renditions.empty() || (!wanted.overlay && wanted.align == 1));
}

bool Ladder::KeyFrames::falls_on(const Frame& frame) {
  const std::int64_t number = frames++;
  if (!every_frames && std::isnan(frame.seconds())) return false;
  const std::int64_t now = every_frames ? number / *every_frames : period_of(frame.seconds(), every_seconds);
  return std::exchange(period, now) != now;
}

Ladder::Ladder(const std::vector<std::string>& inputs, const Output& output, const TranscodeOptions& options,
               const WriterOptions& writer) {
  const MuxerOptions muxing = muxer_options(writer);
  const bool hls = OutputAccess::is_path(output) && is_hls(output.path(), muxing);
  const std::vector<Rendition> renditions =
      options.renditions.empty() ? std::vector<Rendition>(1) : options.renditions;
  std::vector<Muxer> muxers = hls ? open_variants(inputs, output.path(), renditions.size(), muxing)
                                  : open_files(inputs, output, options.renditions, muxing);
  if (hls || !options.renditions.empty()) {
    // A segment is a whole number of periods.
    const double segment = hls || writer.numbered_files ? writer.segment_seconds : key_frame_seconds;
    key_frames_ = {renditions.front().compression.value_or(writer.compression).gop,
                   segment / std::ceil(segment / key_frame_seconds)};
  }

  for (const Rendition& rendition : renditions) {
    WriterOptions own = writer;
    own.compression = rendition.compression.value_or(writer.compression);
    if (key_frames_) {
      own.compression.scene_cuts = false;
      own.compression.gop =
          key_frames_->every_frames.value_or(spare_gop(writer.frame_rate, key_frames_->every_seconds));
    }
    rungs_.push_back({VideoWriter(std::move(muxers[rungs_.size()]), own, first_step(rendition, options)),
                      !hls || rungs_.empty()});
  }
}

bool Ladder::add_track(const Track& track) {
  bool taken = false;
  for (Rung& rung : rungs_) taken |= rung.has_other_tracks && rung.writer.add_track(track);
  return taken;
}

void Ladder::write(const Frame& frame) {
  const bool key_frame = key_frames_ && key_frames_->falls_on(frame);
  for (Rung& rung : rungs_) {
    if (key_frame) rung.writer.request_key_frame();
    rung.writer.write(frame);
  }
}

void Ladder::write(const Packet& packet) {
  for (Rung& rung : rungs_) {
    if (rung.has_other_tracks) rung.writer.write(packet);
  }
}

void Ladder::stop() noexcept {
  for (Rung& rung : rungs_) rung.writer.stop();
}

void Ladder::finish() {
  // Each encoder holds some dozens of frames back, and they can all code those at once.
  std::vector<std::future<void>> finishing;
  finishing.reserve(rungs_.size());
  for (Rung& rung : rungs_)
    finishing.push_back(std::async(std::launch::async, [&rung] { rung.writer.finish(); }));
  for (std::future<void>& finished : finishing) finished.get();
}

std::vector<WriterStatus> Ladder::status() const {
  std::vector<WriterStatus> all(rungs_.size());
  std::ranges::transform(rungs_, all.begin(), [](const Rung& rung) { return rung.writer.status(); });
  return all;
}

}  // namespace cuvio::detail
