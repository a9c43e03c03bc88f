#include "h264/headers.hpp"

#include <algorithm>
#include <cstring>

#include "ffmpeg/av.hpp"
#include "h264/bit_writer.hpp"

namespace cuvio::detail::h264 {
namespace {

enum UnitType { other_slice = 1, key_slice = 5, sequence_set = 7, picture_set = 8, filler = 12 };

constexpr int usual_qp = 26;
constexpr int weight_bits = 6;

int columns_of(const Configuration& configuration) { return divide_up(configuration.video.width, 16); }
int rows_of(const Configuration& configuration) { return divide_up(configuration.video.height, 16); }

/// The count rises by 2 a frame, and that of one reference may be two groups from the next one's.
int order_bits(const Parameters& parameters) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(4 * (parameters.b_frames + 1)))) + 1;
}

void append_unit(int importance, UnitType type, ByteSpan payload, ByteVector& units) {
  // Parameter sets and the first unit of a picture need the long start code.
  units.insert(units.end(), {0, 0, 0, 1, static_cast<std::uint8_t>(importance << 5 | type)});
  append_escaped(payload, units);
}

void write_color(const Color& color, BitWriter& out) {
  const bool described = color.primaries != ColorPrimaries::unspecified ||
                         color.transfer != ColorTransfer::unspecified ||
                         color.matrix != ColorMatrix::unspecified;
  const bool signalled = described || color.range != ColorRange::unspecified;
  out.flag(signalled);
  if (signalled) {
    out.bits(3, 5);  // video_format: unspecified
    out.flag(color.range == ColorRange::full);
    out.flag(described);
  }
  if (described) {
    out.bits(8, static_cast<int>(color.primaries));
    out.bits(8, static_cast<int>(color.transfer));
    // The standard allows RGB in 4:4:4 only.
    out.bits(8, static_cast<int>(color.matrix == ColorMatrix::rgb ? ColorMatrix::unspecified : color.matrix));
  }
  const bool sited = color.siting != ChromaSiting::unspecified;
  out.flag(sited);
  for (int field = 0; sited && field < 2; ++field) out.unsigned_code(static_cast<int>(color.siting) - 1);
}

/// Annex E.
void write_usability(const Configuration& configuration, BitWriter& out) {
  const VideoDescription& video = configuration.video;
  int width = 0;
  int height = 0;
  av_reduce(&width, &height, video.appearance.pixel_aspect.num, video.appearance.pixel_aspect.den, 0xffff);
  out.flag(true);
  out.bits(8, width == height ? 1 : 255);
  if (width != height) out.bits(32, std::int64_t{width} << 16 | height);
  out.flag(false);  // overscan_info_present_flag
  write_color(video.appearance.color, out);

  out.flag(true);  // timing_info_present_flag
  out.bits(32, video.frame_rate.den);
  out.bits(32, std::int64_t{2} * video.frame_rate.num);
  out.bits(4, 0);  // No fixed frame rate, no HRD parameters, and no picture structure.

  out.flag(true);         // bitstream_restriction_flag
  out.flag(true);         // motion_vectors_over_pic_boundaries_flag
  out.unsigned_code(0);   // max_bytes_per_pic_denom
  out.unsigned_code(0);   // max_bits_per_mb_denom
  out.unsigned_code(13);  // log2_max_mv_length_horizontal
  out.unsigned_code(11);  // log2_max_mv_length_vertical
  out.unsigned_code(reorder_delay(configuration.parameters));
  out.unsigned_code(stored_pictures(configuration.parameters));
}

