// Runs a <<<>>> kernel between decoding and encoding. The CUDA runtime and cuvio both use the primary
// context, so the kernel takes the frame's own memory, and no thread waits for it.

#include <cuvio/cuvio.hpp>
#include <iostream>

__global__ void invert_left_half(cuvio::Plane luma) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= luma.width / 2) return;
  std::uint8_t& sample = luma.data[blockIdx.y * luma.pitch + x];
  sample = 255 - sample;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: sample_runtime_kernel IN OUT\n";
    return 2;
  }
  const cuvio::Context gpu = cuvio::Context::primary(0);
  cuvio::VideoReader in(argv[1], {.context = gpu, .transform = {.format = cuvio::formats::nv12}});
  cuvio::VideoWriter out(argv[2]);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  for (const cuvio::Frame& frame : in) {
    {
      // The stream waits for the decoder here. Once the access ends, the encoder waits for the stream.
      const cuvio::FrameAccess pixels = frame.access(stream);
      const dim3 rows((frame.width() + 255) / 256, frame.height());
      invert_left_half<<<rows, 256, 0, stream>>>(pixels.plane(0));
      check(cudaGetLastError());
    }
    out.write(frame);
  }
  out.finish();
  check(cudaStreamDestroy(stream));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
