#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "console.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/encoder.hpp"
#include "cuvio/error.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/transform.hpp"
#include "interrupt.hpp"
#include "reading.hpp"
#include "selftest_report.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

constexpr double least_psnr = 32;

struct SelftestFlags {
  std::optional<int> device;  ///< -1 for the CPU.
  Size size{640, 360};
  int frames = 60;
  bool json = false;
};

struct Trial {
  Codec codec;
  PixelFormat format;
  Backend backend;
  std::string encoder = {};
};

/// Waves that move fast enough for a frame in the wrong place to fail.
Frame draw(Size size, int index) {
  Frame frame(Context::cpu(), formats::yuv444p, size.width, size.height);
  const FrameAccess pixels = frame.access();
  std::vector<double> across(size.width);
  for (int component = 0; component < 3; ++component) {
    const Plane plane = pixels.plane(component);
    for (int x = 0; x < size.width; ++x) across[x] = std::sin((x + 6 * index) / (11.0 + 5 * component));
    for (int y = 0; y < size.height; ++y) {
      const double amplitude = (component == 0 ? 80 : 30) * std::cos((y - 2 * index) / 17.0);
      std::transform(across.begin(), across.end(), plane.data + y * plane.pitch,
                     [&](double wave) { return static_cast<std::uint8_t>(128 + amplitude * wave); });
    }
  }
  return frame;
}

/// Of two yuv444p frames in host memory.
double psnr(const Frame& a, const Frame& b) {
  const FrameAccess first = a.access();
  const FrameAccess second = b.access();
  std::int64_t squares = 0;
  for (int component = 0; component < 3; ++component) {
    const Plane left = first.plane(component);
    const Plane right = second.plane(component);
    for (int y = 0; y < left.height; ++y) {
      for (int x = 0; x < left.width; ++x) {
        const int difference = left.data[y * left.pitch + x] - right.data[y * right.pitch + x];
        squares += difference * difference;
      }
    }
  }
  return 10 * std::log10(255.0 * 255 * 3 * a.width() * a.height() / static_cast<double>(squares));
}

