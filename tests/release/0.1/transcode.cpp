// Decodes, resizes and encodes a video: on the GPU if there is one, else on the CPU.

#include <cuvio/cuvio.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: sample_transcode IN OUT\n";
    return 2;
  }
  cuvio::VideoReader in(argv[1], {.transform = {.width = 640}});
  cuvio::VideoWriter out(argv[2]);
  for (const cuvio::Frame& frame : in) out.write(frame);
  out.finish();

  std::cout << out.status().frames << " frames, from " << in.status().decoder.name << " to "
            << out.status().encoder.name << '\n';
} catch (const cuvio::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
