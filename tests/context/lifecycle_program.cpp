// Lives through one event in a process of its own: `lifecycle SCENARIO VIDEO`. Exit status 0 means that all
// ended in working code or in ErrorCode::context_lost.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <thread>

#include "context/application.hpp"
#include "cuvio/cuvio.hpp"

namespace {

using namespace cuvio;

std::string video;

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "expected %s\n", what);
  _exit(1);
}

bool is_lost(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return error.code() == ErrorCode::context_lost;
  }
  return false;
}

int count_frames(VideoReader& reader) {
  int frames = 0;
  for (; const std::optional<Frame> frame = reader.read(); ++frames) frame->to_host();
  return frames;
}

void expect_to_read(const Context& context) {
  VideoReader reader(video, {.context = context, .transform = {.width = 128}});
  expect(count_frames(reader) == 100, "all frames");
}

/// One of everything, in mid-stream. The reader's small buffer keeps its threads alive, and waiting.
struct Objects {
  Objects() {
    writer.write(frame);
    encoder.send(frame);
    for (int count = 0; count < 5; ++count) decoder.send(*demuxer.read());
    copy(frame, pinned, stream);
    while (writer.status().encoder.name.empty()) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }

  void expect_lost() {
    expect(is_lost([&] { frame.to_host(); }), "a lost frame");
    expect(is_lost([&] { static_cast<void>(pinned.access()); }), "lost pinned memory");
    expect(is_lost([&] { stream.synchronize(); }), "a lost stream");
    expect(is_lost([&] { pool.acquire(formats::nv12, 16, 16); }), "a lost pool");
    expect(is_lost([&] { count_frames(reader); }), "a lost reader");
    expect(is_lost([&] {
             while (const auto packet = demuxer.read()) decoder.send(*packet);
           }),
           "a lost decoder");
    expect(is_lost([&] { encoder.send(frame); }), "a lost encoder");
    expect(is_lost([&] { writer.write(frame), writer.finish(); }), "a lost writer");
  }

  Context context = Context::primary();
  Stream stream{context};
  FramePool pool{context, Memory::host};
  VideoReader reader{video, {.context = context, .transform = {.width = 256}, .buffer_bytes = 1 << 20}};
  Frame frame = *reader.read();
  Frame pinned = pool.acquire(frame.format(), frame.width(), frame.height());
  Demuxer demuxer{video};
  Decoder decoder{demuxer.best_video_track(), {.context = context}};
  Encoder encoder{{frame.width(), frame.height()}, {.context = context}};
  VideoWriter writer{"/dev/null", {.container = "mpegts", .overwrite = true}};
};

// Made before the driver starts, and so destroyed after it has gone.
std::optional<Objects> early_objects;

/// The child leaves through exit(), which destroys the statics.
void in_a_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    work();
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) psignal(WTERMSIG(status), "the child");
  expect(status == 0, "the child to succeed");
}

void exit_with_statics() {
  early_objects.emplace();
  static const Objects late_objects;
}

void exit_while_decoding() {
  const Context context = Context::primary();
  static std::atomic<int> rounds = 0;
  for (int count = 0; count < 3; ++count) {
    std::thread([context, path = video] {
      const auto read_all = [&] {
        VideoReader reader(path, {.context = context, .transform = {.width = 128}});
        while (reader.read()) ++rounds;
      };
      while (!is_lost(read_all)) continue;
    }).detach();
  }
  while (rounds < 150) std::this_thread::yield();
}

void fork_before_use() {
  expect_to_read(Context::cpu());
  in_a_child([] { expect_to_read(Context::primary()); });
  expect_to_read(Context::primary());
}

void fork_after_use() {
  early_objects.emplace();
  in_a_child([] {
    early_objects->expect_lost();
    expect(is_lost([] { Context::automatic(); }), "no GPU in the child");
  });
  in_a_child([] {
    early_objects.reset();
    expect_to_read(Context::cpu());
    // libnvcuvid's exit handler crashes in a child that has run threads.
    _exit(0);
  });
  expect(count_frames(early_objects->reader) == 99, "the parent to read on");
  early_objects->writer.finish();
}

void fork_with_a_cpu_reader() {
  std::optional<VideoReader> reader(std::in_place, video,
                                    ReaderOptions{.context = Context::cpu(), .buffer_bytes = 1});
  reader->read();
  in_a_child([&] {
    expect(is_lost([&] { reader->read(); }), "a lost reader");
    reader.reset();
  });
  expect(count_frames(*reader) == 99, "the parent to read on");
}

void reset() {
  std::optional<Objects> objects(std::in_place);
  test::reset_device(0);
  objects->expect_lost();
  // The new context has the old one's handle, and soon its addresses too.
  const Context fresh = Context::primary();
  expect(fresh != objects->context, "a new context");
  expect_to_read(fresh);
  objects->expect_lost();
  objects.reset();
  expect_to_read(fresh);
}

}  // namespace

int main(int count, char** arguments) try {
  expect(count == 3, "a scenario and a video");
  video = arguments[2];
  alarm(60);
  const std::map<std::string, void (*)()> scenarios{{"exit_with_statics", exit_with_statics},
                                                    {"exit_while_decoding", exit_while_decoding},
                                                    {"fork_before_use", fork_before_use},
                                                    {"fork_after_use", fork_after_use},
                                                    {"fork_with_a_cpu_reader", fork_with_a_cpu_reader},
                                                    {"reset", reset}};
  scenarios.at(arguments[1])();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
