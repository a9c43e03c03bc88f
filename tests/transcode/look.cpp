#include "transcode/look.hpp"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "cuvio/demuxer.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

constexpr const char* thumbnail_filter = ",scale=24:24:flags=area+full_chroma_int+accurate_rnd,format=rgb24";
constexpr std::size_t thumbnail_bytes = 24 * 24 * 3;

std::string word_after(const std::string& text, const std::string& key) {
  const std::size_t start = text.find(key);
  if (start == std::string::npos) throw std::runtime_error("ffmpeg told no" + key + " in " + text);
  return text.substr(start + key.size(), text.find_first_of(" \n", start + key.size()) - start - key.size());
}

/// From what the showinfo filter prints, in which the first frame comes first.
Look look_from(const std::string& log) {
  Look look;
  const std::vector<std::string> size = split(word_after(log, " s:"), 'x');
  look.width = std::stoi(size.at(0));
  look.height = std::stoi(size.at(1));
  const std::vector<std::string> aspect = split(word_after(log, " sar:"), '/');
  if (aspect.at(0) != "0") look.pixel_aspect = std::stod(aspect[0]) / std::stod(aspect.at(1));
  look.pixel_format = word_after(log, " fmt:");
  look.fields = word_after(log, " i:");
  look.range = word_after(log, " color_range:");
  look.matrix = word_after(log, " color_space:");
  look.primaries = word_after(log, " color_primaries:");
  look.transfer = word_after(log, " color_trc:");
  for (const char* key : {"has_primaries", "MaxCLL"}) {
    const std::size_t start = log.find(key);
    if (start != std::string::npos) look.hdr += log.substr(start, log.find('\n', start) - start);
  }
  return look;
}

bool is_hdr(const Look& look) { return look.transfer == "smpte2084" || look.transfer == "arib-std-b67"; }

/// Of the pixels' brightness. It stays near 1 under any tone curve.
double correlation(const Bytes& a, const Bytes& b) {
  double sums[2] = {};
  double products[2][2] = {};
  for (std::size_t at = 0; at < thumbnail_bytes; at += 3) {
    const double values[2] = {a[at] + 2.0 * a[at + 1] + a[at + 2], b[at] + 2.0 * b[at + 1] + b[at + 2]};
    for (int row = 0; row < 2; ++row) {
      sums[row] += values[row];
      for (int column = 0; column < 2; ++column) products[row][column] += values[row] * values[column];
    }
  }
  const auto spread = [&](int row, int column) {
    return products[row][column] - sums[row] * sums[column] * 3 / thumbnail_bytes;
  };
  return spread(0, 1) / std::sqrt(spread(0, 0) * spread(1, 1));
}

std::string picture_difference(const Look& output, const Look& source, bool tone_mapped) {
  if (output.thumbnails.size() != source.thumbnails.size() || source.thumbnails.empty()) {
    return fmt::format(" {} frames for {};", output.thumbnails.size(), source.thumbnails.size());
  }
  for (std::size_t index = 0; index < source.thumbnails.size(); ++index) {
    const double score =
        (tone_mapped ? correlation : psnr)(output.thumbnails[index], source.thumbnails[index]);
    if (!(score > (tone_mapped ? 0.9 : 28))) return fmt::format(" frame {} scores {:.2f};", index, score);
  }
  return "";
}

std::string tag_differences(const Look& output, const Look& source, bool tone_mapped) {
  std::string text;
  const auto expect = [&](const char* name, const std::string& value, const std::string& wanted) {
    if (value != wanted) text += fmt::format(" {} '{}' for '{}';", name, value, wanted);
  };
  expect("fields", output.fields, source.fields);
  expect("primaries", output.primaries, tone_mapped ? "bt709" : source.primaries);
  expect("transfer", output.transfer, tone_mapped ? "bt709" : source.transfer);
  expect("HDR metadata", output.hdr, tone_mapped ? "" : source.hdr);
  // RGB and grey have no matrix or range to keep: their pictures tell whether the new ones are right.
  if (!source.pixel_format.starts_with("yuv")) return text;
  expect("matrix", output.matrix, tone_mapped ? "bt709" : source.matrix);
  expect("range", output.range == "pc" ? "full" : "limited", source.range == "pc" ? "full" : "limited");
  return text;
}

}  // namespace

