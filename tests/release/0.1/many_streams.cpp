// Decodes many videos at once, each on its own thread and all on one context. No thread makes the context
// current, and there is no lock.

#include <cuvio/cuvio.hpp>
#include <future>
#include <iostream>
#include <vector>

std::int64_t count_frames(const cuvio::Context& context, const std::string& path) {
  // One engine each, since the streams together keep all of them busy.
  cuvio::VideoReader reader(path, {.context = context, .engines = 1});
  std::int64_t frames = 0;
  while (reader.read()) ++frames;
  return frames;
}

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::cerr << "usage: sample_many_streams VIDEO...\n";
    return 2;
  }
  const cuvio::Context context = cuvio::Context::automatic();
  std::vector<std::future<std::int64_t>> counts;
  for (int index = 1; index < argc; ++index) {
    counts.push_back(std::async(std::launch::async, count_frames, context, argv[index]));
  }
  for (int index = 1; index < argc; ++index) {
    const std::int64_t frames = counts[index - 1].get();
    std::cout << argv[index] << ": " << frames << " frames\n";
  }
} catch (const cuvio::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
