#include "cuvio/audio.hpp"

#include <nanobind/ndarray.h>

#include "bindings.hpp"
#include "input.hpp"
#include "options.hpp"

namespace cuvio::python {
namespace {

/// The samples as (N, C), their rate and their start.
nb::tuple read_samples(const Source& source, const nb::dict& dict) {
  const Arguments arguments(dict);
  ReadAudioOptions options{.stop = source.stop.get_token()};
  arguments.take("start_seconds", options.start_seconds);
  arguments.take("end_seconds", options.end_seconds);
  arguments.take("sample_rate", options.sample_rate);
  arguments.take("channels", options.channels);
  arguments.take("track", options.track);
  arguments.take("strict", options.strict);
  auto audio = std::make_unique<AudioSamples>(
      result_of([input = source.input, options] { return read_audio(input, options); }, source.canceller()));

  const nb::capsule owner(audio.get(), [](void* held) noexcept { delete static_cast<AudioSamples*>(held); });
  AudioSamples& held = *audio.release();
  const std::size_t channels = held.format.channels;
  const nb::ndarray<nb::numpy, float> array(held.samples.data(), {held.samples.size() / channels, channels},
                                            owner);
  return nb::make_tuple(array, held.format.sample_rate, held.start_seconds);
}

}  // namespace

void bind_audio(nb::module_& module) { module.def("read_audio", read_samples); }

}  // namespace cuvio::python
