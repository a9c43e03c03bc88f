#include "mux/numbered_files.hpp"

#include <algorithm>
#include <charconv>
#include <deque>
#include <filesystem>
#include <set>

#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/packet_times.hpp"
#include "base/periods.hpp"
#include "mux/file.hpp"

namespace cuvio::detail {
namespace {

namespace fs = std::filesystem;

// How long a file stays open for sound that comes after the next file's first frames.
constexpr double longest_lag_seconds = 2;

// Less than this is left of a cue only by rounding.
constexpr double least_cue_seconds = 0.002;

/// The names of a pattern such as "cam_%05d.mp4".
class FileNames {
 public:
  explicit FileNames(const std::string& pattern) : folder_(fs::absolute(pattern).parent_path()) {
    const std::string name = fs::path(pattern).filename();
    const std::size_t percent = name.rfind('%');
    const std::size_t letter = name.find_first_not_of("0123456789", percent + 1);
    if (percent == std::string::npos || letter == std::string::npos || name[letter] != 'd' ||
        letter > percent + 3) {
      fail(ErrorCode::invalid_argument, "numbered files need a place for the number, as in cam_%05d.mp4");
    }
    std::from_chars(&name[percent + 1], &name[letter], digits_);
    before_ = name.substr(0, percent);
    after_ = name.substr(letter + 1);
    std::error_code error;
    for (fs::directory_iterator entry(folder_, error); entry != fs::directory_iterator();
         entry.increment(error)) {
      pass_over(entry->path().filename());
    }
  }

  fs::path next() {
    return folder_ / fmt::format("{}{:0{}}{}", before_, next_++, std::max(digits_, 1), after_);
  }

 private:
  void pass_over(const std::string& existing) {
    if (!existing.starts_with(before_)) return;
    std::uint32_t number = 0;
    const auto parsed = std::from_chars(&existing[before_.size()], &existing[existing.size()], number);
    if (parsed.ec == std::errc() && parsed.ptr == after_) next_ = std::max(next_, std::int64_t{number} + 1);
  }

  fs::path folder_;
  std::string before_;
  std::string after_;
  int digits_ = 1;
  std::int64_t next_ = 0;
};

class NumberedFiles final : public Container {
 public:
  NumberedFiles(const std::string& pattern, const MuxerOptions& options)
      : name_(pattern),
        names_(pattern),
        segment_seconds_(options.segment_seconds),
        window_(options.segment_window),
        each_{.container = options.container, .fragmented = options.fragmented, .tags = options.tags},
        current_(open_next(0)) {
    if (!options.chapters.empty())
      log(LogLevel::warning, "{}: the chapters are left out: the video is cut into several files", name_);
  }

  const std::string& name() const noexcept override { return name_; }
  std::string format_name() const override { return current_.file->format_name(); }
  bool wants_extradata() const noexcept override { return current_.file->wants_extradata(); }
  Segmenting segmenting() const noexcept override { return {.segment_seconds = segment_seconds_}; }

  bool holds(const Track& track) const override {
    return track.kind != TrackKind::cover_art && current_.file->holds(track);
  }

 private:
  struct Segment {
    fs::path path;
    std::unique_ptr<Container> file;
    double start_seconds;
  };

  Segment open_next(double start_seconds) {
    const fs::path path = names_.next();
    Segment segment{path, open_file_container(name_, Output(path), each_), start_seconds};
    for (const Track& track : tracks_) segment.file->add_track(track);
    return segment;
  }

  void add_held_track(const Track& track) override {
    current_.file->add_track(track);
    tracks_.push_back(track);
    if (track.kind == TrackKind::video && tracks_[leader_].kind != TrackKind::video)
      leader_ = static_cast<int>(tracks_.size()) - 1;
  }

  void write_packet(const Packet& packet) override {
    if (packet.track == leader_) return lead(packet);
    // Its file is not known until the video has come as far.
    early_bytes_ += weight_of(packet);
    early_.push_back(packet);
    pass_early(early_bytes_ > limits::max_queued_bytes ? INFINITY : decoded_until_);
  }

