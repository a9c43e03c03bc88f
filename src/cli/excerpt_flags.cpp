#include "excerpt_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "cuvio/error.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

using TrackList = ExcerptFlags::TrackList;

/// 29.97 and its kin stand for the rates of NTSC.
Rational parse_frame_rate(const std::string& text) {
  const double rate = parse_rate(text);
  for (const int whole : {12, 15, 24, 30, 48, 60, 120, 240}) {
    if (std::abs(rate - whole / 1.001) < 0.005) return {whole * 1000, 1001};
  }
  for (int den = 1; den <= 100'000; ++den) {
    const double num = std::round(rate * den);
    if (num >= 1 && std::abs(num / den - rate) < 1e-9 * rate) return {static_cast<int>(num), den};
  }
  reject(text, "a frame rate with five decimals at most, such as 30, 29.97 or 30000/1001");
}

bool is_number(const std::string& word) { return word.find_first_not_of("0123456789") == std::string::npos; }

TrackList parse_tracks(const std::string& text) {
  const std::string lower = lower_case(text);
  if (lower == "all") return std::nullopt;
  std::vector<std::string> words = lower == "none" ? std::vector<std::string>() : split(lower, ",");
  for (const std::string& word : words) {
    const std::size_t letters = std::min(word.find_first_not_of("abcdefghijklmnopqrstuvwxyz"), word.size());
    if (word.empty() || !(is_number(word) || letters == 2 || letters == 3)) {
      reject(text, "all, none, or a list of track numbers and language codes such as 1,3 or en,fra");
    }
  }
  return words;
}

/// Chooses among the tracks of one kind.
class TrackChoice {
 public:
  TrackChoice(TrackList words, const char* kind) : words_(std::move(words)), kind_(kind) {}

  bool keeps(const Track& track) {
    const auto language = track.tags.find("language");
    offered_ += fmt::format("{}{} ({})", offered_.empty() ? "" : ", ", track.index,
                            language == track.tags.end() ? "und" : language->second);
    const bool kept = !words_ || std::ranges::any_of(*words_, [&](const std::string& word) {
      return is_number(word) ? word == std::to_string(track.index) : track.has_language(word);
    });
    matched_ = matched_ || kept;
    if (kept && words_) std::erase(*words_, std::to_string(track.index));
    return kept;
  }

  /// Of several languages one is enough, so that one command serves many files.
  void require_match() const {
    if (!words_) return;
    const auto missing = matched_ ? std::ranges::find_if(*words_, is_number) : words_->begin();
    if (missing == words_->end()) return;
    throw Error(ErrorCode::invalid_argument, fmt::format("the input has no {} track '{}'; it has {}", kind_,
                                                         *missing, offered_.empty() ? "none" : offered_));
  }

 private:
  TrackList words_;
  const char* kind_;
  std::string offered_;
  bool matched_ = false;
};

}  // namespace

void ExcerptFlags::add_to(Command& command) {
  command.heading("Time");
  command.option("--start", "TIME", "From the frame on show at this time: 90.5 or 1:30.5",
                 [this](const std::string& text) { start_ = parse_seconds(text); });
  command.option("--end", "TIME", "Until just before this time",
                 [this](const std::string& text) { end_ = parse_seconds(text); });
  command.option("--duration", "TIME", "For so long, in place of --end",
                 [this](const std::string& text) { duration_ = parse_seconds(text); });
  command.option("--time-origin", "ORIGIN",
                 "Count those times from: player (the default), first-frame or file-clock",
                 [this](const std::string& text) { origin_ = parse_time_origin(text); });
  command.option("--fps", "RATE", "Drop and repeat frames to this constant rate: 30, 29.97 or 30000/1001",
                 [this](const std::string& text) { frame_rate_ = parse_frame_rate(text); });

  command.heading("Other tracks");
  command.option("--audio", "LIST", "Keep these audio tracks, by number or language: 1,3 or en,fr",
                 [this](const std::string& text) { audio_ = parse_tracks(text); });
  command.option("--subtitles", "LIST", "Keep these subtitles, likewise",
                 [this](const std::string& text) { subtitles_ = parse_tracks(text); });
  command.flag("--no-audio", "Keep no audio", [this] { audio_.emplace(); });
  command.flag("--no-subtitles", "Keep no subtitles", [this] { subtitles_.emplace(); });
  command.flag("--no-attachments", "Keep no cover art or attached files", [this] { attachments_ = false; });
  command.flag("--no-chapters", "Keep no chapters", [this] { chapters_ = false; });
  command.option("--audio-codec", "aac|opus|flac|copy", "By default audio is copied where it will play",
                 [this](const std::string& text) { audio_codec_ = text; });
  command.option("--audio-bitrate", "RATE", "Code each audio track anew at this rate: 128k",
                 [this](const std::string& text) { audio_bitrate_ = parse_bitrate(text); });
}

void ExcerptFlags::apply_to(TranscodeOptions& options) const {
  if (end_ && duration_) throw Error(ErrorCode::invalid_argument, "--end does not go with --duration");
  options.start_seconds = start_;
  options.end_seconds = duration_ ? start_ + *duration_ : end_;
  options.time_origin = origin_;
  options.frame_rate = frame_rate_;
  options.writer.audio_codec = audio_codec_;
  options.writer.audio_bitrate = audio_bitrate_;
  if (!chapters_) options.writer.chapters.emplace();

  const auto audio = std::make_shared<TrackChoice>(audio_, "audio");
  const auto subtitles = std::make_shared<TrackChoice>(subtitles_, "subtitle");
  options.keep_track = [audio, subtitles, attachments = attachments_](const Track& track) {
    if (track.kind == TrackKind::audio) return audio->keeps(track);
    if (track.kind == TrackKind::subtitle) return subtitles->keeps(track);
    return attachments || (track.kind != TrackKind::attachment && track.kind != TrackKind::cover_art);
  };
  options.on_progress = [audio, subtitles, show = options.on_progress](const TranscodeProgress& progress) {
    audio->require_match();
    subtitles->require_match();
    if (show) show(progress);
  };
}

}  // namespace cuvio::cli