std::vector<Look> looks_of(const std::vector<LookRequest>& videos, int most_frames) {
  const ScratchFolder folder;
  Arguments showing{"ffmpeg", "-nostdin", "-nostats"};
  for (const LookRequest& video : videos)
    showing.insert(showing.end(), {"-threads", "1", "-i", "file:" + video.path});
  Arguments shrinking = showing;
  // The facts come from one graph with one output. Other threads' messages would break into their lines.
  std::string facts;
  for (std::size_t index = 0; index < videos.size(); ++index) {
    const LookRequest& video = videos[index];
    const std::string track = fmt::format("{}:{}", index, video.track);
    facts += fmt::format("{}[{}]trim=end_frame=1,{},showinfo@video{}_=checksum=0[shown{}]",
                         index > 0 ? ";" : "", track, video.filter, index, index);
    showing.insert(showing.end(), {"-map", fmt::format("[shown{}]", index)});
    shrinking.insert(shrinking.end(), {"-map", track, "-vf", video.filter + thumbnail_filter, "-fps_mode",
                                       "passthrough", "-frames:v", std::to_string(most_frames), "-f",
                                       "rawvideo", folder / std::to_string(index)});
  }
  showing.insert(showing.end(), {"-filter_complex", facts, "-f", "null", "-"});
  const Outcome outcome = run(showing);
  for (const Outcome& each : {outcome, run(shrinking)}) {
    if (each.status != 0) throw std::runtime_error("ffmpeg failed: " + each.err);
  }

  std::vector<Look> looks;
  for (std::size_t index = 0; index < videos.size(); ++index) {
    std::string log;
    for (const std::string& line : split(outcome.err, '\n')) {
      if (line.find(fmt::format("video{}_ @", index)) != std::string::npos) log += line + '\n';
    }
    Look& look = looks.emplace_back(look_from(log));
    const std::string pixels = read_file(folder / std::to_string(index));
    for (auto at = pixels.begin(); at < pixels.end(); at += thumbnail_bytes) {
      look.thumbnails.emplace_back(at, at + thumbnail_bytes);
    }
  }
  return looks;
}

bool plays_everywhere(const Look& look) {
  return look.pixel_format == "yuv420p" || look.pixel_format == "yuvj420p";
}

testing::AssertionResult looks_like(const Look& output, const Look& source) {
  const bool tone_mapped = is_hdr(source) && !is_hdr(output);
  std::string text =
      tag_differences(output, source, tone_mapped) + picture_difference(output, source, tone_mapped);
  if (std::abs(output.width - source.width) > 2 || std::abs(output.height - source.height) > 2 ||
      std::abs(output.pixel_aspect / source.pixel_aspect - 1) > 0.005) {
    text += fmt::format(" {}x{} at {:.3f} for {}x{} at {:.3f};", output.width, output.height,
                        output.pixel_aspect, source.width, source.height, source.pixel_aspect);
  }
  return text.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << "it has" << text;
}

void expect_the_look_of(const CorpusFile& file, const std::vector<std::string>& outputs) {
  std::vector<LookRequest> videos{{file.path, "crop=floor(iw/2)*2:floor(ih/2)*2:0:0",
                                   std::to_string(Demuxer(file.path).best_video_track().index)}};
  // Its clean aperture, which ffmpeg cuts out by itself from version 7.1 on.
  if (file.name == "opf_xdcam-hd-1080i60.mov") videos[0].filter = "crop=1416:1062";
  // Browsers follow its container's tag, and libavcodec overrides that with VP8's default.
  if (file.name == "musicmeta_fixture-null.webm") videos[0].filter = "setparams=colorspace=bt709";
  for (const std::string& output : outputs) videos.push_back({output});
  const std::vector<Look> looks = looks_of(videos, 4);
  for (std::size_t index = 1; index < looks.size(); ++index) {
    EXPECT_TRUE(looks_like(looks[index], looks[0])) << file.name << " to " << videos[index].path;
    EXPECT_TRUE(plays_everywhere(looks[index])) << file.name << " became " << looks[index].pixel_format;
  }
}

}  // namespace cuvio::test
