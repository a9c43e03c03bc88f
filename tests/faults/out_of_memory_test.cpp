// The application takes all of the GPU's memory.

#include <cstdlib>
#include <filesystem>

#include "cuvio/resources.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/transcode.hpp"
#include "driver/cuda.hpp"
#include "faults/clips.hpp"
#include "read/reading.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

/// Holds all of the GPU's free memory but for some room.
class Hog {
 public:
  Hog(Context context, std::size_t room) : context_(std::move(context)) {
    trim(context_);
    const ContextGuard guard(context_);
    CUdeviceptr spared = 0;
    if (room > 0) detail::check(detail::cuda().cuMemAlloc(&spared, room), "set memory aside");
    for (std::size_t size = std::size_t{1} << 36; size >= 512; size /= 2) {
      for (CUdeviceptr block = 0; detail::cuda().cuMemAlloc(&block, size) == CUDA_SUCCESS;)
        blocks_.push_back(block);
    }
    if (room > 0) detail::cuda().cuMemFree(spared);
  }

  ~Hog() {
    const ContextGuard guard(context_);
    for (const CUdeviceptr block : blocks_) detail::cuda().cuMemFree(block);
  }

  Hog(const Hog&) = delete;
  Hog& operator=(const Hog&) = delete;

 private:
  Context context_;
  std::vector<CUdeviceptr> blocks_;
};

class GpuOutOfMemory : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (!on_doubles() && std::getenv("CUVIO_FILL_GPU") == nullptr)
      GTEST_SKIP() << "this starves all other users of the card; set CUVIO_FILL_GPU=1, and run it alone";
  }

  /// With ever more room the work either fails for want of memory, or gives what it gives with enough.
  template <class Work>
  void expect_error_or_result(Work work) const {
    std::vector<decltype(work())> results;
    int failures = 0;
    for (const std::size_t room : {0, 2, 8, 24, 200}) {
      const Hog hog(context(), room * mebibyte);
      try {
        results.push_back(work());
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << room << " MiB: " << error.what();
        ++failures;
      }
    }
    EXPECT_GT(failures, 0);
    const auto expected = work();
    for (const auto& result : results) EXPECT_TRUE(result == expected);
    trim(context());
    EXPECT_EQ(resource_use(context()).total_bytes(), held_bytes);
  }

  /// Runs `write`, which must leave a whole file or none, and returns the file's frames.
  template <class Write>
  Fingerprints written_by(Write write) const {
    const ScratchFolder folder;
    try {
      write(folder / "out.mkv");
    } catch (const Error&) {
      EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
      throw;
    }
    return read_all(folder / "out.mkv", as_stored(Context::cpu()));
  }

  std::size_t held_bytes = 0;
};

TEST_F(GpuOutOfMemory, InATransform) {
  const Frame source = frame_from(context(), formats::nv12, 64, 64, random_bytes(64 * 96, 1));
  held_bytes = resource_use(context()).frame_bytes;
  expect_error_or_result([&] {
    const Transform transform(context(), {.width = 1280, .height = 720, .format = formats::rgb});
    return bytes_of(transform.apply(source, Stream(context())));
  });
}

TEST_F(GpuOutOfMemory, InAReader) {
  const Input input = input_of(clip("h264.mp4"));
  expect_error_or_result([&] { return read_all(input, as_stored(context())); });
  EXPECT_TRUE(same_frames(read_all(input, as_stored(context())), read_all(input, as_stored(Context::cpu()))));
}

TEST_F(GpuOutOfMemory, InTheMiddleOfReading) {
  const Input input = input_of(clip("h264.mp4"));
  const Fingerprints expected = read_all(input, as_stored(Context::cpu()));
  VideoReader reader(input, as_stored(context(), 1));
  std::vector<Frame> kept{reader.read().value()};
  {
    const Hog hog(context(), 0);
    EXPECT_TRUE(throws(ErrorCode::out_of_memory, "", [&] {
      for (const Frame& frame : reader) kept.push_back(frame);
    }));
  }
  for (std::size_t number = 0; number < kept.size(); ++number)
    EXPECT_EQ(fingerprint(kept[number], reader.track()), expected[number]);
  reader.seek(0);
  EXPECT_TRUE(same_frames(read_all(reader), expected));
}

TEST_F(GpuOutOfMemory, InAWriter) {
  // RGB has to be converted on the GPU.
  const Frame source = frame_from(context(), formats::rgb, 320, 240, Bytes(320 * 240 * 3, 90));
  held_bytes = resource_use(context()).frame_bytes;
  expect_error_or_result([&] {
    return written_by([&](const std::string& path) {
      VideoWriter writer(path, {.encoder = "libx264"});
      for (int frame = 0; frame < 3; ++frame) writer.write(source);
      writer.finish();
    });
  });
}

TEST_F(GpuOutOfMemory, InATranscode) {
  const ScratchFolder folder;
  write_file(folder / "in.mp4", clip("h264.mp4"));
  const TranscodeOptions options{.reader = {.context = context(), .transform = {.width = 64, .height = 48}},
                                 .writer = {.encoder = "libx264"}};
  expect_error_or_result([&] {
    return written_by([&](const std::string& path) { transcode(folder / "in.mp4", path, options); });
  });
}

}  // namespace
}  // namespace cuvio::test
