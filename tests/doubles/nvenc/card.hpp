#pragma once

#include <vector>

#include "nvenc/nvenc_double.hpp"
#include "nvenc/setup.hpp"

namespace cuvio::doubles::nvenc {

/// What the imagined card can do. Requests beyond it are thrown as a `Refusal`.
class Card {
 public:
  explicit Card(Settings settings) : settings_(std::move(settings)) {}

  const Settings& settings() const { return settings_; }
  std::vector<GUID> codecs() const;
  Codec codec(const GUID& guid) const;
  static std::vector<GUID> presets();
  static std::vector<GUID> profiles(Codec codec);
  std::vector<NV_ENC_BUFFER_FORMAT> formats(Codec codec) const;
  int cap(Codec codec, NV_ENC_CAPS which) const;

  /// Like the real presets, the slower ones turn on B-frames and lookahead unasked.
  NV_ENC_CONFIG preset(Codec codec, const GUID& guid, NV_ENC_TUNING_INFO tuning) const;
  void check(const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG& config, const Setup& setup) const;

 private:
  bool codes_chroma(Codec codec, int chroma_format) const;
  void check_caps(const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG& config,
                  const Setup& setup) const;

  Settings settings_;
};

}  // namespace cuvio::doubles::nvenc
