#include <map>
#include <mutex>

#include "common/gate.hpp"
#include "cuda/cuda_double.hpp"
#include "nvcuvid/decoder.hpp"
#include "nvcuvid/parser.hpp"

namespace cuvio::doubles::nvcuvid {
namespace {

struct ParserEntry {
  ParserEntry(const CUVIDPARSERPARAMS& parameters, bool eager_reuse) : parser(parameters, eager_reuse) {}

  Parser parser;
  std::atomic<bool> busy = false;
};

Census take_census();

struct Library {
  Library() {
    if (monitor.setting("DECODES", 1) == 0) settings.capabilities.clear();
    monitor.read_setting("ENGINES", settings.engines);
    monitor.read_setting("EAGER_REUSE", settings.eager_reuse);
  }

  Monitor monitor{"NVCUVID_DOUBLE", CUDA_ERROR_UNKNOWN, take_census};
  std::mutex mutex;
  Settings settings;
  std::map<CUvideoparser, std::unique_ptr<ParserEntry>> parsers;
  std::map<CUvideodecoder, Decoder> decoders;
};

Library& library() {
  static auto* const instance = new Library;  // Outlives every client's static destructors.
  return *instance;
}

Census take_census() {
  Library& self = library();
  const std::lock_guard lock(self.mutex);
  Census census{{"parser", self.parsers.size()}, {"decoder", self.decoders.size()}};
  for (const auto& [handle, decoder] : self.decoders) census["mapped picture"] += decoder.mapped();
  return census;
}

[[gnu::destructor]] void report_at_exit() { monitor().write_report(); }

CUresult unlocked_call(const char* name, const std::function<void()>& body,
                       OnFault on_fault = OnFault::does_nothing) {
  return static_cast<CUresult>(run_call(monitor(), name, monitor().enter(name), on_fault, body));
}

CUresult call(const char* name, const std::function<void(Library&)>& body,
              OnFault on_fault = OnFault::does_nothing) {
  const auto locked = [&] {
    const cuda::Unwatched inside_the_driver;
    const std::lock_guard lock(library().mutex);
    body(library());
  };
  return unlocked_call(name, locked, on_fault);
}

template <class Map>
typename Map::iterator find(Map& objects, void* handle) {
  const auto found = objects.find(handle);
  require(found != objects.end(), CUDA_ERROR_INVALID_HANDLE, "the handle is destroyed or was never made");
  return found;
}

Decoder& usable_decoder(Library& self, CUvideodecoder handle) {
  Decoder& decoder = find(self.decoders, handle)->second;
  decoder.check_context();
  return decoder;
}

ParserEntry& claim_parser(CUvideoparser handle) {
  const std::lock_guard lock(library().mutex);
  ParserEntry& entry = *find(library().parsers, handle)->second;
  require(!entry.busy.exchange(true), CUDA_ERROR_INVALID_VALUE, "the parser is in use by another call");
  return entry;
}

}  // namespace

std::vector<Capability> default_capabilities() {
  constexpr auto yuv420 = cudaVideoChromaFormat_420;
  return {{cudaVideoCodec_H264},
          {cudaVideoCodec_HEVC, yuv420, 12, 144, 144, 8192},
          {cudaVideoCodec_HEVC, cudaVideoChromaFormat_444, 12, 144, 144, 8192},
          {cudaVideoCodec_VP9, yuv420, 12, 128, 128, 8192},
          {cudaVideoCodec_AV1, yuv420, 10, 128, 128, 8192},
          {cudaVideoCodec_VP8},
          {cudaVideoCodec_MPEG1},
          {cudaVideoCodec_MPEG2},
          {cudaVideoCodec_MPEG4},
          {cudaVideoCodec_JPEG, yuv420, 8, 64, 64, 16384}};
}

Monitor& monitor() { return library().monitor; }

void configure(const Settings& settings) {
  const std::lock_guard lock(library().mutex);
  library().settings = settings;
}

void reset(const Settings& settings) {
  configure(settings);
  monitor().clear();
  const std::lock_guard lock(library().mutex);
  library().parsers.clear();
  library().decoders.clear();
}

extern "C" {

CUresult cuvidGetDecoderCaps(CUVIDDECODECAPS* caps) {
  return call(__func__, [&](Library& self) {
    current_context_id();
    query_caps(self.settings, *caps);
  });
}

CUresult cuvidCreateDecoder(CUvideodecoder* handle, CUVIDDECODECREATEINFO* info) {
  return call(__func__, [&](Library& self) {
    *handle = self.decoders.emplace(new_handle(), Decoder(*info, self.settings)).first->first;
  });
}

CUresult cuvidReconfigureDecoder(CUvideodecoder handle, CUVIDRECONFIGUREDECODERINFO* change) {
  return call(__func__, [&](Library& self) { usable_decoder(self, handle).reconfigure(*change); });
}

CUresult cuvidDestroyDecoder(CUvideodecoder handle) {
  const auto destroy = [&](Library& self) {
    const auto node = self.decoders.extract(find(self.decoders, handle));
    node.mapped().check_context();
    node.mapped().close();
  };
  return call(__func__, destroy, OnFault::takes_effect);
}

CUresult cuvidDecodePicture(CUvideodecoder handle, CUVIDPICPARAMS* parameters) {
  return call(__func__, [&](Library& self) { usable_decoder(self, handle).decode(*parameters); });
}

CUresult cuvidGetDecodeStatus(CUvideodecoder handle, int index, CUVIDGETDECODESTATUS* status) {
  return call(__func__,
              [&](Library& self) { status->decodeStatus = usable_decoder(self, handle).status(index); });
}

CUresult cuvidMapVideoFrame64(CUvideodecoder handle, int index, unsigned long long* memory, unsigned* pitch,
                              CUVIDPROCPARAMS* parameters) {
  return call(__func__,
              [&](Library& self) { *memory = usable_decoder(self, handle).map(index, *parameters, *pitch); });
}

CUresult cuvidUnmapVideoFrame64(CUvideodecoder handle, unsigned long long memory) {
  return call(
      __func__, [&](Library& self) { usable_decoder(self, handle).unmap(memory); }, OnFault::takes_effect);
}

CUresult cuvidCreateVideoParser(CUvideoparser* handle, CUVIDPARSERPARAMS* parameters) {
  return call(__func__, [&](Library& self) {
    require(parameters->pfnSequenceCallback != nullptr && parameters->pfnDecodePicture != nullptr,
            CUDA_ERROR_INVALID_VALUE, "a callback is missing");
    auto entry = std::make_unique<ParserEntry>(*parameters, self.settings.eager_reuse);
    *handle = self.parsers.emplace(new_handle(), std::move(entry)).first->first;
  });
}

CUresult cuvidParseVideoData(CUvideoparser handle, CUVIDSOURCEDATAPACKET* packet) {
  return unlocked_call(__func__, [&] {
    const auto let_go = [](ParserEntry* entry) { entry->busy = false; };
    const std::unique_ptr<ParserEntry, decltype(let_go)> entry(&claim_parser(handle), let_go);
    entry->parser.parse(*packet);
  });
}

CUresult cuvidDestroyVideoParser(CUvideoparser handle) {
  const auto destroy = [&] {
    claim_parser(handle);
    const std::lock_guard lock(library().mutex);
    library().parsers.erase(handle);
  };
  return unlocked_call(__func__, destroy, OnFault::takes_effect);
}

// ffnvcodec's loader refuses a library that lacks any of these.
#define UNSUPPORTED(name)                                                                              \
  CUresult name() {                                                                                    \
    return unlocked_call(#name, [] { throw Refusal{CUDA_ERROR_NOT_SUPPORTED, "not in the double"}; }); \
  }
UNSUPPORTED(cuvidCtxLockCreate)
UNSUPPORTED(cuvidCtxLockDestroy)
UNSUPPORTED(cuvidCtxLock)
UNSUPPORTED(cuvidCtxUnlock)
UNSUPPORTED(cuvidCreateVideoSource)
UNSUPPORTED(cuvidCreateVideoSourceW)
UNSUPPORTED(cuvidDestroyVideoSource)
UNSUPPORTED(cuvidSetVideoSourceState)
UNSUPPORTED(cuvidGetVideoSourceState)
UNSUPPORTED(cuvidGetSourceVideoFormat)
UNSUPPORTED(cuvidGetSourceAudioFormat)

}  // extern "C"
}  // namespace cuvio::doubles::nvcuvid
