#include "nvenc/fields.hpp"

#include <utility>

#include "nvenc/card.hpp"

// Writes each named member of `from` that this version of the headers has.
#define FIELDS(...) RESCAN(RESCAN(RESCAN(RESCAN(EACH_FIELD(__VA_ARGS__)))))
#define EACH_FIELD(name, ...)                                        \
  if constexpr (requires { from.name; }) to.write(#name, from.name); \
  __VA_OPT__(MORE_FIELDS LATER(__VA_ARGS__))
#define MORE_FIELDS() EACH_FIELD
#define LATER ()
#define RESCAN(...) RESCAN_4(RESCAN_4(RESCAN_4(RESCAN_4(__VA_ARGS__))))
#define RESCAN_4(...) AGAIN(AGAIN(AGAIN(AGAIN(__VA_ARGS__))))
#define AGAIN(...) __VA_ARGS__

namespace cuvio::doubles::nvenc {
namespace {

std::string name_of(const GUID& guid) {
  const std::pair<GUID, const char*> names[] = {
    {NV_ENC_CODEC_H264_GUID, "H264"},
    {NV_ENC_CODEC_HEVC_GUID, "HEVC"},
    {NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID, "AUTOSELECT"},
    {NV_ENC_H264_PROFILE_BASELINE_GUID, "BASELINE"},
    {NV_ENC_H264_PROFILE_MAIN_GUID, "MAIN"},
    {NV_ENC_H264_PROFILE_HIGH_GUID, "HIGH"},
    {NV_ENC_H264_PROFILE_HIGH_444_GUID, "HIGH_444"},
    {NV_ENC_HEVC_PROFILE_MAIN_GUID, "MAIN"},
    {NV_ENC_HEVC_PROFILE_MAIN10_GUID, "MAIN10"},
    {NV_ENC_HEVC_PROFILE_FREXT_GUID, "FREXT"},
#if NVENC_AT_LEAST(12, 0)
    {NV_ENC_CODEC_AV1_GUID, "AV1"},
    {NV_ENC_AV1_PROFILE_MAIN_GUID, "MAIN"},
#endif
#if NVENC_AT_LEAST(13, 0)
    {NV_ENC_H264_PROFILE_HIGH_10_GUID, "HIGH_10"},
    {NV_ENC_H264_PROFILE_HIGH_422_GUID, "HIGH_422"},
#endif
  };
  for (const auto& [known, name] : names) {
    if (same(known, guid)) return name;
  }
  const std::vector<GUID> presets = Card::presets();
  for (std::size_t i = 0; i < presets.size(); ++i) {
    if (same(presets[i], guid)) return 'P' + std::to_string(i + 1);
  }
  return "unknown";
}

struct Writer {
  Fields& fields;
  std::string prefix;

  Writer operator/(const char* name) const { return {fields, prefix + name + '.'}; }
  void write(const char* name, long long value) const { fields[prefix + name] = std::to_string(value); }
  void write(const char* name, const GUID& guid) const { fields[prefix + name] = name_of(guid); }
  void write(const char* name, const NV_ENC_QP& qp) const {
    const Writer part = *this / name;
    part.write("qpIntra", qp.qpIntra);
    part.write("qpInterP", qp.qpInterP);
    part.write("qpInterB", qp.qpInterB);
  }
};

template <class Struct>
void dump_init(const Struct& from, const Writer& to) {
  FIELDS(encodeGUID, presetGUID, encodeWidth, encodeHeight, darWidth, darHeight, frameRateNum, frameRateDen,
         enableEncodeAsync, enablePTD, reportSliceOffsets, enableSubFrameWrite, enableExternalMEHints,
         enableMEOnlyMode, enableWeightedPrediction, splitEncodeMode, enableOutputInVidmem,
         enableReconFrameOutput, enableOutputStats, enableUniDirectionalB, privDataSize, maxEncodeWidth,
         maxEncodeHeight, tuningInfo, bufferFormat, numStateBuffers, outputStatsLevel);
}

template <class Struct>
void dump_config(const Struct& from, const Writer& to) {
  FIELDS(profileGUID, gopLength, frameIntervalP, monoChromeEncoding, frameFieldMode, mvPrecision);
}

template <class Struct>
void dump_rate_control(const Struct& from, const Writer& to) {
  FIELDS(rateControlMode, averageBitRate, maxBitRate, vbvBufferSize, vbvInitialDelay, enableMinQP,
         enableMaxQP, enableInitialRCQP, enableAQ, enableLookahead, disableIadapt, disableBadapt,
         enableTemporalAQ, zeroReorderDelay, enableNonRefP, strictGOPTarget, aqStrength, enableExtLookahead,
         temporallayerIdxMask, targetQuality, targetQualityLSB, lookaheadDepth, lowDelayKeyFrameScale,
         yDcQPIndexOffset, uDcQPIndexOffset, vDcQPIndexOffset, qpMapMode, multiPass, alphaLayerBitrateRatio,
         cbQPIndexOffset, crQPIndexOffset, lookaheadLevel, constQP, minQP, maxQP, initialRCQP);
}

template <class Struct>
void dump_vui(const Struct& from, const Writer& to) {
  FIELDS(overscanInfoPresentFlag, overscanInfo, videoSignalTypePresentFlag, videoFormat, videoFullRangeFlag,
         colourDescriptionPresentFlag, colourPrimaries, transferCharacteristics, colourMatrix,
         chromaSampleLocationFlag, chromaSampleLocationTop, chromaSampleLocationBot, bitstreamRestrictionFlag,
         timingInfoPresentFlag, numUnitInTicks, timeScale);
}

template <class Struct>
void dump_h264(const Struct& from, const Writer& to) {
  FIELDS(enableTemporalSVC, enableStereoMVC, hierarchicalPFrames, hierarchicalBFrames,
         outputBufferingPeriodSEI, outputPictureTimingSEI, outputAUD, disableSPSPPS, outputFramePackingSEI,
         outputRecoveryPointSEI, enableIntraRefresh, enableConstrainedEncoding, repeatSPSPPS, enableVFR,
         enableLTR, qpPrimeYZeroTransformBypassFlag, useConstrainedIntraPred, enableFillerDataInsertion,
         disableSVCPrefixNalu, enableScalabilityInfoSEI, singleSliceIntraRefresh, enableTimeCode, level,
         idrPeriod, separateColourPlaneFlag, disableDeblockingFilterIDC, numTemporalLayers, spsId, ppsId,
         adaptiveTransformMode, fmoMode, bdirectMode, entropyCodingMode, stereoMode, intraRefreshPeriod,
         intraRefreshCnt, maxNumRefFrames, sliceMode, sliceModeData, ltrNumFrames, ltrTrustMode,
         chromaFormatIDC, maxTemporalLayers, useBFramesAsRef, numRefL0, numRefL1, outputBitDepth,
         inputBitDepth, tfLevel);
  dump_vui(from.h264VUIParameters, to / "vui");
}

template <class Struct>
void dump_hevc(const Struct& from, const Writer& to) {
  FIELDS(level, tier, minCUSize, maxCUSize, useConstrainedIntraPred, disableDeblockAcrossSliceBoundary,
         outputBufferingPeriodSEI, outputPictureTimingSEI, outputAUD, enableLTR, disableSPSPPS, repeatSPSPPS,
         enableIntraRefresh, chromaFormatIDC, enableFillerDataInsertion, enableConstrainedEncoding,
         enableAlphaLayerEncoding, singleSliceIntraRefresh, outputRecoveryPointSEI, outputTimeCodeSEI,
         enableTemporalSVC, enableMVHEVC, outputHevc3DReferenceDisplayInfo, outputMaxCll,
         outputMasteringDisplay, idrPeriod, intraRefreshPeriod, intraRefreshCnt, maxNumRefFramesInDPB,
         ltrNumFrames, vpsId, spsId, ppsId, sliceMode, sliceModeData, maxTemporalLayersMinus1, ltrTrustMode,
         useBFramesAsRef, numRefL0, numRefL1, tfLevel, disableDeblockingFilterIDC, outputBitDepth,
         inputBitDepth, numTemporalLayers, numViews, pixelBitDepthMinus8);
  dump_vui(from.hevcVUIParameters, to / "vui");
}

template <class Struct>
void dump_av1(const Struct& from, const Writer& to) {
  FIELDS(level, tier, minPartSize, maxPartSize, outputAnnexBFormat, enableTimingInfo, enableDecoderModelInfo,
         enableFrameIdNumbers, disableSeqHdr, repeatSeqHdr, enableIntraRefresh, chromaFormatIDC,
         enableBitstreamPadding, enableCustomTileConfig, enableFilmGrainParams, enableLTR, enableTemporalSVC,
         outputMaxCll, outputMasteringDisplay, idrPeriod, intraRefreshPeriod, intraRefreshCnt,
         maxNumRefFramesInDPB, numTileColumns, numTileRows, maxTemporalLayersMinus1, colorPrimaries,
         transferCharacteristics, matrixCoefficients, colorRange, chromaSamplePosition, useBFramesAsRef,
         numFwdRefs, numBwdRefs, outputBitDepth, inputBitDepth, ltrNumFrames, numTemporalLayers, tfLevel,
         inputPixelBitDepthMinus8, pixelBitDepthMinus8);
}

template <class Struct>
void dump_picture(const Struct& from, const Writer& to) {
  FIELDS(inputWidth, inputHeight, inputPitch, encodePicFlags, frameIdx, inputTimeStamp, inputDuration,
         bufferFmt, pictureStruct, pictureType, qpDeltaMapSize, meSbHintsCount, stateBufferIdx);
}

template <class Struct>
void dump_hdr(const Struct& from, const Writer& to) {
  FIELDS(maxContentLightLevel, maxPicAverageLightLevel, g.x, g.y, b.x, b.y, r.x, r.y, whitePoint.x,
         whitePoint.y, maxLuma, minLuma);
}

template <class Struct>
void dump_codec_picture(const Struct& from, const Writer& to) {
  FIELDS(displayPOCSyntax, refPicFlag, colourPlaneId, forceIntraRefreshWithFrameCnt, constrainedFrame,
         sliceModeDataUpdate, ltrMarkFrame, ltrUseFrames, sliceTypeArrayCnt, seiPayloadArrayCnt, sliceMode,
         sliceModeData, ltrMarkFrameIdx, ltrUseFrameBitmap, ltrUsageMode, forceIntraSliceCount, temporalId,
         temporalConfigUpdate, numTemporalLayers, viewId, goldenFrameFlag, arfFrameFlag, arf2FrameFlag,
         bwdFrameFlag, overlayFrameFlag, showExistingFrameFlag, errorResilientModeFlag, tileConfigUpdate,
         enableCustomTileConfig, filmGrainParamsUpdate, numTileColumns, numTileRows, obuPayloadArrayCnt);
  if constexpr (requires { from.pMaxCll; }) {
    if (from.pMaxCll != nullptr) dump_hdr(*from.pMaxCll, to / "maxCll");
    if (from.pMasteringDisplay != nullptr) dump_hdr(*from.pMasteringDisplay, to / "masteringDisplay");
  }
}

}  // namespace

void dump(Codec codec, const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG& config,
          const std::string& prefix, Fields& fields) {
  dump_init(init, {fields, prefix});
  const Writer to{fields, prefix + "config."};
  dump_config(config, to);
  dump_rate_control(config.rcParams, to / "rcParams");
  if (codec == Codec::h264) dump_h264(config.encodeCodecConfig.h264Config, to / "h264");
  if (codec == Codec::hevc) dump_hevc(config.encodeCodecConfig.hevcConfig, to / "hevc");
#if NVENC_AT_LEAST(12, 0)
  if (codec == Codec::av1) dump_av1(config.encodeCodecConfig.av1Config, to / "av1");
#endif
}

void dump(Codec codec, const NV_ENC_PIC_PARAMS& picture, const std::string& prefix, Fields& fields) {
  const Writer to{fields, prefix};
  dump_picture(picture, to);
  if (codec == Codec::h264) dump_codec_picture(picture.codecPicParams.h264PicParams, to / "h264");
  if (codec == Codec::hevc) dump_codec_picture(picture.codecPicParams.hevcPicParams, to / "hevc");
#if NVENC_AT_LEAST(12, 0)
  if (codec == Codec::av1) dump_codec_picture(picture.codecPicParams.av1PicParams, to / "av1");
#endif
}

}  // namespace cuvio::doubles::nvenc
