#include "read/clip_reading.hpp"

#include <utility>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "frame/layout_traits.hpp"
#include "read/batch_reading.hpp"
#include "read/clip_sampling.hpp"
#include "transform/plan.hpp"

namespace cuvio::detail {
namespace {

constexpr std::size_t max_bad_sources_in_a_row = 16;

bool blames_the_source(const Error& error) {
  switch (error.code()) {
    case ErrorCode::invalid_argument:  // Such as a crop or a track that this video does not have.
    case ErrorCode::out_of_range:
    case ErrorCode::io:
    case ErrorCode::invalid_data:
    case ErrorCode::unsupported:
    case ErrorCode::timed_out:
    case ErrorCode::ffmpeg:
      return true;
    default:
      return false;
  }
}

PictureDescription uncropped(const VideoDescription& video, const TransformOptions& transform) {
  if (video.width <= 0 || video.height <= 0)
    fail(ErrorCode::invalid_data, "it does not tell its pictures' size");
  return make_plan({video.format, video.width, video.height, video.appearance},
                   {.upright = transform.upright})
      .target;
}

}  // namespace

ClipReading::ClipReading(std::vector<ClipSource> sources, ClipLoaderOptions options)
    : sources_(std::move(sources)), options_(std::move(options)) {
  ReaderOptions& reader = options_.reader;
  if (!reader.transform.format) reader.transform.format = PixelFormat{Layout::rgb_planar, Sample::u8};
  reader.on_other_packet = nullptr;
  validate(reader);
  validate(sources_, options_);
  reader.context = resolve(reader.context, reader.backend);
}

std::size_t ClipReading::clip_bytes() const {
  const TransformOptions& transform = options_.reader.transform;
  return picture_bytes(transform.format.value(), transform.width, transform.height) *
         options_.frames_per_clip;
}

ClipOutcome ClipReading::read(std::size_t source, std::int64_t epoch, Place place,
                              const std::stop_token& stop) const {
  ClipOutcome outcome;
  Dice replacements(options_.seed, epoch, source, Dice::Purpose::replacement);
  for (;; source = replacements.below(std::ssize(sources_))) {
    try {
      naming(sources_[source].input.name(), [&] { read_source(source, epoch, place, stop, outcome); });
      return outcome;
    } catch (const Error& error) {
      if (options_.bad_source == BadSource::raise || !blames_the_source(error)) throw;
      outcome.failures.push_back({source, error});
      if (options_.bad_source == BadSource::skip) return outcome;
      if (outcome.failures.size() < max_bad_sources_in_a_row) continue;
      throw Error(error.code(),
                  fmt::format("{}; the {} sources that were tried before it were bad too", error.what(),
                              max_bad_sources_in_a_row - 1),
                  error.status());
    }
  }
}

void ClipReading::read_source(std::size_t number, std::int64_t epoch, Place place,
                              const std::stop_token& stop, ClipOutcome& outcome) const {
  const ClipSource& source = sources_[number];
  const auto dice = [&](Dice::Purpose purpose) { return Dice(options_.seed, epoch, number, purpose); };
  Demuxer demuxer(source.input, {.stop = stop});
  ReaderOptions reading = options_.reader;
  TransformOptions& transform = reading.transform;
  if (source.crop) {
    transform.crop = source.crop;
  } else if (options_.random_crop) {
    transform.crop = draw_crop(uncropped(chosen_track(demuxer, reading).video, transform),
                               *options_.random_crop, dice(Dice::Purpose::crop));
  }
  LoadedClip clip{.source = number, .crop = transform.crop};
  clip.mirror =
      source.mirror.value_or(dice(Dice::Purpose::mirror).between(0, 1) < options_.mirror_probability);
  transform.turn.mirror = transform.turn.mirror != clip.mirror;

  Reader reader(demuxer, {}, reading);
  const std::stop_callback on_stop(stop, [&] { reader.interrupt(); });
  choose_frames(clip, source, reader.index(), options_, dice(Dice::Purpose::frames));
  reader.select(clip.frames, Waiting::as_decoded);
  outcome.properties = BatchReading(reader).fill(clip.frames.size(), place.data, clip_bytes(), place.stream);
  outcome.clip = std::move(clip);
}

}  // namespace cuvio::detail
