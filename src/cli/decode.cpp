#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <memory>
#include <thread>

#include "console.hpp"
#include "cuvio/checksum.hpp"
#include "cuvio/error.hpp"
#include "frame_choice.hpp"
#include "interrupt.hpp"
#include "picture_flags.hpp"
#include "picture_output.hpp"
#include "reading.hpp"
#include "side_by_side.hpp"

namespace cuvio::cli {
namespace {

struct DecodeFlags {
  std::vector<std::string> inputs;
  ReadingFlags reading;
  PictureFlags picture;
  FrameChoice choice;
  OutputFlags output;
  bool md5 = false;
};

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Prints frames' hashes in order. One core hashes far fewer frames than the engines decode, so several do.
class HashPrinter {
 public:
  HashPrinter(const Track& track, std::string suffix) : track_(track), suffix_(std::move(suffix)) {}

  void add(std::int64_t number, const Frame& frame) {
    if (lines_.size() >= std::max(1U, std::thread::hardware_concurrency())) print_next();
    lines_.push_back(std::async(std::launch::async, [this, number, frame] {
      return fmt::format("{} {:.6f} {}x{} {}{}\n", number, frame.seconds(), frame.width(), frame.height(),
                         md5(frame, track_), suffix_);
    }));
  }

  void finish() {
    while (!lines_.empty()) print_next();
  }

 private:
  void print_next() {
    std::future<std::string> line = std::move(lines_.front());
    lines_.pop_front();
    print_output(line.get());
  }

  const Track& track_;
  std::string suffix_;
  std::deque<std::future<std::string>> lines_;
};

FrameNumbers pick_frames(const FrameChoice& choice, VideoReader& reader, const std::string& name) {
  const FrameIndex& index = reader.index();
  const double origin = reader.origin_seconds(choice.time_origin);
  try {
    return choice.pick(index, origin);
  } catch (const Error& error) {
    throw Error(error.code(), name + ": " + error.what());
  }
}

/// A reader throws for a selected frame that is lost. Of a stretch of time, the user wants the others.
std::optional<Frame> read_past_losses(VideoReader& reader, bool allowed, std::int64_t& passed) {
  for (;; ++passed) {
    try {
      return reader.read();
    } catch (const Error&) {
      if (!allowed || reader.status().lost_frames == passed) throw;
    }
  }
}

void decode(Demuxer demuxer, const Context& context, const DecodeFlags& flags,
            std::chrono::steady_clock::time_point start) {
  const bool alone = flags.inputs.size() == 1;
  const std::string name = demuxer.name();
  ReaderOptions options = flags.reading.reader;
  options.context = context;
  std::optional<PictureWriter> writer = flags.output.open(
      {flags.inputs.front(), flags.picture.overlay_path()}, demuxer, flags.choice.fps, options);
  if (flags.md5) options.transform.upright = false;
  VideoReader reader(std::move(demuxer), options);
  const std::stop_callback on_interrupt(interrupt_token(), [&reader] { reader.interrupt(); });

  std::optional<FrameNumbers> numbers;
  if (!flags.choice.picks_all()) {
    numbers = pick_frames(flags.choice, reader, name);
    // A start alone, for one picture, means the frame at that time.
    const bool has_open_end = flags.choice.start && !flags.choice.end;
    if (writer && writer->takes_one_frame() && has_open_end && !numbers->empty()) numbers->resize(1);
    reader.select(*numbers);
  }
  const int pictures = options.deinterlace ? options.deinterlace->pictures_per_frame() : 1;
  const auto expected = numbers ? std::optional(pictures * std::ssize(*numbers)) : reader.estimated_frames();

  HashPrinter hashes(reader.track(), alone ? "" : " " + printable(name));
  const bool passes_losses =
      numbers && flags.choice.frames.empty() && !options.strict && !options.deinterlace;
  std::int64_t count = 0;
  std::int64_t passed = 0;
  try {
    while (const std::optional<Frame> frame = read_past_losses(reader, passes_losses, passed)) {
      const std::int64_t turn = count + passed;
      const std::int64_t number = numbers ? (*numbers)[turn / pictures] * pictures + turn % pictures : count;
      if (flags.md5) hashes.add(number, *frame);
      if (writer) writer->write(*frame, number);
      ++count;
      if (alone) show_progress(count, expected, seconds_since(start));
    }
  } catch (const Error& error) {
    hashes.finish();
    if (writer && count > 0 && error.code() == ErrorCode::cancelled) writer->finish();
    throw;
  }
  hashes.finish();
  const std::string written = writer ? finish(*writer) : "";
  print_notice((alone ? "" : name + ": ") + summary(reader.status(), count, seconds_since(start)) + written);
}

ExitStatus decode_many(const Context& context, const DecodeFlags& flags) {
  const auto start = std::chrono::steady_clock::now();
  const int threads = prepare_for_many_files(context);
  const int failures = run_side_by_side(flags.inputs.size(), threads, [&](std::size_t index) {
    const auto opened = std::chrono::steady_clock::now();
    decode(flags.reading.open(flags.inputs[index]), context, flags, opened);
  });
  print_notice(
      fmt::format("{} files in {:.2f} s; {} failed", flags.inputs.size(), seconds_since(start), failures));
  return failures > 0 ? failed : done;
}

ExitStatus run(const DecodeFlags& flags) {
  const auto start = std::chrono::steady_clock::now();
  flags.choice.validate();
  flags.output.validate(flags.inputs, flags.md5);
  ContextStart context(flags.reading);
  if (flags.inputs.size() > 1) return decode_many(context.get(), flags);
  Demuxer demuxer = flags.reading.open(flags.inputs.front());
  if (!flags.reading.reader.track)
    demuxer.best_video_track();  // A file with no video gets its one line first.
  decode(std::move(demuxer), context.get(), flags, start);
  return done;
}

}  // namespace

void add_decode(Command& program) {
  const auto flags = std::make_shared<DecodeFlags>();
  Command command = program.add_command("decode", "Decode videos to frames, or only to report the rate");
  command.arguments("IN", "The videos, as files or URLs; - is standard input", flags->inputs);
  command.flag("--md5", "Print a line for each frame: index seconds WxH md5", [flags] { flags->md5 = true; });
  flags->output.add_to(command);
  flags->choice.add_to(command);
  flags->picture.add_to(command, flags->reading.reader);
  flags->reading.add_to(command);
  command.on_run([flags] {
    flags->picture.complete(flags->reading.reader);
    return run(*flags);
  });
}

}  // namespace cuvio::cli
