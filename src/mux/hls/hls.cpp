#include "mux/hls/hls.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "io/output.hpp"
#include "mux/file.hpp"
#include "mux/formats.hpp"
#include "mux/hls/folder.hpp"
#include "mux/hls/live.hpp"
#include "mux/hls/playlists.hpp"
#include "mux/hls/tracks.hpp"

namespace cuvio::detail {
namespace {

/// What the parts share.
class HlsOutput {
 public:
  HlsOutput(const std::string& path, const MuxerOptions& chosen, int parts)
      : name(path),
        options(chosen),
        folder(path, chosen.overwrite),
        master_(path, chosen.overwrite),
        finished_(parts),
        unfinished_(parts) {
    if (options.segment_window != 0) live.emplace(path, folder, options, parts);
    if (!options.chapters.empty())
      log(LogLevel::warning, "{}: the chapters are left out: HLS cannot hold them", name);
  }

  void finish(int part, std::vector<HlsMedia> media) {
    const std::lock_guard lock(mutex_);
    finished_[part] = std::move(media);
    if (--unfinished_ == 0) publish();
  }

  const std::string name;
  const MuxerOptions options;
  HlsFolder folder;
  std::optional<LivePlaylists> live;

 private:
  void publish() {
    std::vector<HlsMedia> all;
    for (const std::vector<HlsMedia>& part : finished_) all.insert(all.end(), part.begin(), part.end());
    if (std::ranges::none_of(all,
                             [](const HlsMedia& media) { return media.track.kind == TrackKind::video; })) {
      fail(ErrorCode::invalid_argument, "HLS needs a video track with a picture in it");
    }
    if (live) return;
    for (const HlsMedia& media : all) {
      OutputFile playlist(folder.draft_of(media.playlist_name()), false);
      playlist.write(media_playlist(media, all));
      playlist.commit();
    }
    master_.write(master_playlist(all, folder.name()));
    folder.publish([&] { master_.commit(); });
  }

  OutputFile master_;
  std::mutex mutex_;
  std::vector<std::vector<HlsMedia>> finished_;
  int unfinished_;
};

class HlsPart final : public Container {
 public:
  HlsPart(std::shared_ptr<HlsOutput> output, int part) : output_(std::move(output)), part_(part) {}

  const std::string& name() const noexcept override { return output_->name; }
  std::string format_name() const override { return "hls"; }
  bool wants_extradata() const noexcept override { return true; }

  bool holds(const Track& track) const override {
    return !is_undescribed(track) && hls_holds(track) &&
           !(output_->live && track.kind == TrackKind::subtitle);
  }

  Segmenting segmenting() const noexcept override {
    return output_->live ? Segmenting{output_->options.segment_seconds, true} : Segmenting();
  }

 private:
  void add_held_track(const Track& track) override {
    if (output_->live) output_->live->add_track();
    const auto number = part_ + std::ranges::count(kinds_, track.kind);
    tracks_.push_back(open_hls_track(with_held_marks(track, format_name(), name()), static_cast<int>(number),
                                     output_->folder, output_->options));
    kinds_.push_back(track.kind);
  }

  void write_packet(const Packet& packet) override {
    HlsTrack& track = *tracks_[packet.track];
    track.write(packet);
    if (output_->live) output_->live->update(track.media(), false);
  }

  void complete() override {
    std::vector<HlsMedia> media;
    for (const std::unique_ptr<HlsTrack>& track : tracks_) {
      HlsMedia written = track->finish();
      if (output_->live) output_->live->update(written, true);
      if (!written.segments.empty()) {
        media.push_back(std::move(written));
      } else {
        log(LogLevel::warning, "{}: {} is left out: it is empty", name(), written.stem);
      }
    }
    output_->finish(part_, std::move(media));
  }

  std::shared_ptr<HlsOutput> output_;
  int part_;
  std::vector<std::unique_ptr<HlsTrack>> tracks_;
  std::vector<TrackKind> kinds_;
};

}  // namespace

bool is_hls(const std::string& path, const MuxerOptions& options) {
  const std::string word = container_word(path, options, false);
  return word == "hls" || word == "m3u8";
}

void require_outside_hls(const std::vector<std::string>& inputs, const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (const std::string& input : inputs) {
    const fs::path file = fs::canonical(input == "-" ? "/dev/stdin" : input, error);
    if (fs::equivalent(file.parent_path(), HlsFolder::beside(path), error))
      fail(ErrorCode::io, "{}: the input is a part of this output; give the output another name", path);
  }
}

std::vector<std::unique_ptr<Container>> open_hls(const std::string& path, const MuxerOptions& options,
                                                 int parts) {
  validate_segments(options, 3);
  if (options.numbered_files) fail(ErrorCode::invalid_argument, "HLS numbers its segments by itself");
  if (!names_a_file(path))
    fail(ErrorCode::invalid_argument, "HLS is several files, and cannot go to a pipe or a device");
  const auto output = std::make_shared<HlsOutput>(path, options, parts);
  std::vector<std::unique_ptr<Container>> containers(parts);
  for (int part = 0; part < parts; ++part) containers[part] = std::make_unique<HlsPart>(output, part);
  return containers;
}

}  // namespace cuvio::detail
