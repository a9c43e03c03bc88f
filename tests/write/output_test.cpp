// What becomes of an output under faults and signals.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <future>

#include "base/descriptor.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/muxer.hpp"
#include "demux/iso_boxes.hpp"
#include "encode/clips.hpp"
#include "mux/mp4_index.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

using Names = std::vector<std::string>;

/// Does the work, and runs the programs that it starts, as on a file system like NFS: one that has no
/// nameless files, cannot insert into a file, and cannot rename on a condition.
void on_a_plain_file_system(const std::function<void()>& work) {
  std::async(std::launch::async, [&] {
    constexpr std::uint32_t unsupported = SECCOMP_RET_ERRNO | EOPNOTSUPP;
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fallocate, 4, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 3, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
                           BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                           BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, unsupported),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog program{std::size(rules), rules};
    // Both bind this thread alone.
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    work();
  }).get();
}

class Output : public testing::Test {
 protected:
  /// Twenty packets of a megabyte, which is large enough to be treated as any larger file.
  static std::vector<Bytes> fill_large(Muxer& muxer) {
    muxer.add_track({.codec = "mjpeg", .time_base = {1, 25}, .video = small_video});
    std::vector<Bytes> contents;
    for (std::uint8_t number = 0; number < 20; ++number) {
      Packet packet(contents.emplace_back(1'000'003, number));
      packet.pts = number;
      packet.duration = 1;
      packet.time_base = {1, 25};
      packet.key_frame = true;
      muxer.write(packet);
    }
    return contents;
  }

  /// Writes a large MP4, checks what comes back from it, and tells whether its index is in front.
  bool large_file_starts_with_its_index(bool stopped) const {
    const std::string path = folder_ / "large.mp4";
    Muxer muxer(path, {.overwrite = true});
    const std::vector<Bytes> contents = fill_large(muxer);
    if (stopped) muxer.stop();
    muxer.finish();
    Demuxer input(path);
    for (const Bytes& bytes : contents) EXPECT_TRUE(std::ranges::equal(input.read().value().data(), bytes));
    EXPECT_EQ(files_in(folder_.path()), Names{"large.mp4"});
    const std::string file = read_file(path);
    return file.find("moov") < file.find("mdat");
  }

  ScratchFolder folder_;
};

TEST_F(Output, ALargeMp4GetsItsIndexInFrontUnlessAStopRulesOutACopy) {
  EXPECT_TRUE(large_file_starts_with_its_index(false));
  on_a_plain_file_system([&] {
    EXPECT_TRUE(large_file_starts_with_its_index(false));
    const LogCapture log;
    EXPECT_FALSE(large_file_starts_with_its_index(true));
    EXPECT_TRUE(log.has("large.mp4: its index stays at the end"));
  });
}