template <class Work>
double seconds_of(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// An FFmpeg under the LGPL has none.
bool has_software_for_hevc() {
  try {
    const Encoder encoder({64, 64, formats::nv12, {30, 1}},
                          {.context = Context::cpu(), .codec = Codec::hevc, .backend = Backend::software});
    return true;
  } catch (const Error& error) {
    return error.code() != ErrorCode::unsupported;
  }
}

/// Every format that NVENC has. Without NVENC, H.264 and HEVC in software, which still try NVDEC.
std::vector<Trial> trials_for(const EncoderCapabilities& nvenc) {
  std::vector<Trial> trials;
  if (nvenc.codecs.empty()) {
    trials.push_back({Codec::h264, formats::nv12, Backend::software});
    if (has_software_for_hevc()) trials.push_back({Codec::hevc, formats::nv12, Backend::software});
  }
  for (const EncoderCapability& card : nvenc.codecs) {
    trials.push_back({card.codec, formats::nv12, Backend::hardware});
    if (card.ten_bit) trials.push_back({card.codec, formats::p010, Backend::hardware});
    if (card.yuv422) trials.push_back({card.codec, {Layout::nv16, Sample::u8}, Backend::hardware});
    if (card.yuv444) trials.push_back({card.codec, formats::yuv444p, Backend::hardware});
  }
  return trials;
}

/// Returns what is wrong with the decoded frames; nothing if they are the clip.
std::string judge(const std::vector<Frame>& decoded, const std::vector<Frame>& clip, double& worst_psnr) {
  if (decoded.size() != clip.size())
    return fmt::format("{} of {} frames came back", decoded.size(), clip.size());
  const Transform widen(Context::cpu(), {.format = formats::yuv444p});
  for (int index = 0; index < std::ssize(clip); ++index) {
    const Frame& frame = decoded[index];
    if (frame.pts != index) return fmt::format("frame {} came back as frame {}", frame.pts, index);
    if (frame.width() != clip[index].width() || frame.height() != clip[index].height()) {
      return fmt::format("frame {} came back as {}x{}", index, frame.width(), frame.height());
    }
    worst_psnr = std::min(worst_psnr, psnr(widen.apply(frame.to_host(), nullptr), clip[index]));
  }
  return worst_psnr < least_psnr ? fmt::format("the PSNR is under {} dB", least_psnr) : "";
}

void round_trip(const Context& context, const Trial& trial, const std::vector<Frame>& clip, Check& check) {
  const Transform narrow(Context::cpu(), {.format = trial.format});
  std::vector<Frame> frames;
  frames.reserve(clip.size());
  for (const Frame& frame : clip) frames.push_back(narrow.apply(frame, nullptr).to(context));

  const char* const preset = trial.backend == Backend::software ? "p1" : "p4";
  Encoder encoder({clip[0].width(), clip[0].height(), trial.format, {30, 1}},
                  {.context = context,
                   .codec = trial.codec,
                   .backend = trial.backend,
                   .encoder = trial.encoder,
                   .compression = {.preset = preset, .quality = 20, .gop = 25}});
  const double encoding = seconds_of([&] {
    for (const Frame& frame : frames) encoder.send(frame);
    encoder.flush();
  });

  Decoder decoder(encoder.track(), {.context = context});
  frames.clear();
  const double decoding = seconds_of([&] {
    while (const std::optional<Packet> packet = encoder.receive()) decoder.send(*packet);
    decoder.flush();
    while (std::optional<Frame> frame = decoder.receive()) frames.push_back(std::move(*frame));
    if (!frames.empty()) static_cast<void>(frames.back().access());
  });

  check.fault = judge(frames, clip, check.worst_psnr);
  check.encoder = encoder.backend().name;
  check.decoder = decoder.backend().name;
  check.encoder_fps = static_cast<double>(clip.size()) / encoding;
  check.decoder_fps = static_cast<double>(clip.size()) / decoding;
}

/// Does the checks, and prints each result at once unless the report is to be JSON.
class Selftest {
 public:
  explicit Selftest(const SelftestFlags& flags) : flags_(flags), report_{flags.size, flags.frames} {}

  ExitStatus run() {
    std::optional<Context> context;
    attempt({"context"}, [&](Check&) {
      context = !flags_.device       ? Context::automatic()
                : *flags_.device < 0 ? Context::cpu()
                                     : Context::primary(*flags_.device);
      report_.device = context->is_gpu() ? std::to_string(context->device()) : "cpu";
    });
    if (context) try_codecs(*context);
    if (interrupt_token().stop_requested()) return interrupted;
    if (flags_.json) print_output(report_.json());
    return report_.passed() ? done : failed;
  }

 private:
  void say(const std::string& text) const {
    if (!flags_.json) print_output(text);
  }

  template <class Work>
  void attempt(Check check, Work&& work) {
    if (interrupt_token().stop_requested()) return;
    try {
      work(check);
    } catch (const Error& error) {
      check.fault = error.what();
    }
    say(line_of(check));
    report_.checks.push_back(std::move(check));
  }

  void try_codecs(const Context& context) {
    std::vector<Frame> clip;
    clip.reserve(flags_.frames);
    for (int index = 0; index < flags_.frames; ++index) clip.push_back(draw(flags_.size, index));
    if (context.is_gpu()) {
      attempt({"kernels launch"}, [&](Check&) {
        const Stream stream(context);
        Transform(context, {.format = formats::rgb}).apply(clip[0].to(context), stream).to_host();
      });
    }
    const EncoderCapabilities nvenc = encoder_capabilities(context);
    if (nvenc.codecs.empty()) say(fmt::format("NVENC is not tested: {}\n", nvenc.unavailable_reason));
    std::vector<Trial> trials = trials_for(nvenc);
    const EncoderCapabilities cuda = cuda_encoder_capabilities(context);
    if (!cuda.codecs.empty()) {
      trials.push_back({Codec::h264, formats::nv12, Backend::automatic, "cuda"});
    } else if (context.is_gpu()) {
      say(fmt::format("The CUDA encoder is not tested: {}\n", cuda.unavailable_reason));
    }
    say(report_.heading());
    for (const Trial& trial : trials) {
      attempt({.name = to_string(trial.codec), .format = to_string(trial.format)},
              [&](Check& check) { round_trip(context, trial, clip, check); });
    }
  }

  const SelftestFlags& flags_;
  SelftestReport report_;
};

}  // namespace

void add_selftest(Command& program) {
  const auto flags = std::make_shared<SelftestFlags>();
  Command command =
      program.add_command("selftest", "Round-trip a generated clip through every codec of the card");
  command.option("--device", "N|cpu", "The GPU to test; by default the first",
                 [flags](const std::string& text) { flags->device = parse_device(text); });
  command.option("--size", "WxH", "Of the clip; by default 640x360", [flags](const std::string& text) {
    Size& size = flags->size = parse_size(text);
    if (size.width == 0) size.width = (size.height * 8 + 4) / 9 * 2;
    if (size.height == 0) size.height = (size.width * 9 + 16) / 32 * 2;
  });
  command.option("--frames", "N", "Of the clip; by default 60", [flags](const std::string& text) {
    flags->frames = static_cast<int>(parse_integer(text, 1, 1000));
  });
  command.flag("--json", "Print the results as JSON, with all that a bug report needs",
               [flags] { flags->json = true; });
  command.on_run([flags] { return Selftest(*flags).run(); });
}

}  // namespace cuvio::cli