  void lead(const Packet& packet) {
    const double time = start_of(packet);
    if (!std::isnan(time) && (packet.key_frame || tracks_[leader_].kind != TrackKind::video)) {
      const std::int64_t period = period_of(time, segment_seconds_);
      if (period_ && period > *period_) cut_at(time);
      period_ = std::max(period, period_.value_or(0));
    }
    write_to(current_, packet);
    decoded_until_ = packet.dts != no_timestamp ? to_seconds(packet.dts, packet.time_base) : time;
    pass_early(decoded_until_);
    if (lagging_.empty() || decoded_until_ > current_.start_seconds + longest_lag_seconds) close_previous();
  }

  void cut_at(double seconds) {
    pass_early(seconds);
    close_previous();
    previous_ = std::exchange(current_, open_next(seconds));
    for (int track = 0; track < std::ssize(tracks_); ++track) {
      if (track != leader_ && tracks_[track].kind == TrackKind::audio) lagging_.insert(track);
    }
    for (const Packet& cue : std::exchange(cues_, {})) write_cue(cue);
  }

  void pass_early(double until_seconds) {
    for (; !early_.empty() && !(start_of(early_.front()) >= until_seconds); early_.pop_front()) {
      const Packet& packet = early_.front();
      const bool is_late = start_of(packet) < current_.start_seconds;
      const bool is_cue = tracks_[packet.track].kind == TrackKind::subtitle && packet.duration > 0;
      if (is_late && previous_) write_to(*previous_, packet);
      if (is_cue) write_cue(packet);
      if (!is_cue && !(is_late && previous_)) write_to(current_, packet);
      if (!is_late) lagging_.erase(packet.track);
      early_bytes_ -= weight_of(packet);
    }
  }

  /// Writes the part of it that lies after the current file's start.
  void write_cue(Packet cue) {
    const double end = end_of(cue);
    if (end < current_.start_seconds + least_cue_seconds) return;
    if (start_of(cue) < current_.start_seconds) {
      cue.pts = cue.dts = to_ticks(current_.start_seconds, cue.time_base);
      cue.duration = to_ticks(end, cue.time_base) - cue.pts;
    }
    write_to(current_, cue);
    cues_.push_back(std::move(cue));
  }

  static void write_to(const Segment& segment, Packet packet) {
    shift(packet, -segment.start_seconds);
    segment.file->write(packet);
  }

  void flush_packets() override { current_.file->flush(); }

  void complete() override {
    pass_early(INFINITY);
    close_previous();
    close(current_);
  }

  void close_previous() {
    if (previous_) close(*std::exchange(previous_, std::nullopt));
  }

  void close(const Segment& segment) {
    segment.file->finish();
    if (window_ == 0) return;
    kept_.push_back(segment.path);
    if (std::ssize(kept_) <= window_) return;
    std::error_code error;
    fs::remove(kept_.front(), error);
    if (error) log(LogLevel::warning, "cannot remove {}: {}", kept_.front().string(), error.message());
    kept_.pop_front();
  }

  std::string name_;
  FileNames names_;
  double segment_seconds_;
  int window_;
  MuxerOptions each_;
  std::vector<Track> tracks_;
  int leader_ = 0;  // The track at whose key frames the files are cut.

  Segment current_;
  std::optional<Segment> previous_;
  std::set<int> lagging_;  // The audio tracks that may have more for the previous file.
  std::optional<std::int64_t> period_;
  double decoded_until_ = -INFINITY;  // No later key frame is shown before this.
  std::deque<Packet> early_;
  std::size_t early_bytes_ = 0;
  std::vector<Packet> cues_;  // Those of the current file, which may go on in the next.
  std::deque<fs::path> kept_;
};

}  // namespace

std::unique_ptr<Container> open_numbered_files(const std::string& pattern, const MuxerOptions& options) {
  validate_segments(options, 1);
  return std::make_unique<NumberedFiles>(pattern, options);
}

}  // namespace cuvio::detail
