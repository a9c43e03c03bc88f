// A bare client that is right, and then wrong in one way at a time.

#include <ffnvcodec/nvEncodeAPI.h>

#include <vector>

#include "checks/fixture.hpp"
#include "nvenc/nvenc_double.hpp"

namespace cuvio::doubles {
namespace {

template <class Struct>
Struct versioned(std::uint32_t version) {
  Struct value{};
  value.version = version;
  return value;
}

class NvencDouble : public OnPrimaryContext {
 protected:
  static constexpr std::uint32_t width = 160;
  static constexpr std::uint32_t height = 96;
  static constexpr std::size_t frame_bytes = width * height * 3 / 2;

  struct Slot {
    CUdeviceptr memory = 0;
    void* registration = nullptr;
    void* input = nullptr;
    void* output = nullptr;
  };

  NvencDouble() {
    nvenc::reset();
    EXPECT_EQ(NvEncodeAPICreateInstance(&api_), NV_ENC_SUCCESS);
    EXPECT_EQ(open(), NV_ENC_SUCCESS);
    init_.encodeGUID = NV_ENC_CODEC_H264_GUID;
    init_.presetGUID = NV_ENC_PRESET_P4_GUID;
    init_.tuningInfo = NV_ENC_TUNING_INFO_HIGH_QUALITY;
    init_.encodeWidth = width;
    init_.encodeHeight = height;
    init_.enablePTD = 1;
    init_.encodeConfig = &preset_.presetCfg;
    preset_.presetCfg.version = NV_ENC_CONFIG_VER;
    api_.nvEncGetEncodePresetConfigEx(session_, init_.encodeGUID, init_.presetGUID, init_.tuningInfo,
                                      &preset_);
    preset_.presetCfg.frameIntervalP = 3;
  }
  ~NvencDouble() override { EXPECT_EQ(nvenc::monitor().violations(), Lines{}); }

  NVENCSTATUS open() {
    auto parameters =
        versioned<NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS>(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER);
    parameters.deviceType = NV_ENC_DEVICE_TYPE_CUDA;
    parameters.device = context_;
    parameters.apiVersion = NVENCAPI_VERSION;
    return api_.nvEncOpenEncodeSessionEx(&parameters, &session_);
  }

  void start() {
    EXPECT_EQ(api_.nvEncInitializeEncoder(session_, &init_), NV_ENC_SUCCESS);
    EXPECT_EQ(api_.nvEncSetIOCudaStreams(session_, &stream_, &stream_), NV_ENC_SUCCESS);
  }

  void* register_memory(CUdeviceptr memory, std::uint32_t pitch = width) {
    auto resource = versioned<NV_ENC_REGISTER_RESOURCE>(NV_ENC_REGISTER_RESOURCE_VER);
    resource.resourceType = NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR;
    resource.resourceToRegister = reinterpret_cast<void*>(memory);
    resource.bufferFormat = NV_ENC_BUFFER_FORMAT_NV12;
    resource.width = width;
    resource.height = height;
    resource.pitch = pitch;
    api_.nvEncRegisterResource(session_, &resource);
    return resource.registeredResource;
  }

  Slot make_slot() {
    Slot slot{allocate(frame_bytes)};
    auto mapping = versioned<NV_ENC_MAP_INPUT_RESOURCE>(NV_ENC_MAP_INPUT_RESOURCE_VER);
    mapping.registeredResource = slot.registration = register_memory(slot.memory);
    api_.nvEncMapInputResource(session_, &mapping);
    auto buffer = versioned<NV_ENC_CREATE_BITSTREAM_BUFFER>(NV_ENC_CREATE_BITSTREAM_BUFFER_VER);
    api_.nvEncCreateBitstreamBuffer(session_, &buffer);
    slot.input = mapping.mappedResource;
    slot.output = buffer.bitstreamBuffer;
    return slot;
  }

  NVENCSTATUS encode(const Slot& slot, std::uint32_t flags = 0) {
    auto picture = versioned<NV_ENC_PIC_PARAMS>(NV_ENC_PIC_PARAMS_VER);
    picture.encodePicFlags = flags;
    picture.inputBuffer = slot.input;
    picture.outputBitstream = slot.output;
    picture.bufferFmt = NV_ENC_BUFFER_FORMAT_NV12;
    picture.pictureStruct = NV_ENC_PIC_STRUCT_FRAME;
    picture.inputTimeStamp = picture.frameIdx = pictures_++;
    return api_.nvEncEncodePicture(session_, &picture);
  }

