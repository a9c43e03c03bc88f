#pragma once

#include <map>
#include <memory>
#include <vector>

#include "cuvio/muxer.hpp"
#include "encode/track_converter.hpp"

namespace cuvio::detail {

/// The tracks that a writer carries beside its video: each copied, converted or left out.
class OtherTracks {
 public:
  /// Decides how the track gets into the muxer's container. False, with a warning, if it cannot.
  bool plan(const Track& track, const Muxer& muxer);

  /// Adds the planned tracks, in their order.
  void add_to(Muxer& muxer);

  /// Both append packets that are ready for the muxer. Those of other tracks are ignored.
  void send(const Packet& packet, PacketQueue& packets);
  void flush(PacketQueue& packets);

 private:
  struct Route {
    Track source;
    std::unique_ptr<TrackConverter> converter;
    int output = 0;

    void label(PacketQueue& made, PacketQueue& packets) const;
  };

  std::vector<Route> routes_;
};

/// "audio track 1 (aac, eng)"
std::string describe_track(const Track& track);

/// Without the tags that describe how the source was coded or stored.
Tags without_coding_tags(Tags tags);

}  // namespace cuvio::detail
