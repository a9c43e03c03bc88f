#include "transcode/playback.hpp"

#include <cmath>
#include <cstring>

#include "support/files.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

constexpr int marked_frame = 25;

std::vector<std::int16_t> read_samples(const std::string& path) {
  const std::string bytes = read_file(path);
  std::vector<std::int16_t> samples(bytes.size() / 2);
  if (!samples.empty()) std::memcpy(samples.data(), bytes.data(), samples.size() * 2);
  return samples;
}

std::vector<double> onsets(const std::vector<std::int16_t>& sound) {
  std::vector<double> times;
  double last_loud = -1;
  for (std::size_t index = 0; index < sound.size(); ++index) {
    if (std::abs(sound[index]) < 2500) continue;
    const double time = static_cast<double>(index) / Playback::sample_rate;
    if (time > last_loud + 0.2) times.push_back(time);
    last_loud = time;
  }
  return times;
}

Arguments in_folder(const std::string& folder, const std::string& text) {
  Arguments arguments;
  for (std::string word : split(text, ' ')) {
    if (word.starts_with('@')) word.replace(0, 1, folder + "/");
    if (!word.empty()) arguments.push_back(word);
  }
  return arguments;
}

}  // namespace

std::vector<double> Playback::flashes() const {
  std::vector<double> found;
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    const bool is_repeated = index > 0 && numbers[index - 1] == marked_frame;
    if (numbers[index] == marked_frame && !is_repeated) found.push_back(times[index]);
  }
  return found;
}

std::vector<double> Playback::beeps() const { return onsets(sound); }
std::vector<double> Playback::counted_beeps() const { return onsets(counted_sound); }

Playback play(const std::string& path, bool has_audio, const std::string& video) {
  const ScratchFolder folder;
  std::string outputs = "-map 0:" + video +
                        " -vf scale=2:2:flags=neighbor,format=yuv420p,extractplanes=y,crop=1:1"
                        " -fps_mode passthrough -enc_time_base 1:90000 -f framecrc -";
  if (has_audio) {
    outputs +=
        " -map 0:a:0 -af aresample=48000:async=1:min_hard_comp=0.002:first_pts=0 -ac 1 -f s16le @placed"
        " -map 0:a:0 -ar 48000 -ac 1 -f s16le @counted";
  }
  Arguments arguments = in_folder(folder.path(), outputs);
  arguments.insert(arguments.begin(), {"-copyts", "-skip_loop_filter", "all", "-i", path});
  Playback playback;
  for (const std::string& line : split(ffmpeg(arguments), '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::vector<std::string> fields = split(line, ',');
    const int brightness = static_cast<int>(std::stoul(fields.at(5), nullptr, 16) & 0xff);  // One byte's sum.
    playback.times.push_back(std::stod(fields.at(2)) / 90000);
    playback.numbers.push_back((brightness - 18) / 4);
  }
  if (has_audio) {
    playback.sound = read_samples(folder / "placed");
    playback.counted_sound = read_samples(folder / "counted");
  }
  return playback;
}

std::string marked_inputs(int seconds, int sample_rate) {
  const std::string duration = ":d=" + std::to_string(seconds);
  return "-f lavfi -i color=s=16x16:r=25" + duration +
         ",geq=lum='20+4*mod(N,50)':cb=128:cr=128,scale=192:128:flags=neighbor "
         "-f lavfi -i aevalsrc='between(mod(t,2),1,1.1)*cos(3000*mod(t-1,2))/2':s=" +
         std::to_string(sample_rate) + duration + " ";
}

void run_ffmpeg_in(const std::string& folder, const std::string& arguments) {
  ffmpeg(in_folder(folder, arguments));
}

}  // namespace cuvio::test
