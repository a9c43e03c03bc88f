#pragma once

// A folder of clips behind a web server on loopback.

#include <cstdlib>

#include "cuvio/checksum.hpp"
#include "cuvio/video_reader.hpp"
#include "io/loopback.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {

using Strings = std::vector<std::string>;

inline constexpr int served_frames = 30;

// Long enough for a busy machine to send what it has, and then waited out in full.
inline const UrlOptions brief{.timeout_seconds = 1.5};

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

inline Strings hashes_of(VideoReader& reader, std::size_t most = SIZE_MAX) {
  Strings hashes;
  while (hashes.size() < most) {
    const std::optional<Frame> frame = reader.read();
    if (!frame) break;
    hashes.push_back(md5(*frame, reader.track()));
  }
  return hashes;
}

inline Strings hashes_of(const Input& input) {
  VideoReader reader(input, {.context = Context::cpu()});
  return hashes_of(reader);
}

class Network : public OnEachContext {
 protected:
  void SetUp() override {
    OnEachContext::SetUp();
    setenv("no_proxy", "*", 1);
  }

  /// Like a camera's: no B-frames. Noise makes each frame large enough for FFmpeg to know the container by
  /// it.
  std::string clip(const std::string& name, const std::string& options = "") const {
    encode_pattern(folder / name, "64x64", served_frames,
                   "-vf noise=alls=80:allf=t -c:v libx264 -preset ultrafast -qp 16 -g 10 " + options);
    return folder / name;
  }

  /// Reads each frame while the server holds back all parts but the `ahead` that follow the frame's own.
  void expect_lockstep(Broadcast& stream, const Input& input, const Strings& expected, int ahead) const {
    const int first = 2 + ahead;  // FFmpeg measures the packets of MPEG-TS on several kilobytes.
    stream.allowed.raise_to(first);
    VideoReader reader(input, {.context = context(), .low_latency = true});
    EXPECT_EQ(reader.track().video.width, 64);
    for (int number = 0; number + ahead < served_frames; ++number) {
      stream.allowed.raise_to(number + 1 + ahead);
      ASSERT_EQ(hashes_of(reader, 1), Strings{expected.at(number)}) << "frame " << number;
    }
  }

  Outcome cuvio(Arguments arguments) const {
    arguments.insert(arguments.begin(), built_program("cuvio"));
    if (arguments.at(1) != "info") arguments.insert(arguments.end(), {"--device", "cpu"});
    return run(arguments);
  }

  ScratchFolder folder;
  Server files{[this](const Socket& client) { serve_file(client, folder.path()); }};
};

}  // namespace cuvio::test
