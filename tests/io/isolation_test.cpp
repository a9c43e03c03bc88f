// Local inputs stay local, and remote ones remote.

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "io/network.hpp"

namespace cuvio::test {
namespace {

using Isolation = Network;
INSTANTIATE_TEST_SUITE_P(Cpu, Isolation, testing::Values(Place::cpu));

std::string box(const std::string& type, const std::string& contents) {
  const std::size_t size = contents.size() + 8;
  return std::string{0, 0, static_cast<char>(size >> 8), static_cast<char>(size)} + type + contents;
}

/// An MP4 file with its index at the end, whose track says that its data is at the URL.
std::string with_data_at(std::string movie, const std::string& url) {
  const std::size_t entry = movie.rfind("url ");
  movie[entry + 7] = 0;  // The flag for "in this file".
  movie.insert(entry + 8, url + '\0');
  for (const char* type : {"moov", "trak", "mdia", "minf", "dinf", "dref", "url "}) {
    const std::size_t at = movie.rfind(type, entry) - 2;
    const std::size_t size = (std::uint8_t(movie[at]) << 8 | std::uint8_t(movie[at + 1])) + url.size() + 1;
    movie.replace(at, 2, {static_cast<char>(size >> 8), static_cast<char>(size)});
  }
  return movie;
}

std::string media_playlist(const std::string& lines) {
  return "#EXTM3U\n#EXT-X-TARGETDURATION:2\n" + lines + "\n#EXT-X-ENDLIST\n";
}

std::string manifest(const std::string& url) {
  return "<?xml version=\"1.0\"?><MPD xmlns=\"urn:mpeg:dash:schema:mpd:2011\" type=\"static\" "
         "profiles=\"urn:mpeg:dash:profile:isoff-on-demand:2011\" mediaPresentationDuration=\"PT1S\"><Period>"
         "<AdaptationSet mimeType=\"video/mp4\"><Representation id=\"0\" bandwidth=\"1\"><BaseURL>" +
         url + "</BaseURL></Representation></AdaptationSet></Period></MPD>";
}

TEST_P(Isolation, NothingLocalOpensTheNetwork) {
  const std::string movie = read_file(clip("a.mp4"));
  clip("a.ts");
  const std::string url = files.url("http", "a.ts");
  const std::string here = "#EXTINF:2,\na.ts\n";
  const std::vector<std::pair<std::string, std::string>> inputs{
      {"segment.m3u8", media_playlist("#EXTINF:2,\n" + url)},
      {"second.m3u8", media_playlist(here + "#EXTINF:2,\n" + url)},
      {"crypto.m3u8", media_playlist("#EXTINF:2,\ncrypto+" + url)},
      {"key.m3u8", media_playlist("#EXT-X-KEY:METHOD=AES-128,URI=\"" + url + "\"\n" + here)},
      {"map.m3u8", media_playlist("#EXT-X-MAP:URI=\"" + url + "\"\n" + here)},
      {"master.m3u8", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n" + files.url("http", "second.m3u8") + "\n"},
      {"list.ffconcat", "ffconcat version 1.0\nfile '" + url + "'\n"},
      {"manifest.mpd", manifest(files.url("http", "a.mp4"))},
      {"nested.ffconcat", "ffconcat version 1.0\nfile segment.m3u8\n"},
      {"nested2.ffconcat", "ffconcat version 1.0\nfile manifest.mpd\n"},
      {"camera.sdp", fmt::format("v=0\nc=IN IP4 127.0.0.1\na=control:{}\nm=video {} RTP/AVP 33\n",
                                 files.url("rtsp", "a"), free_udp_port())},
      {"reference.mov",
       box("moov", box("rmra", box("rmda", box("rdrf", std::string(4, 0) + box("url ", url)))))},
      {"elsewhere.mp4", with_data_at(movie, files.url("http", "a.mp4"))}};
  for (const auto& [name, contents] : inputs) {
    write_file(folder / name, contents);
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(contents.data()), contents.size());
    const auto read = [rest = bytes](std::span<std::uint8_t> buffer) mutable {
      const std::size_t count = std::min(rest.size(), buffer.size());
      std::copy_n(std::exchange(rest, rest.subspan(count)).begin(), count, buffer.begin());
      return count;
    };
    for (const Input& input :
         {Input(folder / name), Input::from_memory(bytes), Input::from_callbacks({read})}) {
      // That file's data is read from the file itself.
      if (name == "elsewhere.mp4" && input.name() != "the input") {
        EXPECT_EQ(hashes_of(input).size(), served_frames);
      } else {
        EXPECT_THROW(hashes_of(input), Error) << name << " as " << input.name();
      }
    }
  }
  const Outcome piped =
      run({"sh", "-c", R"(cat "$0" | "$1" info -)", folder / "segment.m3u8", built_program("cuvio")});
  EXPECT_EQ(piped.status, 1);
  EXPECT_TRUE(throws(ErrorCode::unsupported, "a local playlist never opens the network",
                     [&] { hashes_of(folder / "second.m3u8"); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "sdp://FILE", [&] { hashes_of(folder / "camera.sdp"); }));
  EXPECT_TRUE(throws(ErrorCode::io, "No such file", [&] { hashes_of(url); }));

  // Connections are taken in order, so once this one is answered all have been counted.
  const Socket own = Socket::bound(SOCK_STREAM);
  ASSERT_TRUE(own.connect(files.port()) && own.send("GET /none HTTP/1.1\r\n\r\n"));
  EXPECT_TRUE(has(own.receive_request(), "404"));
  EXPECT_EQ(files.connections.value(), 1);
}

TEST_P(Isolation, ARemotePlaylistOpensNoLocalFile) {
  const std::string local = "file://" + clip("a.ts");
  write_file(folder / "segment.m3u8", media_playlist("#EXTINF:2,\n" + local));
  write_file(folder / "list.ffconcat", "ffconcat version 1.0\nfile '" + local + "'\n");
  write_file(folder / "nested.ffconcat", "ffconcat version 1.0\nfile segment.m3u8\n");
  write_file(folder / "manifest.mpd", manifest("file://" + clip("a.mp4", "-movflags +faststart")));
  const auto fetch = [&](const char* name) {
    return hashes_of(Input::from_url(files.url("http", name), brief));
  };
  ASSERT_EQ(hashes_of(folder / "segment.m3u8").size(), served_frames);
  EXPECT_TRUE(
      throws(ErrorCode::unsupported, "a remote playlist never opens", [&] { fetch("segment.m3u8"); }));
  for (const char* name : {"list.ffconcat", "nested.ffconcat", "manifest.mpd"})
    EXPECT_THROW(fetch(name), Error) << name;
}

}  // namespace
}  // namespace cuvio::test
