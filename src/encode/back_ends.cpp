#include "encode/back_ends.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "context/context_state.hpp"
#include "context/ledger.hpp"
#include "driver/cuda.hpp"
#include "encode/compression_options.hpp"
#include "encode/libavcodec/choice.hpp"
#include "encode/parallel_gops.hpp"

namespace cuvio {
namespace detail {
namespace {

struct BackEnd {
  std::string_view name;

  /// Throws, with the reason, if it cannot do the job.
  std::unique_ptr<EncodeSession> (*open)(const EncodeSettings&, Codec);

  Backend backend = Backend::automatic;  ///< The value that asks for this one alone, if there is one.
  std::optional<Codec> only_codec = {};
  bool on_gpu = false;  ///< Then it runs on a CPU context only if it is named.

  /// Why software would serve a job better, though this could do it; empty if it would not.
  std::string (*reason_for_software)(const EncodeSettings&, Codec) = nullptr;
};

std::string nvenc_loses_fields(const EncodeSettings& settings, Codec codec) {
  const bool interlaced = settings.video.appearance.field_order != FieldOrder::progressive;
  if (!interlaced || codec != Codec::h264 || avcodec_find_encoder_by_name("libx264") == nullptr) return "";
  return "NVENC would not mark the video as interlaced; deinterlace it, or ask for NVENC";
}

/// The CUDA encoder has hundreds of buffers, and to free each would wait for the whole GPU. So the context
/// keeps them for the next clip: enough for 1080p, on a card that will not miss that.
std::unique_ptr<EncodeSession> open_cuda_with_spares(const EncodeSettings& settings, Codec codec) {
  constexpr std::size_t most_bytes = std::size_t{3} << 30;
  const Context& context = settings.context;
  std::unique_ptr<EncodeSession> session = open_cuda(settings, codec);
  if (!context.is_gpu()) return session;
  std::size_t card_bytes = 0;
  check(cuda().cuDeviceTotalMem(&card_bytes, ContextState::of(context).driver_device()),
        "measure GPU memory");
  Ledger::of(context).keep_spares_up_to(std::min(most_bytes, card_bytes / 16));
  return session;
}

// In order of preference.
constexpr BackEnd back_ends[] = {
    {.name = "nvenc",
     .open = open_nvenc,
     .backend = Backend::hardware,
     .on_gpu = true,
     .reason_for_software = nvenc_loses_fields},
    {.name = "cuda", .open = open_cuda_with_spares, .only_codec = Codec::h264, .on_gpu = true},
    {.name = "software", .open = open_libavcodec, .backend = Backend::software},
};

constexpr std::string_view any_back_end = "auto";
constexpr std::string_view any_on_gpu = "gpu";

const BackEnd* back_end_named(const std::string& encoder) {
  const BackEnd* const found = std::ranges::find(back_ends, lower_case(encoder), &BackEnd::name);
  return found == std::end(back_ends) ? nullptr : found;
}

/// The back ends to try, in order, for a name that is not libavcodec's.
std::vector<const BackEnd*> allowed_by(const std::string& encoder, Backend backend) {
  const BackEnd* const named = back_end_named(encoder);
  const bool needs_gpu = lower_case(encoder) == any_on_gpu;
  std::vector<const BackEnd*> allowed;
  for (const BackEnd& each : back_ends) {
    const bool meant = named != nullptr ? &each == named : each.on_gpu || !needs_gpu;
    if (meant && (backend == Backend::automatic || backend == each.backend)) allowed.push_back(&each);
  }
  return allowed;
}

/// Throws the reason why a back end on the GPU that was not named is passed over.
void require_worth_trying(const BackEnd& back_end, const EncodeSettings& settings, Codec codec,
                          bool software_follows) {
  std::string reason;
  if (!settings.compression.libavcodec_options.empty()) {
    reason = "options for libavcodec were given";
  } else if (software_follows && back_end.reason_for_software != nullptr) {
    reason = back_end.reason_for_software(settings, codec);
  }
  if (!reason.empty()) throw Error(ErrorCode::unsupported, reason);
  if (!settings.context.is_gpu()) throw Error(ErrorCode::unavailable, why_no_gpu(settings.context));
}

OpenedSession open_first(const std::vector<const BackEnd*>& allowed, const EncodeSettings& settings,
                         Codec codec, bool named) {
  const bool software_follows = !allowed.back()->on_gpu;
  std::string reasons;
  for (auto next = allowed.begin();; ++next) {
    const BackEnd& back_end = **next;
    try {
      if (back_end.on_gpu && !named) require_worth_trying(back_end, settings, codec, software_follows);
      return {back_end.open(settings, codec), reasons,
              [&back_end, codec](const EncodeSettings& again) { return back_end.open(again, codec); }};
    } catch (const Error& error) {
      const bool is_last = *next == allowed.back();
      const bool ends_all = error.code() == ErrorCode::context_lost || error.code() == ErrorCode::cancelled;
      if (ends_all || (is_last && (reasons.empty() || software_follows))) throw;
      if (!reasons.ends_with(error.what()))
        reasons += (reasons.empty() ? "" : "; ") + std::string(error.what());
      if (is_last) throw Error(error.code(), reasons);
    }
  }
}

[[noreturn]] void fail_as_ruled_out(const EncoderOptions& options) {
  fail(ErrorCode::invalid_argument, "the encoder {} is one that the back end asked for, {}, rules out",
       options.encoder, options.backend == Backend::hardware ? "hardware" : "software");
}

OpenedSession open_one_session(const EncodeSettings& settings, const EncoderOptions& options) {
  const std::optional<Codec> codec = codec_named(codec_asked_for(options));
  if (names_libavcodec_encoder(options.encoder)) {
    const bool on_gpu = takes_cuda_frames(find_encoder(options.encoder));
    if (options.backend == (on_gpu ? Backend::software : Backend::hardware)) fail_as_ruled_out(options);
    const auto open = [name = options.encoder](const EncodeSettings& each) { return open_named(each, name); };
    return {open(settings), "", open};
  }

  std::vector<const BackEnd*> allowed = allowed_by(options.encoder, options.backend);
  std::erase_if(allowed, [&](const BackEnd* each) { return each->only_codec && each->only_codec != codec; });
  if (allowed.empty()) fail_as_ruled_out(options);
  OpenedSession opened = open_first(allowed, settings, *codec, back_end_named(options.encoder) != nullptr);
  if (!opened.fallback_reason.empty()) {
    // With no GPU at all, that has been said already. Staying on the GPU is no news.
    log(settings.context.is_gpu() && !opened.session->backend().hardware ? LogLevel::notice : LogLevel::debug,
        "encoding with {}: {}", opened.session->backend().name, opened.fallback_reason);
  }
  return opened;
}

}  // namespace

bool names_libavcodec_encoder(const std::string& encoder) {
  const std::string name = lower_case(encoder);
  return !name.empty() && name != any_back_end && name != any_on_gpu && back_end_named(name) == nullptr;
}

std::optional<std::string> only_codec_of(const std::string& encoder) {
  if (names_libavcodec_encoder(encoder)) return avcodec_get_name(find_encoder(encoder).id);
  const BackEnd* const named = back_end_named(encoder);
  if (named == nullptr || !named->only_codec) return std::nullopt;
  return to_string(*named->only_codec);
}

std::string codec_asked_for(const EncoderOptions& options) {
  const std::string wanted = to_string(options.codec.value_or(Codec::h264));
  std::string codec = only_codec_of(options.encoder).value_or(wanted);
  if (options.codec && wanted != codec) {
    fail(ErrorCode::invalid_argument, "{} encodes {}, not {}", options.encoder, codec, wanted);
  }
  return codec;
}

Backend backend_asked_for(const EncoderOptions& options) {
  if (options.backend != Backend::automatic) return options.backend;
  if (const BackEnd* const named = back_end_named(options.encoder)) return named->backend;
  return lower_case(options.encoder) == any_on_gpu ? Backend::hardware : Backend::automatic;
}

OpenedSession open_session(const EncodeSettings& settings, const EncoderOptions& options) {
  if (settings.compression.parallel_gops.value_or(1) == 1) return open_one_session(settings, options);
  OpenedSession one;
  const auto choose = [&](const EncodeSettings& each) {
    one = open_one_session(each, options);
    return std::move(one.session);
  };
  std::unique_ptr<EncodeSession> all = open_parallel_gops(
      settings, choose, [&](const EncodeSettings& each) { return one.open_another(each); });
  return {std::move(all), one.fallback_reason, [open = one.open_another](const EncodeSettings& again) {
            return open_parallel_gops(again, open, open);
          }};
}

}  // namespace detail

std::vector<std::string> encoder_names() {
  std::vector<std::string> names{std::string(detail::any_back_end), std::string(detail::any_on_gpu)};
  for (const detail::BackEnd& each : detail::back_ends) names.emplace_back(each.name);
  return names;
}

bool may_encode_on_gpu(const std::string& encoder, Backend backend) {
  using namespace detail;
  if (names_libavcodec_encoder(encoder)) return takes_cuda_frames(find_encoder(encoder));
  return std::ranges::any_of(allowed_by(encoder, backend), &BackEnd::on_gpu);
}

}  // namespace cuvio
