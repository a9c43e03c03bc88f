// Transcodes IN to OUT, 160 pixels wide.

#include <cstdio>
#include <cuvio/cuvio.hpp>

#ifdef WITH_BRIDGE
#include <cuvio/ffmpeg.hpp>
#endif

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  cuvio::TranscodeOptions options{.reader = {.transform = {.width = 160}}, .writer = {.overwrite = true}};
#ifdef WITH_BRIDGE
  options.on_frame = [](cuvio::Frame& frame) {
    frame = cuvio::ffmpeg::from_av(*cuvio::ffmpeg::to_av(frame));
  };
#endif
  cuvio::transcode(argv[1], argv[2], options);
} catch (const cuvio::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