/// Section 7.3.2.1.1.
ByteVector sequence_parameters(const Configuration& configuration) {
  const Parameters& parameters = configuration.parameters;
  BitWriter out;
  out.bits(8, 100);  // High profile
  out.bits(8, 0);
  out.bits(8, level_for(configuration).number);
  out.unsigned_code(0);  // seq_parameter_set_id
  out.unsigned_code(1);  // 4:2:0
  out.unsigned_code(0);  // 8 bits of luma
  out.unsigned_code(0);  // and of chroma
  out.bits(2, 0);        // No transform bypass, and no scaling matrix.
  out.unsigned_code(frame_number_bits(parameters) - 4);
  out.unsigned_code(parameters.b_frames > 0 ? 0 : 2);  // pic_order_cnt_type
  if (parameters.b_frames > 0) out.unsigned_code(order_bits(parameters) - 4);
  out.unsigned_code(stored_pictures(parameters));
  out.flag(false);  // gaps_in_frame_num_value_allowed_flag
  out.unsigned_code(columns_of(configuration) - 1);
  out.unsigned_code(rows_of(configuration) - 1);
  out.flag(true);  // frame_mbs_only_flag
  out.flag(true);  // direct_8x8_inference_flag
  const int right = 16 * columns_of(configuration) - configuration.video.width;
  const int bottom = 16 * rows_of(configuration) - configuration.video.height;
  out.flag(right + bottom > 0);
  if (right + bottom > 0) {
    for (const int margin : {0, right, 0, bottom}) out.unsigned_code(margin / 2);
  }
  out.flag(true);
  write_usability(configuration, out);
  return std::move(out).with_stop_bit();
}

/// Section 7.3.2.2.
ByteVector picture_parameters(const Parameters& parameters) {
  BitWriter out;
  out.unsigned_code(0);  // pic_parameter_set_id
  out.unsigned_code(0);  // seq_parameter_set_id
  out.flag(true);        // CABAC
  out.flag(false);       // bottom_field_pic_order_in_frame_present_flag
  out.unsigned_code(0);  // One slice group.
  out.unsigned_code(parameters.b_references - 1);
  out.unsigned_code(0);
  out.flag(true);  // P slices carry weights,
  out.bits(2, 2);  // and those of B slices are implicit.
  out.signed_code(usual_qp - 26);
  out.signed_code(0);  // pic_init_qs_minus26
  out.signed_code(parameters.chroma_offset);
  out.flag(parameters.alpha_offset != 0 || parameters.beta_offset != 0);
  out.bits(2, 0);   // No constrained intra prediction, and no redundant pictures.
  out.flag(true);   // transform_8x8_mode_flag
  out.flag(false);  // pic_scaling_matrix_present_flag
  out.signed_code(parameters.chroma_offset);
  return std::move(out).with_stop_bit();
}

/// Section 7.3.3.1. Each entry is named by its distance from the one before.
void write_list(const Slice& slice, int list, BitWriter& out) {
  out.flag(slice.reorders[list]);
  if (!slice.reorders[list]) return;
  std::int64_t last = slice.own.frame_number;
  for (const StoredPicture& entry : slice.lists[list]) {
    out.unsigned_code(entry.frame_number < last ? 0 : 1);
    out.unsigned_code(std::abs(entry.frame_number - last) - 1);
    last = entry.frame_number;
  }
  out.unsigned_code(3);
}

/// Section 7.3.3.2.
void write_weights(const PictureJob& job, BitWriter& out) {
  for (int turn = 0; turn < 2; ++turn) out.unsigned_code(job.weighted ? weight_bits : 0);
  for (int index = 0; index < job.counts[0]; ++index) {
    for (int plane = 0; plane < 3; ++plane) {
      if (plane < 2) out.flag(job.weighted);
      if (!job.weighted) continue;
      out.signed_code(job.references[0][index].weights[plane].scale);
      out.signed_code(job.references[0][index].weights[plane].offset);
    }
  }
}

void write_references(const Parameters& parameters, const Slice& slice, const PictureJob& job,
                      BitWriter& out) {
  const int lists = job.type == SliceType::b ? 2 : 1;
  if (lists == 2) out.flag(true);  // direct_spatial_mv_pred_flag
  const bool overrides = job.counts[0] != parameters.b_references || job.counts[1] > 1;
  out.flag(overrides);
  for (int list = 0; overrides && list < lists; ++list) out.unsigned_code(job.counts[list] - 1);
  for (int list = 0; list < lists; ++list) write_list(slice, list, out);
  if (lists == 1) write_weights(job, out);
}

