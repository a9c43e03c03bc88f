#pragma once

#include <memory>
#include <vector>

#include "nvcuvid/picture.hpp"

namespace cuvio::doubles::nvcuvid {

/// Throws a `Refusal` unless a usable context is current. Returns its id.
unsigned long long current_context_id();

/// Fills the outputs of `caps`.
void query_caps(const Settings& settings, CUVIDDECODECAPS& caps);

/// The rules of one CUvideodecoder. Breaches are thrown as a `Refusal`.
class Decoder {
 public:
  Decoder(const CUVIDDECODECREATEINFO& info, const Settings& settings);

  /// Every other call needs this first.
  void check_context() const;
  void reconfigure(const CUVIDRECONFIGUREDECODERINFO& change);
  void decode(const CUVIDPICPARAMS& parameters);
  cuvidDecodeStatus status(int index) const;
  CUdeviceptr map(int index, const CUVIDPROCPARAMS& parameters, unsigned& pitch);
  void unmap(CUdeviceptr memory);
  void close();
  std::size_t mapped() const;

 private:
  struct Output {
    CUdeviceptr memory = 0;
    bool mapped = false;
  };

  void check_geometry() const;
  const Picture& picture(int index) const;
  void replace_outputs(std::size_t count);

  CUVIDDECODECREATEINFO info_;
  CUcontext context_ = nullptr;
  unsigned long long context_id_;
  std::vector<std::shared_ptr<Picture>> pictures_;
  std::vector<Output> outputs_;
};

}  // namespace cuvio::doubles::nvcuvid
