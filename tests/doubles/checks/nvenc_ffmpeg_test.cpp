// Stock FFmpeg is known to work on real cards, so the double must find no fault with it.

#include <gtest/gtest.h>

#include <string>

#include "checks/ffmpeg_on_doubles.hpp"
#include "support/files.hpp"

namespace cuvio::doubles {
namespace {

const char* const source = "testsrc2=160x96:d=1.2";

struct Job {
  const char* name;
  const char* arguments;
  const char* picture_types;  ///< Of the first ten pictures, in display order.
  double least_psnr = 30;
};

void PrintTo(const Job& job, std::ostream* out) { *out << job.name; }

/// The values that follow `label` in `text`, each up to a space.
Lines values_of(const std::string& label, const std::string& text) {
  Lines values;
  for (std::size_t at = text.find(label); at != std::string::npos; at = text.find(label, at + 1)) {
    const std::size_t start = at + label.size();
    values.push_back(text.substr(start, text.find(' ', start) - start));
  }
  return values;
}

class FfmpegEncodesOnTheDouble : public testing::TestWithParam<Job> {};

TEST_P(FfmpegEncodesOnTheDouble, WithNoViolation) {
  const Job& job = GetParam();
  const test::ScratchFolder folder;
  test::Arguments arguments = test::split(job.arguments, ' ');
  arguments.insert(arguments.begin(), {"-f", "lavfi", "-i", source});
  arguments.push_back(folder / "out.mp4");
  const FfmpegRun run = ffmpeg_on_doubles(arguments);
  if (run.unsuited()) GTEST_SKIP() << run.outcome.err;
  EXPECT_EQ(run.complaints, Lines{});
  ASSERT_EQ(run.outcome.status, 0) << run.outcome.err;
  EXPECT_EQ(run.fields.at("init.encodeWidth"), "160");
  EXPECT_EQ(run.fields.at("picture[29].inputTimeStamp"), "29");

  const std::string log = test::run({"ffmpeg", "-i", folder / "out.mp4", "-f", "lavfi", "-i", source,
                                     "-lavfi", "[0]showinfo,format=yuv420p[a];[a][1]psnr", "-f", "null", "-"})
                              .err;
  const Lines types = values_of(" type:", log);
  ASSERT_EQ(types.size(), 30U) << log;
  std::string first_types;
  for (std::size_t i = 0; i < 10; ++i) first_types += types[i];
  EXPECT_EQ(first_types, job.picture_types);
  EXPECT_GE(std::stod(values_of(" min:", log).at(0)), job.least_psnr);
}

INSTANTIATE_TEST_SUITE_P(
    Jobs, FfmpegEncodesOnTheDouble,
    testing::Values(
        Job{"h264", "-c:v h264_nvenc -bf 3", "IBBBPBBBPB"},
        Job{"h264_device_frames", "-vf format=nv12,hwupload_cuda -c:v h264_nvenc -bf 2 -g 6", "IBBPBPIBBP"},
        Job{"h264_locked_early", "-vf format=nv12,hwupload_cuda -c:v h264_nvenc -bf 3 -b_ref_mode 2 -delay 0",
            "IBBBPBBBPB"},
        Job{"h264_lookahead", "-c:v h264_nvenc -bf 1 -rc-lookahead 12 -cq 20", "IBPBPBPBPB"},
        Job{"h264_low_latency", "-c:v h264_nvenc -tune ull -delay 0 -forced-idr 1 -force_key_frames 0.2",
            "IPPPPIPPPP"},
        Job{"h264_lossless", "-c:v h264_nvenc -tune lossless", "IPPPPPPPPP", 1000},
        Job{"h264_rgb", "-pix_fmt bgr0 -c:v h264_nvenc -bf 0", "IPPPPPPPPP", 25},
        Job{"hevc", "-c:v hevc_nvenc -bf 2", "IBBPBBPBBP"},
        Job{"hevc_locked_early", "-c:v hevc_nvenc -bf 3 -b_ref_mode 2 -delay 0", "IBBBPBBBPB"},
        Job{"hevc_10_bit", "-vf format=p010,hwupload_cuda -c:v hevc_nvenc -bf 0 -qp 20", "IPPPPPPPPP"},
        Job{"hevc_444", "-pix_fmt yuv444p -c:v hevc_nvenc -bf 0", "IPPPPPPPPP"},
        Job{"av1", "-c:v av1_nvenc -bf 0 -g 8", "IPPPPPPPIP"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace cuvio::doubles
