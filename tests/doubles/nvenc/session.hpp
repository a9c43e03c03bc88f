#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "nvenc/card.hpp"
#include "nvenc/gop.hpp"
#include "nvenc/input.hpp"

namespace cuvio::doubles::nvenc {

/// The rules of one encode session. Breaches are thrown as a `Refusal`.
class Session {
 public:
  Session(CUcontext context, const Settings& settings);

  const Card& card() const { return card_; }
  std::shared_ptr<const SessionRecord> record() const { return record_; }
  Census census() const;

  void get_preset(const GUID& codec, const GUID& preset, NV_ENC_TUNING_INFO tuning,
                  NV_ENC_PRESET_CONFIG& out);
  void initialize(const NV_ENC_INITIALIZE_PARAMS& init);
  void get_headers(NV_ENC_SEQUENCE_PARAM_PAYLOAD& payload) const;
  void check_current() const { gpu_.check_current(); }
  /// The calls below need this first.
  void check_ready() const;

  void reconfigure(const NV_ENC_RECONFIGURE_PARAMS& change);
  void set_streams(void* input, void* output) { gpu_.set_streams(input, output); }

  // In session_inputs.cpp.
  void register_resource(NV_ENC_REGISTER_RESOURCE& resource);
  void unregister_resource(void* handle);
  void map(NV_ENC_MAP_INPUT_RESOURCE& mapping);
  void unmap(void* handle);
  void create_input(NV_ENC_CREATE_INPUT_BUFFER& buffer);
  void lock_input(NV_ENC_LOCK_INPUT_BUFFER& lock);
  void unlock_input(void* handle);
  void destroy_input(void* handle);

  void* create_bitstream();
  void destroy_bitstream(void* handle);
  void encode(const NV_ENC_PIC_PARAMS& picture);
  void end_stream();
  void lock_bitstream(NV_ENC_LOCK_BITSTREAM& lock);
  void unlock_bitstream(void* handle);

 private:
  struct Registration {
    InputShape shape;
    CUdeviceptr address;
    unsigned long long allocation;
  };
  struct Mapping {
    void* registration;
    std::vector<Plane> planes{};  ///< What was read of it, and
    Bytes snapshot{};             ///< what that held.
  };
  struct HostInput {
    InputShape shape;
    Bytes bytes;
    bool locked = false;
  };
  struct Bitstream {
    Bytes bytes;
    bool locked = false;
  };
  struct Submitted {
    std::uint64_t timestamp;
    std::uint64_t duration;
    std::uint32_t index;
    bool with_headers;
  };
  struct Group {
    Gop gop;
    std::vector<Submitted> pictures{};
  };
  /// One call of EncodePicture. Its output is the group's packet of the same number, often another picture.
  struct Slot {
    void* input;
    void* output;
    std::shared_ptr<Group> group;
    std::size_t number;
    bool lockable = false;
    bool flushed = false;  ///< The client may close without locking it.
  };

  template <class Map>
  static typename Map::mapped_type& find(Map& objects, void* handle, int status, std::string_view violation) {
    const auto found = objects.find(handle);
    require(found != objects.end(), status, violation);
    return found->second;
  }

  Setup accept(const NV_ENC_INITIALIZE_PARAMS& init, NV_ENC_CONFIG& config, const std::string& prefix);
  void check_picture(const NV_ENC_PIC_PARAMS& picture);
  void check_shape(const InputShape& shape) const;
  void check_fits(const InputShape& shape, const NV_ENC_PIC_PARAMS& picture) const;
  void check_allocation(const Registration& registration) const;
  void check_untouched(const Mapping& mapping) const;
  Bytes read_input(const NV_ENC_PIC_PARAMS& picture);
  HostInput& host_input(void* handle);
  Bitstream& bitstream(void* handle);
  bool held(const void* input_or_output) const;
  void close_group();

  Gpu gpu_;
  Card card_;
  std::shared_ptr<SessionRecord> record_;
  std::optional<NV_ENC_TUNING_INFO> preset_tuning_;
  std::optional<Setup> setup_;
  NV_ENC_INITIALIZE_PARAMS init_{};
  NV_ENC_CONFIG config_{};
  int reconfigures_ = 0;

  std::map<void*, Registration> registrations_;
  std::map<void*, Mapping> mappings_;
  std::map<void*, HostInput> host_inputs_;
  std::map<void*, Bitstream> bitstreams_;

  std::shared_ptr<Group> group_;
  std::deque<Slot> slots_;
  std::uint32_t submitted_ = 0;
  bool force_idr_ = false;
};

}  // namespace cuvio::doubles::nvenc
