#include "nvenc/session.hpp"

#include <utility>

#include "nvenc/fields.hpp"

namespace cuvio::doubles::nvenc {

Session::Session(CUcontext context, const Settings& settings)
    : gpu_(context), card_(settings), record_(std::make_shared<SessionRecord>()) {
  record_->context = context;
}

Census Session::census() const {
  Census census{{"registration", registrations_.size()},
                {"mapping", mappings_.size()},
                {"input buffer", host_inputs_.size()},
                {"bitstream buffer", bitstreams_.size()}};
  std::erase_if(census, [](const auto& entry) { return entry.second == 0; });
  return census;
}

void Session::get_preset(const GUID& codec, const GUID& preset, NV_ENC_TUNING_INFO tuning,
                         NV_ENC_PRESET_CONFIG& out) {
  checked(&out.presetCfg, NV_ENC_CONFIG_VER) = card_.preset(card_.codec(codec), preset, tuning);
  preset_tuning_ = tuning;
}

Setup Session::accept(const NV_ENC_INITIALIZE_PARAMS& init, NV_ENC_CONFIG& config,
                      const std::string& prefix) {
  const Codec codec = card_.codec(init.encodeGUID);
  config = init.encodeConfig != nullptr ? checked(init.encodeConfig, NV_ENC_CONFIG_VER)
                                        : card_.preset(codec, init.presetGUID, init.tuningInfo);
  valid(init.tuningInfo == preset_tuning_.value_or(init.tuningInfo), "the tuning differs from the preset's");
  const Setup setup = interpret(codec, init, config);
  card_.check(init, config, setup);
  dump(codec, init, config, prefix, record_->fields);
  return setup;
}

void Session::initialize(const NV_ENC_INITIALIZE_PARAMS& init) {
  check_current();
  in_order(!setup_, "the session is already initialized");
  setup_ = accept(init, config_, "init.");
  init_ = init;
}

void Session::check_ready() const {
  require(setup_.has_value(), NV_ENC_ERR_ENCODER_NOT_INITIALIZED, "the session is not initialized");
  check_current();
}

void Session::get_headers(NV_ENC_SEQUENCE_PARAM_PAYLOAD& payload) const {
  require(setup_.has_value(), NV_ENC_ERR_ENCODER_NOT_INITIALIZED, "the session is not initialized");
  require(payload.spsppsBuffer != nullptr && payload.outSPSPPSPayloadSize != nullptr, NV_ENC_ERR_INVALID_PTR,
          "an output is null");
  const Bytes headers = sequence_headers(*setup_);
  require(headers.size() <= payload.inBufferSize, NV_ENC_ERR_NOT_ENOUGH_BUFFER, "the buffer is too small");
  std::memcpy(payload.spsppsBuffer, headers.data(), headers.size());
  *payload.outSPSPPSPayloadSize = static_cast<std::uint32_t>(headers.size());
}

void Session::reconfigure(const NV_ENC_RECONFIGURE_PARAMS& change) {
  const NV_ENC_INITIALIZE_PARAMS& init = checked(&change.reInitEncodeParams, NV_ENC_INITIALIZE_PARAMS_VER);
  const std::string prefix = "reconfigure[" + std::to_string(reconfigures_++) + "].";
  NV_ENC_CONFIG config{};
  const Setup setup = accept(init, config, prefix);
  record_->fields[prefix + "resetEncoder"] = change.resetEncoder != 0 ? "1" : "0";
  record_->fields[prefix + "forceIDR"] = change.forceIDR != 0 ? "1" : "0";

  valid(setup.codec == setup_->codec && setup.pixel_format() == setup_->pixel_format(),
        "the format cannot change");
  valid(config.gopLength == config_.gopLength && config.frameIntervalP == config_.frameIntervalP &&
            setup.idr_period == setup_->idr_period,
        "the GOP structure cannot change");
  valid(init.maxEncodeWidth == init_.maxEncodeWidth && init.maxEncodeHeight == init_.maxEncodeHeight,
        "the maximum size cannot change");
  const bool resized = setup.width != setup_->width || setup.height != setup_->height;
  valid(!resized || (init.encodeWidth <= init.maxEncodeWidth && init.encodeHeight <= init.maxEncodeHeight),
        "the new size exceeds maxEncodeWidth or maxEncodeHeight");
  const bool new_rate = config.rcParams.averageBitRate != config_.rcParams.averageBitRate ||
                        config.rcParams.maxBitRate != config_.rcParams.maxBitRate;
  require(!new_rate || card_.cap(setup.codec, NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE) != 0,
          NV_ENC_ERR_UNSUPPORTED_PARAM, "goes beyond NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE");
  setup_ = setup;
  config_ = config;
  force_idr_ = force_idr_ || resized || change.forceIDR != 0 || change.resetEncoder != 0;
}

void* Session::create_bitstream() { return bitstreams_.emplace(new_handle(), Bitstream{}).first->first; }

Session::Bitstream& Session::bitstream(void* handle) {
  return find(bitstreams_, handle, NV_ENC_ERR_INVALID_PARAM, "no such bitstream buffer");
}

void Session::destroy_bitstream(void* handle) {
  const bool in_use = bitstream(handle).locked || held(handle);
  bitstreams_.erase(handle);
  in_order(!in_use, "the bitstream buffer is locked or awaits output");
}

bool Session::held(const void* input_or_output) const {
  return std::any_of(slots_.begin(), slots_.end(), [&](const Slot& slot) {
    return !slot.flushed && (slot.input == input_or_output || slot.output == input_or_output);
  });
}

void Session::check_picture(const NV_ENC_PIC_PARAMS& picture) {
  const auto uses_it = [&](const Slot& slot) { return slot.output == picture.outputBitstream; };
  in_order(!bitstream(picture.outputBitstream).locked && std::none_of(slots_.begin(), slots_.end(), uses_it),
           "the bitstream buffer is still in use");
  valid(picture.pictureStruct == NV_ENC_PIC_STRUCT_FRAME, "pictureStruct is not a frame");
  valid(picture.completionEvent == nullptr, "Linux has no completion events");
  valid(!NVENC_AT_LEAST(12, 2) || picture.frameIdx == submitted_, "frameIdx does not count from zero");
}

void Session::encode(const NV_ENC_PIC_PARAMS& picture) {
  check_picture(picture);
  const Bytes pixels = read_input(picture);
  dump(setup_->codec, picture, "picture[" + std::to_string(submitted_) + "].", record_->fields);

  const bool forced =
      std::exchange(force_idr_, false) || (picture.encodePicFlags & NV_ENC_PIC_FLAG_FORCEIDR) != 0;
  if (group_ && (forced || group_->gop.size() >= setup_->idr_period)) close_group();
  const bool idr = !group_;
  if (idr) group_ = std::make_shared<Group>(Group{Gop(*setup_)});
  const bool with_headers = (picture.encodePicFlags & NV_ENC_PIC_FLAG_OUTPUT_SPSPPS) != 0 ||
                            (idr && setup_->repeat_headers) || (submitted_ == 0 && setup_->first_headers);
  group_->pictures.push_back({picture.inputTimeStamp, picture.inputDuration, submitted_++, with_headers});
  slots_.push_back({picture.inputBuffer, picture.outputBitstream, group_, group_->gop.size()});

  Libav<AVFrame> frame = group_->gop.blank_frame();
  convert(pixels, input_format(picture.bufferFmt), *frame);
  const bool codable = group_->gop.add(std::move(frame));
  if (!codable || submitted_ <= static_cast<std::uint32_t>(setup_->lookahead))
    throw Refusal{NV_ENC_ERR_NEED_MORE_INPUT};
  for (Slot& slot : slots_) slot.lockable = true;
}

void Session::close_group() { std::exchange(group_, nullptr)->gop.close(); }

void Session::end_stream() {
  for (Slot& slot : slots_) slot.lockable = slot.flushed = true;
  if (group_) close_group();
}

void Session::lock_bitstream(NV_ENC_LOCK_BITSTREAM& lock) {
  Bitstream& output = bitstream(lock.outputBitstream);
  in_order(!output.locked, "the bitstream buffer is already locked");
  in_order(!slots_.empty() && slots_.front().output == lock.outputBitstream,
           "bitstreams must be locked in the order of submission");
  in_order(slots_.front().lockable, "the picture got NEED_MORE_INPUT, and no success has followed");
  const Slot slot = std::move(slots_.front());
  slots_.pop_front();

  const Gop::Packet& packet = slot.group->gop.packet(slot.number);
  const Submitted& picture = slot.group->pictures.at(packet.picture);
  output = {picture.with_headers ? slot.group->gop.headers() : Bytes{}, true};
  output.bytes.insert(output.bytes.end(), packet.bytes.begin(), packet.bytes.end());
  lock.bitstreamBufferPtr = output.bytes.data();
  lock.bitstreamSizeInBytes = static_cast<std::uint32_t>(output.bytes.size());
  if (setup_->codec != Codec::av1 || card_.settings().av1_has_timestamps)
    lock.outputTimeStamp = picture.timestamp;
  lock.outputDuration = picture.duration;
  lock.frameIdx = picture.index;
  lock.pictureType = packet.type;
  lock.pictureStruct = NV_ENC_PIC_STRUCT_FRAME;
  lock.frameAvgQP = static_cast<std::uint32_t>(setup_->qp);
  lock.numSlices = 1;
}

void Session::unlock_bitstream(void* handle) {
  Bitstream& output = bitstream(handle);
  in_order(output.locked, "the bitstream buffer is not locked");
  output.locked = false;
  std::fill(output.bytes.begin(), output.bytes.end(), 0xdd);  // Spoils a pointer that the client kept.
}

}  // namespace cuvio::doubles::nvenc
