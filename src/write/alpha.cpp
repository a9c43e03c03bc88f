#include "write/alpha.hpp"

#include "encode/back_ends.hpp"
#include "encode/libavcodec/choice.hpp"
#include "frame/layout_traits.hpp"
#include "mux/formats.hpp"

namespace cuvio::detail {

std::string alpha_encoder(const WriterOptions& options, const std::string& container) {
  if (options.format && !has_alpha(*options.format)) return "";
  const ContainerTraits& traits = container_traits(container);
  std::string encoder = options.encoder;
  if (!names_libavcodec_encoder(encoder)) {
    const bool takes_h264 = traits.codecs.empty() || listed("h264", traits.codecs);
    const bool is_vp9 = options.codec ? options.codec == Codec::vp9 : !takes_h264;
    const Backend backend = backend_asked_for({.backend = options.backend, .encoder = encoder});
    if (!is_vp9 || backend == Backend::hardware || only_codec_of(encoder)) return "";
    encoder = "libvpx-vp9";
  }
  if (!takes_alpha(encoder)) return "";
  // VP8 and VP9 code alpha as a second video, from 4:2:0, which is not lossless.
  const bool is_apart = listed(*only_codec_of(encoder), "vp8 vp9");
  return is_apart && (!traits.holds_alpha_beside_packets || options.compression.lossless) ? "" : encoder;
}

}  // namespace cuvio::detail
