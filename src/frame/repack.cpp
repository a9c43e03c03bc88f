#include "frame/repack.hpp"

#include <cstring>

#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

// A step of 0 is read from the view. The common steps are constants so that the loop is vectorised.
template <class Word, int SourceStep, int TargetStep>
void repack_rows(const ComponentView& source, const ComponentView& target) {
  const int source_step = SourceStep != 0 ? SourceStep : source.step;
  const int target_step = TargetStep != 0 ? TargetStep : target.step;
  const int down = sizeof(Word) == 1 ? 0 : source.shift;
  const int up = sizeof(Word) == 1 ? 0 : target.shift;
  const int width = target.width;
  for (int row = 0; row < target.height; ++row) {
    const auto* __restrict in = reinterpret_cast<const Word*>(source.data + row * source.pitch);
    auto* __restrict out = reinterpret_cast<Word*>(target.data + row * target.pitch);
    for (int x = 0; x < width; ++x)
      out[x * target_step] = static_cast<Word>(in[x * source_step] >> down << up);
  }
}

template <class Word>
void repack_words(const ComponentView& source, const ComponentView& target) {
  if (source.step == 1 && target.step == 1) return repack_rows<Word, 1, 1>(source, target);
  if (source.step == 1 && target.step == 2) return repack_rows<Word, 1, 2>(source, target);
  if (source.step == 2 && target.step == 1) return repack_rows<Word, 2, 1>(source, target);
  repack_rows<Word, 0, 0>(source, target);
}

}  // namespace

ComponentView component_of(const FrameAccess& pixels, PixelFormat format, int component) {
  return component_of(pixels.plane(traits(format.layout).places[component].plane), format, component);
}

ComponentView component_of(const Plane& plane, PixelFormat format, int component) {
  const LayoutTraits& layout = traits(format.layout);
  const ComponentPlace place = layout.places[component];
  const int bytes = bytes_per_sample(format.sample);
  return {plane.data + place.offset * bytes,
          static_cast<std::ptrdiff_t>(plane.pitch),
          plane.width,
          plane.height,
          layout.channels[place.plane],
          bytes,
          sample_shift(format.sample)};
}

void repack(const ComponentView& source, const ComponentView& target) {
  if (source.step == 1 && target.step == 1 && source.shift == target.shift) {
    for (int row = 0; row < target.height; ++row) {
      std::memcpy(target.data + row * target.pitch, source.data + row * source.pitch,
                  target.width * target.bytes);
    }
  } else if (source.bytes == 1) {
    repack_words<std::uint8_t>(source, target);
  } else {
    repack_words<std::uint16_t>(source, target);
  }
}

}  // namespace cuvio::detail
