#include <cstdio>
#include <functional>

#include "nvenc/library.hpp"

namespace cuvio::doubles::nvenc {
namespace {

using Body = std::function<void(Session&)>;

thread_local char last_error[256] = "";

NVENCSTATUS library_call(const char* name, const std::function<void(Library&)>& body,
                         OnFault on_fault = OnFault::does_nothing) {
  const int fault = monitor().enter(name);
  const auto note = [](const char* text) { std::snprintf(last_error, sizeof last_error, "%s", text); };
  if (fault != 0) note("an injected fault");
  return static_cast<NVENCSTATUS>(run_call(monitor(), name, fault, on_fault, [&] {
    const std::lock_guard lock(library().mutex);
    try {
      body(library());
    } catch (const Refusal& refusal) {
      note(refusal.violation.c_str());
      throw;
    }
  }));
}

/// A call that needs neither a current context nor an initialized session.
NVENCSTATUS query(const char* name, void* handle, const Body& body,
                  OnFault on_fault = OnFault::does_nothing) {
  const auto on_session = [&](Library& self) {
    const auto found = self.sessions.find(handle);
    require(found != self.sessions.end() && found->second, NV_ENC_ERR_INVALID_ENCODERDEVICE,
            "the session is not open");
    body(*found->second);
  };
  return library_call(name, on_session, on_fault);
}

NVENCSTATUS call(const char* name, void* handle, const Body& body, OnFault on_fault = OnFault::does_nothing) {
  const auto when_ready = [&](Session& session) {
    session.check_ready();
    body(session);
  };
  return query(name, handle, when_ready, on_fault);
}

NVENCSTATUS release(const char* name, void* handle, void (Session::*give_back)(void*), void* resource) {
  bool released = false;
  const auto body = [&](Session& session) {
    if (library().released_despite_fault.erase({name, resource}) == 0) (session.*give_back)(resource);
    released = true;
  };
  const NVENCSTATUS status = call(name, handle, body, OnFault::takes_effect);
  const std::lock_guard lock(library().mutex);
  if (released && status != NV_ENC_SUCCESS) library().released_despite_fault.emplace(name, resource);
  return status;
}

template <class T>
void list(const std::vector<T>& items, T* out, std::uint32_t room, std::uint32_t* count) {
  *count = std::min(room, static_cast<std::uint32_t>(items.size()));
  if (out != nullptr) std::copy_n(items.begin(), *count, out);
}

template <class T>
void count_of(const std::vector<T>& items, std::uint32_t* count) {
  *count = static_cast<std::uint32_t>(items.size());
}

NVENCSTATUS nvEncOpenEncodeSessionEx(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS* parameters, void** handle) {
  return library_call(__func__, [&](Library& self) {
    const auto& open = checked(parameters, NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER);
    require(open.apiVersion == NVENCAPI_VERSION, NV_ENC_ERR_INVALID_VERSION,
            "apiVersion is not NVENCAPI_VERSION");
    require(open.deviceType == NV_ENC_DEVICE_TYPE_CUDA && open.device != nullptr, NV_ENC_ERR_INVALID_DEVICE,
            "the device is not a CUDA context");
    const auto open_sessions = std::count_if(self.sessions.begin(), self.sessions.end(),
                                             [](const auto& entry) { return entry.second != nullptr; });
    // A session that failed to open has to be destroyed too.
    *handle = new_handle();
    std::unique_ptr<Session>& session = self.sessions[*handle];
    if (!self.settings.has_encoder) throw Refusal{NV_ENC_ERR_UNSUPPORTED_DEVICE};
    if (open_sessions >= self.settings.session_limit) throw Refusal{self.settings.session_limit_status};
    session = std::make_unique<Session>(static_cast<CUcontext>(open.device), self.settings);
  });
}

NVENCSTATUS nvEncDestroyEncoder(void* handle) {
  const auto destroy = [&](Library& self) {
    const auto node = self.sessions.extract(handle);
    require(!node.empty(), NV_ENC_ERR_INVALID_ENCODERDEVICE, "the session is not open");
    if (!node.mapped()) return;
    self.write_dump();
    node.mapped()->check_current();
    std::string leaks;
    for (const auto& [kind, count] : node.mapped()->census())
      leaks += ' ' + std::to_string(count) + " x " + kind;
    in_order(leaks.empty(), "leaked" + leaks);
  };
  return library_call(__func__, destroy, OnFault::takes_effect);
}

NVENCSTATUS nvEncGetEncodeGUIDCount(void* handle, std::uint32_t* count) {
  return query(__func__, handle, [&](Session& s) { count_of(s.card().codecs(), count); });
}

NVENCSTATUS nvEncGetEncodeGUIDs(void* handle, GUID* out, std::uint32_t room, std::uint32_t* count) {
  return query(__func__, handle, [&](Session& s) { list(s.card().codecs(), out, room, count); });
}

NVENCSTATUS nvEncGetEncodeProfileGUIDCount(void* handle, GUID codec, std::uint32_t* count) {
  return query(__func__, handle, [&](Session& s) { count_of(Card::profiles(s.card().codec(codec)), count); });
}

NVENCSTATUS nvEncGetEncodeProfileGUIDs(void* handle, GUID codec, GUID* out, std::uint32_t room,
                                       std::uint32_t* count) {
  return query(__func__, handle,
               [&](Session& s) { list(Card::profiles(s.card().codec(codec)), out, room, count); });
}

NVENCSTATUS nvEncGetEncodePresetCount(void* handle, GUID, std::uint32_t* count) {
  return query(__func__, handle, [&](Session&) { count_of(Card::presets(), count); });
}

NVENCSTATUS nvEncGetEncodePresetGUIDs(void* handle, GUID, GUID* out, std::uint32_t room,
                                      std::uint32_t* count) {
  return query(__func__, handle, [&](Session&) { list(Card::presets(), out, room, count); });
}

NVENCSTATUS nvEncGetInputFormatCount(void* handle, GUID codec, std::uint32_t* count) {
  return query(__func__, handle,
               [&](Session& s) { count_of(s.card().formats(s.card().codec(codec)), count); });
}

NVENCSTATUS nvEncGetInputFormats(void* handle, GUID codec, NV_ENC_BUFFER_FORMAT* out, std::uint32_t room,
                                 std::uint32_t* count) {
  return query(__func__, handle,
               [&](Session& s) { list(s.card().formats(s.card().codec(codec)), out, room, count); });
}

NVENCSTATUS nvEncGetEncodeCaps(void* handle, GUID codec, NV_ENC_CAPS_PARAM* which, int* value) {
  return query(__func__, handle, [&](Session& s) {
    *value = s.card().cap(s.card().codec(codec), checked(which, NV_ENC_CAPS_PARAM_VER).capsToQuery);
  });
}

NVENCSTATUS nvEncGetEncodePresetConfigEx(void* handle, GUID codec, GUID preset, NV_ENC_TUNING_INFO tuning,
                                         NV_ENC_PRESET_CONFIG* out) {
  return query(__func__, handle, [&](Session& s) {
    s.get_preset(codec, preset, tuning, checked(out, NV_ENC_PRESET_CONFIG_VER));
  });
}

NVENCSTATUS nvEncInitializeEncoder(void* handle, NV_ENC_INITIALIZE_PARAMS* init) {
  return query(__func__, handle, [&](Session& s) {
    s.initialize(checked(init, NV_ENC_INITIALIZE_PARAMS_VER));
    library().records.push_back(s.record());
  });
}

NVENCSTATUS nvEncGetSequenceParams(void* handle, NV_ENC_SEQUENCE_PARAM_PAYLOAD* payload) {
  return query(__func__, handle,
               [&](Session& s) { s.get_headers(checked(payload, NV_ENC_SEQUENCE_PARAM_PAYLOAD_VER)); });
}

NVENCSTATUS nvEncReconfigureEncoder(void* handle, NV_ENC_RECONFIGURE_PARAMS* change) {
  return call(__func__, handle,
              [&](Session& s) { s.reconfigure(checked(change, NV_ENC_RECONFIGURE_PARAMS_VER)); });
}

NVENCSTATUS nvEncSetIOCudaStreams(void* handle, NV_ENC_CUSTREAM_PTR input, NV_ENC_CUSTREAM_PTR output) {
  return call(__func__, handle, [&](Session& s) { s.set_streams(input, output); });
}

NVENCSTATUS nvEncRegisterResource(void* handle, NV_ENC_REGISTER_RESOURCE* resource) {
  return call(__func__, handle,
              [&](Session& s) { s.register_resource(checked(resource, NV_ENC_REGISTER_RESOURCE_VER)); });
}

NVENCSTATUS nvEncUnregisterResource(void* handle, NV_ENC_REGISTERED_PTR resource) {
  return release(__func__, handle, &Session::unregister_resource, resource);
}

NVENCSTATUS nvEncMapInputResource(void* handle, NV_ENC_MAP_INPUT_RESOURCE* mapping) {
  return call(__func__, handle, [&](Session& s) { s.map(checked(mapping, NV_ENC_MAP_INPUT_RESOURCE_VER)); });
}

NVENCSTATUS nvEncUnmapInputResource(void* handle, NV_ENC_INPUT_PTR input) {
  return release(__func__, handle, &Session::unmap, input);
}

NVENCSTATUS nvEncCreateInputBuffer(void* handle, NV_ENC_CREATE_INPUT_BUFFER* buffer) {
  return call(__func__, handle,
              [&](Session& s) { s.create_input(checked(buffer, NV_ENC_CREATE_INPUT_BUFFER_VER)); });
}

NVENCSTATUS nvEncLockInputBuffer(void* handle, NV_ENC_LOCK_INPUT_BUFFER* lock) {
  return call(__func__, handle,
              [&](Session& s) { s.lock_input(checked(lock, NV_ENC_LOCK_INPUT_BUFFER_VER)); });
}

NVENCSTATUS nvEncUnlockInputBuffer(void* handle, NV_ENC_INPUT_PTR input) {
  return release(__func__, handle, &Session::unlock_input, input);
}

NVENCSTATUS nvEncDestroyInputBuffer(void* handle, NV_ENC_INPUT_PTR input) {
  return release(__func__, handle, &Session::destroy_input, input);
}

NVENCSTATUS nvEncCreateBitstreamBuffer(void* handle, NV_ENC_CREATE_BITSTREAM_BUFFER* buffer) {
  return call(__func__, handle, [&](Session& s) {
    NV_ENC_CREATE_BITSTREAM_BUFFER& created = checked(buffer, NV_ENC_CREATE_BITSTREAM_BUFFER_VER);
    created.bitstreamBuffer = s.create_bitstream();
  });
}

NVENCSTATUS nvEncDestroyBitstreamBuffer(void* handle, NV_ENC_OUTPUT_PTR output) {
  return release(__func__, handle, &Session::destroy_bitstream, output);
}

NVENCSTATUS nvEncEncodePicture(void* handle, NV_ENC_PIC_PARAMS* picture) {
  if (picture == nullptr || (picture->encodePicFlags & NV_ENC_PIC_FLAG_EOS) == 0) {
    return call(__func__, handle, [&](Session& s) { s.encode(checked(picture, NV_ENC_PIC_PARAMS_VER)); });
  }
  // FFmpeg ends the stream even of a session that it failed to initialize.
  const auto end = [&](Session& s) {
    checked(picture, NV_ENC_PIC_PARAMS_VER);
    s.check_current();
    s.end_stream();
  };
  return query(__func__, handle, end, OnFault::takes_effect);
}

NVENCSTATUS nvEncLockBitstream(void* handle, NV_ENC_LOCK_BITSTREAM* lock) {
  return call(__func__, handle,
              [&](Session& s) { s.lock_bitstream(checked(lock, NV_ENC_LOCK_BITSTREAM_VER)); });
}

NVENCSTATUS nvEncUnlockBitstream(void* handle, NV_ENC_OUTPUT_PTR output) {
  return release(__func__, handle, &Session::unlock_bitstream, output);
}

const char* nvEncGetLastErrorString(void*) { return last_error; }

void fill(NV_ENCODE_API_FUNCTION_LIST& functions) {
#define PROVIDE(name) functions.name = name
  PROVIDE(nvEncOpenEncodeSessionEx);
  PROVIDE(nvEncDestroyEncoder);
  PROVIDE(nvEncGetEncodeGUIDCount);
  PROVIDE(nvEncGetEncodeGUIDs);
  PROVIDE(nvEncGetEncodeProfileGUIDCount);
  PROVIDE(nvEncGetEncodeProfileGUIDs);
  PROVIDE(nvEncGetEncodePresetCount);
  PROVIDE(nvEncGetEncodePresetGUIDs);
  PROVIDE(nvEncGetInputFormatCount);
  PROVIDE(nvEncGetInputFormats);
  PROVIDE(nvEncGetEncodeCaps);
  PROVIDE(nvEncGetEncodePresetConfigEx);
  PROVIDE(nvEncInitializeEncoder);
  PROVIDE(nvEncGetSequenceParams);
  PROVIDE(nvEncReconfigureEncoder);
  PROVIDE(nvEncSetIOCudaStreams);
  PROVIDE(nvEncRegisterResource);
  PROVIDE(nvEncUnregisterResource);
  PROVIDE(nvEncMapInputResource);
  PROVIDE(nvEncUnmapInputResource);
  PROVIDE(nvEncCreateInputBuffer);
  PROVIDE(nvEncLockInputBuffer);
  PROVIDE(nvEncUnlockInputBuffer);
  PROVIDE(nvEncDestroyInputBuffer);
  PROVIDE(nvEncCreateBitstreamBuffer);
  PROVIDE(nvEncDestroyBitstreamBuffer);
  PROVIDE(nvEncEncodePicture);
  PROVIDE(nvEncLockBitstream);
  PROVIDE(nvEncUnlockBitstream);
  PROVIDE(nvEncGetLastErrorString);
#undef PROVIDE
}

}  // namespace
}  // namespace cuvio::doubles::nvenc

using namespace cuvio::doubles;
using namespace cuvio::doubles::nvenc;

NVENCSTATUS NvEncodeAPIGetMaxSupportedVersion(uint32_t* version) {
  return library_call(__func__, [&](Library& self) { *version = static_cast<uint32_t>(self.api_version()); });
}

NVENCSTATUS NvEncodeAPICreateInstance(NV_ENCODE_API_FUNCTION_LIST* functions) {
  return library_call(__func__, [&](Library& self) {
    require(self.api_version() >= header_version, NV_ENC_ERR_INVALID_VERSION,
            "the driver is older than the client");
    fill(checked(functions, NV_ENCODE_API_FUNCTION_LIST_VER));
  });
}