  /// Returns the packet's timestamp, or -1.
  int collect(const Slot& slot) {
    auto lock = versioned<NV_ENC_LOCK_BITSTREAM>(NV_ENC_LOCK_BITSTREAM_VER);
    lock.outputBitstream = slot.output;
    if (api_.nvEncLockBitstream(session_, &lock) != NV_ENC_SUCCESS) return -1;
    api_.nvEncUnlockBitstream(session_, slot.output);
    return static_cast<int>(lock.outputTimeStamp);
  }

  NV_ENCODE_API_FUNCTION_LIST api_ = versioned<NV_ENCODE_API_FUNCTION_LIST>(NV_ENCODE_API_FUNCTION_LIST_VER);
  NV_ENC_INITIALIZE_PARAMS init_ = versioned<NV_ENC_INITIALIZE_PARAMS>(NV_ENC_INITIALIZE_PARAMS_VER);
  NV_ENC_PRESET_CONFIG preset_ = versioned<NV_ENC_PRESET_CONFIG>(NV_ENC_PRESET_CONFIG_VER);
  void* session_ = nullptr;
  std::uint32_t pictures_ = 0;
};

TEST_F(NvencDouble, ReordersForARightClient) {
  start();
  std::vector<Slot> slots;
  std::vector<int> statuses(4);
  for (int& status : statuses) status = encode(slots.emplace_back(make_slot()));
  constexpr int more = NV_ENC_ERR_NEED_MORE_INPUT;
  EXPECT_EQ(statuses, (std::vector{0, more, more, 0}));
  std::vector<int> timestamps;
  for (const Slot& slot : slots) {
    timestamps.push_back(collect(slot));
    api_.nvEncUnmapInputResource(session_, slot.input);
    api_.nvEncUnregisterResource(session_, slot.registration);
    api_.nvEncDestroyBitstreamBuffer(session_, slot.output);
  }
  EXPECT_EQ(timestamps, (std::vector{0, 3, 1, 2}));
  api_.nvEncDestroyEncoder(session_);
  EXPECT_EQ(nvenc::monitor().live(), Census{});
  const nvenc::SessionRecord record = nvenc::sessions().at(0);
  EXPECT_EQ(record.inputs.at(3), slots[3].memory);
  EXPECT_EQ(record.fields.at("init.presetGUID"), "P4");
  EXPECT_EQ(record.fields.at("init.config.frameIntervalP"), "3");
  EXPECT_EQ(record.fields.at("init.config.h264.numRefL1"), "0");
  EXPECT_EQ(record.fields.at("init.config.rcParams.constQP.qpIntra"), "25");
}

TEST_F(NvencDouble, CatchesWrongParameters) {
  const auto refuses = [&](const char* words, const auto& spoil) {
    NV_ENC_CONFIG config = preset_.presetCfg;
    NV_ENC_INITIALIZE_PARAMS init = init_;
    init.encodeConfig = &config;
    spoil(init, config);
    EXPECT_NE(api_.nvEncInitializeEncoder(session_, &init), NV_ENC_SUCCESS) << words;
    EXPECT_TRUE(caught(nvenc::monitor(), words));
  };
  refuses("wrong version", [](auto& init, auto&) { init.version = 0; });
  refuses("wrong version", [](auto&, auto& config) { config.version = 0; });
  refuses("not zeroed", [](auto& init, auto&) { init.reserved2[5] = &init; });
  refuses("enablePTD", [](auto& init, auto&) { init.enablePTD = 0; });
  refuses("asynchronous", [](auto& init, auto&) { init.enableEncodeAsync = 1; });
  refuses("tuning differs", [](auto& init, auto&) { init.tuningInfo = NV_ENC_TUNING_INFO_LOW_LATENCY; });
  refuses("odd", [](auto& init, auto&) { init.encodeWidth = 161; });
  refuses("WIDTH_MAX", [](auto& init, auto&) { init.encodeWidth = 8192; });
  refuses("NUM_MAX_BFRAMES", [](auto&, auto& config) { config.frameIntervalP = 9; });
  refuses("no 4:4:4", [](auto&, auto& config) {
    config.profileGUID = NV_ENC_H264_PROFILE_HIGH_GUID;
    config.encodeCodecConfig.h264Config.chromaFormatIDC = 3;
  });
}

TEST_F(NvencDouble, CatchesCallsOutOfOrder) {
  register_memory(allocate(frame_bytes));
  EXPECT_TRUE(caught(nvenc::monitor(), "not initialized"));
  start();
  const Slot first = make_slot();
  const Slot second = make_slot();
  encode(first);
  encode(second);
  EXPECT_EQ(collect(second), -1);
  EXPECT_TRUE(caught(nvenc::monitor(), "order of submission"));
  EXPECT_EQ(collect(first), 0);
  EXPECT_EQ(collect(second), -1);
  EXPECT_TRUE(caught(nvenc::monitor(), "NEED_MORE_INPUT"));
  encode(second);
  EXPECT_TRUE(caught(nvenc::monitor(), "still in use"));
  api_.nvEncUnmapInputResource(session_, second.input);
  EXPECT_TRUE(caught(nvenc::monitor(), "still holds"));
  encode({}, NV_ENC_PIC_FLAG_EOS);
  EXPECT_EQ(collect(second), 1);
  api_.nvEncUnregisterResource(session_, first.registration);
  EXPECT_TRUE(caught(nvenc::monitor(), "still mapped"));
  api_.nvEncDestroyEncoder(session_);
  EXPECT_TRUE(caught(nvenc::monitor(), "leaked 2 x bitstream buffer 1 x registration"));
}

TEST_F(NvencDouble, CatchesWrongMemory) {
  start();
  register_memory(allocate(frame_bytes - 1));
  EXPECT_TRUE(caught(nvenc::monitor(), "past its allocation"));
  register_memory(allocate(frame_bytes * 2), width + 4);
  EXPECT_TRUE(caught(nvenc::monitor(), "multiple of 16"));
  switch_to_device(1);
  const CUdeviceptr foreign = allocate(frame_bytes);
  register_memory(foreign);
  EXPECT_TRUE(caught(nvenc::monitor(), "context is not current"));
  cuCtxPopCurrent(nullptr);
  register_memory(foreign);
  EXPECT_TRUE(caught(nvenc::monitor(), "another context"));
  const CUdeviceptr freed = allocate(frame_bytes);
  void* registration = register_memory(freed);
  cuMemFree(freed);
  api_.nvEncUnregisterResource(session_, registration);
  EXPECT_TRUE(caught(nvenc::monitor(), "freed"));
}

TEST_F(NvencDouble, CatchesAnInputThatIsTouchedOrNotReady) {
  start();
  api_.nvEncSetIOCudaStreams(session_, stream_, stream_);
  EXPECT_TRUE(caught(nvenc::monitor(), "pointers to CUstream"));
  const Slot touched = make_slot();
  encode(touched);
  cuMemsetD8Async(touched.memory + 100, 9, 1, stream_);
  collect(touched);
  api_.nvEncUnmapInputResource(session_, touched.input);
  EXPECT_TRUE(caught(nvenc::monitor(), "changed while it was mapped"));
  const Slot unordered = make_slot();
  cuMemsetD8Async(unordered.memory, 9, 1, make_stream());
  encode(unordered);
  EXPECT_TRUE(caught(cuda::monitor(), "races"));
}

TEST_F(NvencDouble, CatchesAReconfigureOfTheGop) {
  start();
  auto change = versioned<NV_ENC_RECONFIGURE_PARAMS>(NV_ENC_RECONFIGURE_PARAMS_VER);
  change.reInitEncodeParams = init_;
  preset_.presetCfg.rcParams.averageBitRate = 1000000;
  EXPECT_EQ(api_.nvEncReconfigureEncoder(session_, &change), NV_ENC_SUCCESS);
  preset_.presetCfg.gopLength = 10;
  api_.nvEncReconfigureEncoder(session_, &change);
  EXPECT_TRUE(caught(nvenc::monitor(), "GOP structure"));
}

TEST_F(NvencDouble, RefusesAsCardsDo) {
  nvenc::configure({.session_limit = 1});
  EXPECT_EQ(open(), NV_ENC_ERR_INCOMPATIBLE_CLIENT_KEY);
  EXPECT_EQ(api_.nvEncDestroyEncoder(session_), NV_ENC_SUCCESS);
  nvenc::configure({.api_version = 10 * 16, .has_encoder = false});
  EXPECT_EQ(open(), NV_ENC_ERR_UNSUPPORTED_DEVICE);
  EXPECT_EQ(nvenc::monitor().live(), (Census{{"session", 2}}));
  std::uint32_t version = 0;
  NvEncodeAPIGetMaxSupportedVersion(&version);
  EXPECT_EQ(version, 160U);
}

}  // namespace
}  // namespace cuvio::doubles