/// Section 7.3.3.3.
void write_marking(const Picture& picture, const Slice& slice, BitWriter& out) {
  if (picture.role == Role::leaf) return;
  if (picture.role == Role::key) return out.bits(2, 0);
  out.flag(slice.evicts.has_value());
  if (!slice.evicts) return;
  out.unsigned_code(1);
  out.unsigned_code(slice.own.frame_number - *slice.evicts - 1);
  out.unsigned_code(0);
}

/// Section 7.3.3.
ByteVector slice_header(const Parameters& parameters, const Picture& picture, const Slice& slice,
                        const PictureJob& job, int qp) {
  BitWriter out;
  out.unsigned_code(0);  // first_mb_in_slice
  out.unsigned_code(static_cast<int>(job.type));
  out.unsigned_code(0);  // pic_parameter_set_id
  out.bits(frame_number_bits(parameters), slice.own.frame_number);
  if (picture.role == Role::key) out.unsigned_code(slice.key_parity);
  if (parameters.b_frames > 0) out.bits(order_bits(parameters), 2 * slice.order);
  if (picture.role != Role::key) write_references(parameters, slice, job, out);
  write_marking(picture, slice, out);
  if (picture.role != Role::key)
    out.unsigned_code(picture.is_anchor() ? parameters.cabac_set : parameters.b_cabac_set);
  out.signed_code(qp - usual_qp);
  if (parameters.alpha_offset != 0 || parameters.beta_offset != 0) {
    out.unsigned_code(0);  // disable_deblocking_filter_idc
    out.signed_code(parameters.alpha_offset);
    out.signed_code(parameters.beta_offset);
  }
  return std::move(out).aligned();
}

}  // namespace

const standard::Level& level_for(const Configuration& configuration) {
  constexpr double unit = 1250;
  const int frame = columns_of(configuration) * rows_of(configuration);
  const int side = std::max(columns_of(configuration), rows_of(configuration));
  const auto holds = [&](const standard::Level& level) {
    return frame <= level.frame_macroblocks && side * side <= 8 * level.frame_macroblocks &&
           frame * configuration.video.frame_rate.value() <= level.macroblocks_per_second &&
           frame * stored_pictures(configuration.parameters) <= level.stored_macroblocks &&
           configuration.rates.max <= unit * level.bitrate &&
           configuration.rates.buffer <= unit * level.buffer;
  };
  return *std::find_if(std::begin(standard::levels), std::end(standard::levels) - 1, holds);
}

ByteVector parameter_sets(const Configuration& configuration) {
  ByteVector units;
  append_unit(3, sequence_set, sequence_parameters(configuration), units);
  append_unit(3, picture_set, picture_parameters(configuration.parameters), units);
  return units;
}

ByteVector access_unit(const Configuration& configuration, const Picture& picture, const Slice& slice,
                       const PictureJob& job, const CodedSlice& coded) {
  const bool is_key = picture.role == Role::key;
  ByteVector units;
  if (is_key && configuration.repeat_headers) units = parameter_sets(configuration);
  if (is_key) {
    for (const SeiMessage& message : configuration.key_frame_messages) {
      units.push_back(0);
      Framing().append(sei_unit(NalCodec::h264, message), units);
    }
  }
  ByteVector payload = slice_header(configuration.parameters, picture, slice, job, coded.report.slice_qp);
  payload.insert(payload.end(), coded.data.begin(), coded.data.end());
  append_unit(3 - static_cast<int>(picture.role), is_key ? key_slice : other_slice, payload, units);

  // Section 9.3.4.6: a picture with too many bins for its size is padded with cabac_zero_word.
  const std::int64_t free_bins = std::int64_t{96} * columns_of(configuration) * rows_of(configuration);
  for (std::int64_t bytes = std::ssize(payload); 3 * (coded.report.bins - free_bins) > 32 * bytes;
       bytes += 3) {
    units.insert(units.end(), {0, 0, 3});
  }
  return units;
}

void append_filler(std::size_t bytes, ByteVector& units) {
  ByteVector payload(bytes - smallest_filler + 1, 0xff);
  payload.back() = 0x80;
  append_unit(0, filler, payload, units);
}

}  // namespace cuvio::detail::h264
