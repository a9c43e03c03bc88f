#include "decode/nvdec_sequence.hpp"

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "bitstream/scanners.hpp"

namespace cuvio::detail {
namespace {

bool has_parameter_sets(cudaVideoCodec codec) {
  return codec == cudaVideoCodec_H264 || codec == cudaVideoCodec_HEVC;
}

Appearance appearance_of(const CUVIDEOFORMAT& format, int width, int height) {
  Appearance appearance;
  AVRational aspect{};
  av_reduce(&aspect.num, &aspect.den, std::int64_t{format.display_aspect_ratio.x} * height,
            std::int64_t{format.display_aspect_ratio.y} * width, 1 << 16);
  if (from_av(aspect).known()) appearance.pixel_aspect = from_av(aspect);

  // For the other codecs these fields hold defaults or other code points, and the track knows better.
  if (!has_parameter_sets(format.codec)) return appearance;
  const auto& signal = format.video_signal_description;
  if (signal.color_primaries != 0)
    appearance.color.primaries = static_cast<ColorPrimaries>(signal.color_primaries);
  if (signal.transfer_characteristics != 0) {
    appearance.color.transfer = static_cast<ColorTransfer>(signal.transfer_characteristics);
  }
  if (signal.matrix_coefficients != 0 || format.chroma_format == cudaVideoChromaFormat_444) {
    appearance.color.matrix = static_cast<ColorMatrix>(signal.matrix_coefficients);
  }
  if (signal.video_full_range_flag != 0) {
    appearance.color.range = ColorRange::full;
  } else if (appearance.color != Color{}) {
    appearance.color.range = ColorRange::limited;
  }
  return appearance;
}

Capacity capacity_for(const CUVIDEOFORMAT& reported) {
  constexpr unsigned surfaces_if_unknown = 20;
  Capacity needed{
      reported.coded_width, reported.coded_height,
      reported.min_num_decode_surfaces > 0 ? reported.min_num_decode_surfaces : surfaces_if_unknown};
  // For these the parser reports the shown width, not that of whole macroblocks.
  if (reported.codec <= cudaVideoCodec_VC1) {
    needed.width = round_up(needed.width, 16U);
    needed.height = round_up(needed.height, 16U);
  }
  return needed;
}

}  // namespace

Sequence Sequence::read(const CUVIDEOFORMAT& reported, const SessionSetup& setup, const Packet& packet) {
  if (reported.bit_depth_chroma_minus8 != reported.bit_depth_luma_minus8) {
    fail(ErrorCode::unsupported, "NVDEC does not deliver luma and chroma of different depths");
  }
  Sequence sequence;
  sequence.kind = {reported.codec, reported.chroma_format, reported.bit_depth_luma_minus8 + 8};
  sequence.needed = capacity_for(reported);
  if (reported.codec == cudaVideoCodec_AV1 && reported.seqhdr_data_length > 0) {
    // The report is then the front of a larger structure.
    const auto& header = reinterpret_cast<const CUVIDEOFORMATEX&>(reported).av1;
    sequence.max_width = header.max_width;
    sequence.max_height = header.max_height;
  }
  sequence.format = sequence.kind.pixel_format();
  sequence.progressive = reported.progressive_sequence != 0;

  const auto& area = reported.display_area;
  sequence.width = area.right - area.left;
  sequence.height = area.bottom - area.top;
  if (has_parameter_sets(reported.codec)) {
    // NVDEC's parser leaves out a crop at the left or top, which libavcodec's counts.
    HeaderParser parser(setup.track);
    const AVCodecParserContext& parsed = parser.parse(setup.headers.in_front_of(packet));
    if (parsed.width > 0 && parsed.width <= area.right) sequence.width = parsed.width;
    if (parsed.height > 0 && parsed.height <= area.bottom) sequence.height = parsed.height;
  }
  sequence.left = area.right - sequence.width;
  sequence.top = area.bottom - sequence.height;
  if (sequence.left < 0 || sequence.top < 0 || sequence.width < 1 || sequence.height < 1 ||
      static_cast<unsigned>(area.right) > sequence.needed.width ||
      static_cast<unsigned>(area.bottom) > sequence.needed.height) {
    fail(ErrorCode::unsupported, "the stream's crop lies outside its picture");
  }

  sequence.appearance = appearance_of(reported, area.right - area.left, area.bottom - area.top);
  const bool is_rgb = sequence.appearance.color.matrix == ColorMatrix::rgb ||
                      setup.track.video.format.layout == Layout::rgb_planar;
  if (is_rgb && sequence.format.layout == Layout::yuv444) sequence.format.layout = Layout::rgb_planar;
  return sequence;
}

}  // namespace cuvio::detail