TEST_F(Output, OffsetsThatMovePastFourGigabytesGetSixtyFourBits) {
  using detail::make_box;
  using detail::to_big_endian;
  const auto index = [](const char* type, int bytes, std::uint64_t first) {
    const std::string table =
        to_big_endian(2, 8) + to_big_endian(first, bytes) + to_big_endian(first + 0xffff'ff00, bytes);
    return make_box("moov",
                    make_box("mvhd", "stco") + make_box("trak", make_box("stbl", make_box(type, table))));
  };
  EXPECT_EQ(detail::shifted_index(index("stco", 4, 48), 207), index("stco", 4, 255));
  EXPECT_EQ(detail::shifted_index(index("stco", 4, 48), 208), index("co64", 8, 256));
  EXPECT_EQ(detail::shifted_index(index("co64", 8, 256), 1), index("co64", 8, 257));
}

TEST_F(Output, ATemporaryNameGoesAwayAndReplacesNothingUnasked) {
  on_a_plain_file_system([&] {
    {
      Muxer muxer(folder_ / "a.mkv");
      EXPECT_TRUE(files_in(folder_.path()).at(0).ends_with(".cuvio-part"));
      muxer.add_track({.codec = "mjpeg", .video = small_video});
      write_file(folder_ / "a.mkv", "another's");
      EXPECT_TRUE(throws(ErrorCode::already_exists, "a.mkv", [&] { muxer.finish(); }));
    }
    EXPECT_EQ(files_in(folder_.path()), Names{"a.mkv"});
    EXPECT_EQ(read_file(folder_ / "a.mkv"), "another's");
  });
}

TEST_F(Output, APipeThatIsClosedOrNotReadIsAnErrorAndNoSignalOrHang) {
  const std::string path = folder_ / "pipe.mkv";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  detail::Descriptor reader(::open(path.c_str(), O_RDONLY | O_NONBLOCK), "open the pipe");
  Muxer stalled(path);
  Muxer closed(path);
  stalled.stop();
  EXPECT_TRUE(throws(ErrorCode::cancelled, "its reader took no more", [&] { fill_large(stalled); }));
  reader = {};
  EXPECT_TRUE(
      throws(ErrorCode::io, "pipe.mkv: cannot write to it: Broken pipe", [&] { fill_large(closed); }));
}

/// The program, replacing out/a.mp4.
class Replacing : public Output {
 protected:
  Replacing() {
    encode_pattern(folder_ / "in.ts", "192x160", 200, "-c:v mpeg2video -q:v 2");
    std::filesystem::create_directory(folder_ / "out");
    write_file(path_, "earlier");
  }

  /// Runs a script in the folder. `transcode IN` there stands for the program.
  Outcome shell(const std::string& script) const {
    const std::string prologue =
        R"(cd "$1"; transcode() { exec "$0" transcode "$1" out/a.mp4 -y --device cpu --preset p1 --qp 1; }; )";
    return run({"sh", "-c", prologue + script, built_program("cuvio"), folder_.path()});
  }

  /// Sends the signal when the output has begun to fill, and the input has not ended.
  Outcome signalled(const std::string& signal) const {
    return shell(R"(rm -f pipe; mkfifo pipe; transcode pipe & pid=$!; exec 3>pipe; cat in.ts >&3
        has_begun() {
          for file in /proc/$pid/fd/*; do
            case $(readlink $file) in */out/*) [ -s $file ] && return ;; esac
          done
          false
        }
        until has_begun; do sleep 0.05; done; kill -)" +
                 signal + " $pid; wait $pid");
  }

  void expect_no_change() const {
    EXPECT_EQ(files_in(folder_ / "out"), Names{"a.mp4"});
    EXPECT_EQ(read_file(path_), "earlier");
  }

  std::string path_ = folder_ / "out/a.mp4";
};

TEST_F(Replacing, AKillChangesNothing) {
  on_a_plain_file_system([&] { EXPECT_EQ(signalled("TERM").status, 143); });
  expect_no_change();
  const int nameless = ::open(folder_.path().c_str(), O_TMPFILE | O_RDWR, 0600);
  if (nameless < 0) GTEST_SKIP() << "this file system has no nameless files";
  close(nameless);
  EXPECT_EQ(signalled("KILL").status, 137);
  expect_no_change();
}

TEST_F(Replacing, AFullDiskChangesNothing) {
  const auto fill = [&] {
    const Outcome outcome = shell("ulimit -f 100; transcode in.ts");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.err, "cuvio: out/a.mp4: cannot write the file: File too large\n");
    expect_no_change();
  };
  fill();
  on_a_plain_file_system(fill);
}

TEST_F(Replacing, AnInterruptFinishesTheFileAndSaysSo) {
  const Outcome outcome = signalled("INT");
  EXPECT_EQ(outcome.status, 130);
  const std::string frames = std::to_string(probe(path_, "frame=width").size());
  EXPECT_NE(outcome.err.find("the output is playable and holds " + frames + " frames"), std::string::npos)
      << outcome.err;
  EXPECT_EQ(files_in(folder_ / "out"), Names{"a.mp4"});
}

TEST_F(Output, TheProgramTakesAnyNameInAndOutAndPipes) {
  encode_pattern(folder_ / "in.mkv", "64x48", 3, "");
  const std::string script = R"(set -e; cd "$1"; shift; from=in.mkv
      for name; do "$0" transcode --device cpu -- "$from" "$name"; from=$name; done
      cat -- "$from" | "$0" transcode --device cpu - - --container MP4 | "$0" transcode --device cpu - last.mkv)";
  Names names{"-y 100%d.MP4", "http:a:b.ts", std::string(251, 'x') + ".mov", "видео 映画.Mkv"};
  Arguments command{"sh", "-c", script, built_program("cuvio"), folder_.path()};
  command.insert(command.end(), names.begin(), names.end());
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  names.insert(names.begin() + 2, {"in.mkv", "last.mkv"});
  EXPECT_EQ(files_in(folder_.path()), names);
  EXPECT_EQ(probe(folder_ / "last.mkv", "frame=width").size(), 3U);
}

}  // namespace
}  // namespace cuvio::test
