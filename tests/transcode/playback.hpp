#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cuvio::test {

/// What the ffmpeg program shows and plays of a file, on the file's own clock.
struct Playback {
  static constexpr int sample_rate = 48000;

  std::vector<double> times;
  std::vector<int> numbers;  ///< Of the frames of a marked clip.

  /// The first audio track in mono, from time 0 on: placed by its timestamps, and only counted.
  std::vector<std::int16_t> sound;
  std::vector<std::int16_t> counted_sound;

  /// When the marked frames appear, and when the beeps begin.
  std::vector<double> flashes() const;
  std::vector<double> beeps() const;
  std::vector<double> counted_beeps() const;
};

/// `video` is a stream's index, or ffmpeg's specifier for one.
Playback play(const std::string& path, bool has_audio = true, const std::string& video = "v:0");

/// ffmpeg's arguments for two inputs. The video has 25 frames a second, whose brightness tells their number
/// up to 49. In every 2 s, frame 25 and a beep of 0.1 s begin together.
std::string marked_inputs(int seconds = 2, int sample_rate = 48000);

/// Runs ffmpeg with arguments that spaces set apart, in which @ stands for the folder.
void run_ffmpeg_in(const std::string& folder, const std::string& arguments);

}  // namespace cuvio::test
