#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>

extern "C" {
#include <libavformat/avio.h>
}

#include <cstdlib>
#include <future>

#include "cuvio/transcode.hpp"
#include "ffmpeg/av.hpp"
#include "io/network.hpp"
#include "io/silence.hpp"

namespace cuvio::test {
namespace {

const UrlOptions patient{.timeout_seconds = 30};
const UrlOptions impatient{.timeout_seconds = 0.2};

/// The file's bytes, cut before each packet but the first.
Strings parts_of(const std::string& path) {
  const std::string bytes = read_file(path);
  Demuxer demuxer(path);
  demuxer.read();
  Strings parts;
  std::size_t start = 0;
  while (const std::optional<Packet> packet = demuxer.read()) {
    parts.push_back(bytes.substr(start, packet->position - start));
    start = packet->position;
  }
  parts.push_back(bytes.substr(start));
  return parts;
}

INSTANTIATE_TEST_SUITE_P(Cpu, Network, testing::Values(Place::cpu));

using LowDelay = Network;
CUVIO_ON_EACH_CONTEXT(LowDelay);

TEST_P(LowDelay, AnRtspFrameComesOutWhenTheNextBegins) {
  const std::string path = clip("camera.h264");
  for (const RtspTransport transport : {RtspTransport::tcp, RtspTransport::udp, RtspTransport::automatic}) {
    Broadcast camera(parts_of(path));
    camera.offers_tcp = transport != RtspTransport::automatic;
    const Server server([&](const Socket& client) { camera.serve_rtsp(client); });
    const UrlOptions options{.timeout_seconds = 30, .rtsp_transport = transport};
    expect_lockstep(camera, Input::from_url(server.url("rtsp", "live"), options), hashes_of(path), 1);
    EXPECT_EQ(camera.used_udp, transport != RtspTransport::tcp);
    EXPECT_TRUE(camera.teardowns.wait_for(1));
  }
}

TEST_P(LowDelay, AnHttpFrameComesOutWhenItsPacketIsWhole) {
  // MPEG-TS ends a packet only by starting the next, and so does H.264 within it.
  for (const auto& [name, ahead] : {std::pair("live.flv", 0), {"live.mkv", 0}, {"live.ts", 2}}) {
    SCOPED_TRACE(name);
    const std::string path = clip(name);
    Broadcast stream(parts_of(path));
    const Server server([&](const Socket& client) { stream.serve_http(client); });
    expect_lockstep(stream, Input::from_url(server.url("http", name), patient), hashes_of(path), ahead);
  }
}

TEST_P(Network, DatagramsAreJoinedInMidStream) {
  const std::string ts = read_file(clip("clip.ts"));
  const Strings frames = parts_of(clip("clip.h264"));
  const Strings expected = hashes_of(folder / "clip.h264");
  for (const std::string scheme : {"udp", "rtp", "sdp"}) {
    SCOPED_TRACE(scheme);
    const int port = free_udp_port();
    write_file(folder / "a.sdp",
               fmt::format("v=0\nc=IN IP4 127.0.0.1\nm=video {} RTP/AVP 96\na=rtpmap:96 H264/90000\n", port));
    // It goes round and round, from within a group of pictures on.
    const std::jthread sender([&](const std::stop_token& stop) {
      constexpr std::size_t piece = 7 * 188;
      const Socket socket = Socket::bound(SOCK_DGRAM);
      socket.connect(port);
      for (int count = 13, sequence = 1; !stop.stop_requested(); ++count) {
        const std::string bytes = ts.substr(count % ((ts.size() + piece - 1) / piece) * piece, piece);
        const Strings datagrams = scheme == "sdp"
                                      ? rtp_packets_of(frames[count % served_frames], count, sequence)
                                  : scheme == "rtp" ? Strings{rtp_header(33, count, count * 900) + bytes}
                                                    : Strings{bytes};
        for (const std::string& datagram : datagrams) socket.send(datagram);
        std::this_thread::sleep_for(std::chrono::milliseconds(scheme == "sdp" ? 8 : 3));
      }
    });
    const std::string url = scheme == "sdp"
                                ? "sdp://" + folder / "a.sdp"
                                : fmt::format("{}://127.0.0.1:{}?localaddr=127.0.0.1", scheme, port);
    Demuxer demuxer(Input::from_url(url, patient));
    EXPECT_TRUE(demuxer.live());
    VideoReader reader(std::move(demuxer), {.context = Context::cpu()});
    const Strings hashes = hashes_of(reader, 10);
    const auto first = std::find(expected.begin(), expected.end(), hashes.at(0));
    ASSERT_EQ((first - expected.begin()) % 10, 0);
    ASSERT_NE(first, expected.end());
    EXPECT_EQ(hashes, Strings(first, first + 10));
  }
}

TEST_P(Network, AFileOnAWebServerIsReadThroughAndByNumber) {
  const Strings expected = hashes_of(clip("index at the end.mp4"));
  std::filesystem::rename(folder / "index at the end.mp4", folder / "a.mp4");
  const Input input = Input::from_url("HTTP" + files.url("", "a.mp4"), patient);
  EXPECT_FALSE(Demuxer(input).live());
  VideoReader reader(input, {.context = Context::cpu()});
  EXPECT_EQ(hashes_of(reader), expected);
  EXPECT_EQ(md5(reader.frame(23), reader.track()), expected.at(23));
}

TEST_P(Network, HlsIsReadToItsEndOrFollowedAsItGrows) {
  const std::string list = clip("list.m3u8", "-hls_time 0.4 -hls_list_size 0");
  const Strings expected = hashes_of(list);
  ASSERT_EQ(expected.size(), served_frames);
  const Input input = Input::from_url(files.url("http", "list.m3u8"), patient);
  EXPECT_FALSE(Demuxer(input).live());
  EXPECT_EQ(hashes_of(input), expected);

  const std::string whole = read_file(list);
  write_file(list, whole.substr(0, whole.rfind("#EXTINF")));
  VideoReader stalled(Input::from_url(files.url("http", "list.m3u8"), brief), {.context = Context::cpu()});
  EXPECT_EQ(hashes_of(stalled, 20).size(), 20U);
  EXPECT_TRUE(throws(ErrorCode::timed_out, "silent", [&] { stalled.read(); }));
  Demuxer demuxer(input);
  EXPECT_TRUE(demuxer.live());
  VideoReader reader(std::move(demuxer), {.context = Context::cpu(), .low_latency = true});
  EXPECT_EQ(hashes_of(reader, 10), Strings(expected.begin(), expected.begin() + 10));
  write_file(folder / "grown", whole);
  std::filesystem::rename(folder / "grown", list);
  EXPECT_EQ(hashes_of(reader), Strings(expected.begin() + 10, expected.end()));

  std::filesystem::remove(folder / "list2.ts");
  EXPECT_TRUE(throws(ErrorCode::io, "the connection was lost", [&] { hashes_of(input); }));
}

TEST(Silence, BeginsWhenAPlaylistsSegmentsHaveBeenPlayed) {
  detail::SilenceTimer plain(1e-9);
  detail::SilenceTimer ahead(1e-9);
  const detail::SilenceTimer endless(0);
  for (int second = 0; second < 30; ++second) ahead.allow_for(second);
  plain.allow_for(0);
  plain.allow_for(1000);  // A jump is no time sent ahead.
  EXPECT_TRUE(plain.has_run_out());
  EXPECT_FALSE(ahead.has_run_out());
  EXPECT_FALSE(endless.has_run_out());
}

TEST_P(Network, ACertificateMustBeTrustedAlsoForASegment) {
  const Outcome made = run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                            "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
                            "-keyout", folder / "key.pem", "-out", folder / "certificate.pem"});
  ASSERT_EQ(made.status, 0) << made.err;
  const std::string bytes = read_file(clip("a.ts"));
  const Strings expected = hashes_of(folder / "a.ts");
  // FFmpeg's TLS server takes one connection, and has no way to tell when it listens.
  const auto fetch = [&](bool as_segment, const UrlOptions& options) {
    const std::string host = fmt::format("127.0.0.1:{}", Socket::bound(SOCK_STREAM).port());
    const std::jthread server([&](std::stop_token stop) {
      const AVIOInterruptCB callback{
          [](void* token) { return +static_cast<std::stop_token*>(token)->stop_requested(); }, &stop};
      detail::AvDictionary settings;
      settings.set("listen", "1");
      settings.set("tls_verify", "0");
      settings.set("cert_file", folder / "certificate.pem");
      settings.set("key_file", folder / "key.pem");
      AVIOContext* io = nullptr;
      if (avio_open2(&io, ("tls://" + host).c_str(), AVIO_FLAG_READ_WRITE, &callback, settings.address()) < 0)
        return;
      const std::string answer =
          fmt::format("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{}", bytes.size(), bytes);
      avio_write(io, reinterpret_cast<const std::uint8_t*>(answer.data()), static_cast<int>(answer.size()));
      avio_flush(io);
      while (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      avio_closep(&io);
    });
    const std::string url = "https://" + host + "/a.ts";
    write_file(folder / "a.m3u8",
               "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n" + url + "\n#EXT-X-ENDLIST\n");
    for (int tries = 0;; ++tries) {
      try {
        return hashes_of(Input::from_url(as_segment ? files.url("http", "a.m3u8") : url, options));
      } catch (const Error& error) {
        if (error.status() != AVERROR(ECONNREFUSED) || tries == 1000) throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  };
  for (const bool as_segment : {false, true}) {
    EXPECT_TRUE(throws(ErrorCode::io, "certificate is not trusted", [&] { fetch(as_segment, patient); }));
    EXPECT_EQ(fetch(as_segment, {.timeout_seconds = 30, .ca_file = folder / "certificate.pem"}), expected);
    EXPECT_EQ(fetch(as_segment, {.timeout_seconds = 30, .verify_certificate = false}), expected);
  }
}

TEST_P(Network, AServerThatNeverAnswersTimesOut) {
  const Server mute(stay_silent);
  const auto datagrams = [](const char* scheme) {
    return fmt::format("{}://127.0.0.1:{}?localaddr=127.0.0.1", scheme, free_udp_port());
  };
  for (const std::string& url : {mute.url("rtsp", "a"), mute.url("http", "a"), mute.url("https", "a"),
                                 datagrams("udp"), datagrams("rtp")}) {
    EXPECT_TRUE(throws(ErrorCode::timed_out, "nothing has come within 0.2 s", [&] {
      Demuxer{Input::from_url(url, impatient)};
    })) << url;
  }
  Broadcast camera({});
  const Server server([&](const Socket& client) { camera.serve_rtsp(client); });
  EXPECT_TRUE(throws(ErrorCode::timed_out, "timed out",
                     [&] { Demuxer{Input::from_url(server.url("rtsp", "a"), impatient)}; }));
}

TEST_P(Network, AWaitCanBeCancelled) {
  const UrlOptions for_ever{.timeout_seconds = 0};
  const Server mute(stay_silent);
  std::stop_source stop;
  auto opening = std::async(std::launch::async, [&] {
    transcode(Input::from_url(mute.url("rtsp", "a"), for_ever), folder / "out.mp4",
              {.stop = stop.get_token()});
  });
  ASSERT_TRUE(mute.connections.wait_for(1));
  stop.request_stop();
  EXPECT_TRUE(throws(ErrorCode::cancelled, "stopped", [&] { opening.get(); }));
  ASSERT_EQ(mkfifo((folder / "no writer").c_str(), 0600), 0);
  EXPECT_TRUE(throws(ErrorCode::cancelled, "interrupted",
                     [&] { Demuxer(folder / "no writer", {.stop = stop.get_token()}); }));

  Broadcast camera(parts_of(clip("camera.h264")));
  camera.allowed.raise_to(20);
  const Server server([&](const Socket& client) { camera.serve_rtsp(client); });
  stop = {};
  TranscodeOptions options{.reader = {.context = Context::cpu(), .low_latency = true},
                           .stop = stop.get_token()};
  Counter frames;
  options.on_progress = [&](const TranscodeProgress& done) {
    frames.raise_to(static_cast<int>(done.frames));
  };
  auto recording = std::async(std::launch::async, [&] {
    return transcode(Input::from_url(server.url("rtsp", "a"), for_ever), folder / "out.mp4", options);
  });
  EXPECT_TRUE(frames.wait_for(19));
  stop.request_stop();
  const TranscodeResult result = recording.get();
  EXPECT_TRUE(result.stopped);
  EXPECT_EQ(std::ssize(hashes_of(folder / "out.mp4")), result.outputs.at(0).frames);
}

TEST_P(Network, ACameraThatFallsSilentLeavesAllThatItSent) {
  Broadcast camera(parts_of(clip("camera.h264")));
  camera.allow_all();
  const Server server([&](const Socket& client) { camera.serve_rtsp(client); });
  const Outcome outcome = cuvio({"transcode", server.url("rtsp", "live", "admin:hunter2"), folder / "out.mp4",
                                 "--timeout", "1.5", "--preset", "p1", "-v"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has(outcome.err, server.url("rtsp", "live", "admin:***") +
                                   ": timed out: it has been silent for 1.5 s; the output is playable"))
      << outcome.err;
  EXPECT_FALSE(has(outcome.err, "hunter2"));
  EXPECT_FALSE(camera.used_udp);
  EXPECT_EQ(hashes_of(folder / "out.mp4").size(), served_frames);
  const Demuxer recorded(folder / "out.mp4");
  ASSERT_EQ(recorded.tracks().size(), 2U);
  for (const Track& track : recorded.tracks()) EXPECT_NEAR(track.duration_seconds.value_or(0), 1.2, 0.14);
}

TEST_P(Network, ARecordingThatIsTerminatedIsKept) {
  Broadcast camera(parts_of(clip("camera.h264")));
  camera.allow_all();
  const Server server([&](const Socket& client) { camera.serve_rtsp(client); });
  const char* const script = R"("$0" transcode "$1" "$2" -v --device cpu --low-latency --timeout 60 2>"$3" &
      until grep -qs "encoding with" "$3"; do sleep 0.05; done; kill -TERM $!; wait $!)";
  const Outcome outcome = run({"sh", "-c", script, built_program("cuvio"), server.url("rtsp", "live"),
                               folder / "out.mp4", folder / "log"});
  EXPECT_EQ(outcome.status, 130) << read_file(folder / "log");
  EXPECT_FALSE(hashes_of(folder / "out.mp4").empty());
}

TEST_P(Network, ALostStreamIsKeptAndALostDownloadIsNot) {
  const std::string path = clip("a.ts");
  const TranscodeOptions options{.reader = {.context = Context::cpu()}};
  Broadcast stream(parts_of(path));
  stream.allowed.raise_to(5);  // Fewer than opening would like to see.
  const Server server([&](const Socket& client) { stream.serve_http(client); });
  const Input live = Input::from_url(server.url("http", "a"), brief);
  EXPECT_TRUE(
      throws(ErrorCode::timed_out, "playable", [&] { transcode(live, folder / "short.mkv", options); }));
  EXPECT_EQ(hashes_of(folder / "short.mkv").size(), 5U);
  stream.allow_all();
  EXPECT_EQ(hashes_of(live), hashes_of(path));

  Counter frames;
  const Server crashing([&](const Socket& client) {
    stream.serve_http(client);
    frames.wait_for(1);
    client.reset_on_close();
  });
  TranscodeOptions watched{.reader = {.context = Context::cpu(), .low_latency = true}};
  watched.on_frame = [&](Frame&) { frames.raise_to(1); };
  EXPECT_TRUE(throws(ErrorCode::io, "the connection was lost", [&] {
    transcode(Input::from_url(crashing.url("http", "a"), patient), folder / "reset.mkv", watched);
  }));
  EXPECT_FALSE(hashes_of(folder / "reset.mkv").empty());

  const std::size_t half = read_file(clip("a.mkv")).size() / 2;
  const Server cutting([&](const Socket& client) { serve_file(client, folder.path(), half); });
  EXPECT_TRUE(throws(ErrorCode::io, "the connection was lost", [&] {
    transcode(Input::from_url(cutting.url("http", "a.mkv"), patient), folder / "half.mkv", options);
  }));
  EXPECT_FALSE(std::filesystem::exists(folder / "half.mkv"));
}

TEST_P(Network, FailuresNameTheirCauseAndNoPassword) {
  const Socket closed = Socket::bound(SOCK_STREAM);
  const Server guard([](const Socket& client) {
    client.receive_request();
    client.send("HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n");
  });
  write_file(folder / "page.html", "<html>" + std::string(3000, ' '));
  write_file(folder / "gone.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\ngone.ts\n#EXT-X-ENDLIST\n");
  const std::string user = "me:hunter2";
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{fmt::format("rtsp://{}@127.0.0.1:{}/", user, closed.port())}, "cannot open it: Connection refused"},
      {{files.url("http", "gone.m3u8", user)}, "404 Not Found"},
      {{files.url("http", "page.html?token=hunter2")}, "it is not a video file"},
      {{guard.url("http", "a", user)}, "another user name or password"},
      {{files.url("gopher", "a", user)}, "must begin with one of rtsp://, rtsps://, http://"},
      {{files.url("http", "a"), "--nonsense=" + files.url("http", "a", user)}, "not expected"}};
  for (auto [arguments, words] : cases) {
    arguments.insert(arguments.begin(), {"decode", "-v"});
    const Outcome outcome = cuvio(arguments);
    EXPECT_NE(outcome.status, 0);
    EXPECT_TRUE(has(outcome.err, words) && !has(outcome.err, "hunter2")) << outcome.err;
  }
}

TEST(Urls, AreNamedWithoutTheirSecrets) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"rtsp://me:a@b@127.0.0.1:554/live", "rtsp://me:***@127.0.0.1:554/live"},
      {"rtsp://me:12/3@127.0.0.1/live", "rtsp://me:***@127.0.0.1/live"},
      {"https://t0ken@127.0.0.1/a", "https://***@127.0.0.1/a"},
      {"http://127.0.0.1:80/clip@2x.mp4?size=2", "http://127.0.0.1:80/clip@2x.mp4?size=2"},
      {"http://[::1]/a?user=me&Password=a=b&n=1&sig=f", "http://[::1]/a?user=me&Password=***&n=1&sig=***"},
      {"rtsp://127.0.0.1/user=me_password=x_channel=1", "rtsp://127.0.0.1/user=me_password=***"}};
  for (const auto& [url, name] : cases) EXPECT_EQ(Input::from_url(url).name(), name);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "rtsp://me:***@127.0.0.1/: in a password, write / as %2F",
                     [] { Input::from_url("rtsp://me:a/b@127.0.0.1/"); }));
  for (const char* url : {"file:///a.mp4", "a.mp4", "concat:http://127.0.0.1/a"})
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, "must begin with", [&] { Input::from_url(url); }));
}

}  // namespace
}  // namespace cuvio::test
