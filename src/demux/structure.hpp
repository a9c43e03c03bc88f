#pragma once

// What a container's own bytes tell of whether it is whole.

#include <cstdint>
#include <optional>

#include "demux/input_kind.hpp"
#include "demux/iso_boxes.hpp"

namespace cuvio::detail {

/// The size that the file's header states, if it does.
std::optional<std::int64_t> stated_size(InputKind kind, const ReadAt& read);

/// A walk along the top-level boxes of an MP4 file or of a segment.
struct BoxWalk {
  std::int64_t position = 0;
  std::int64_t fragments_end = 0;  ///< Of the last whole fragment, with its samples.
  std::int64_t fragment_number = -1;
  bool counts_fragments = false;  ///< The last two had consecutive numbers.
  int skips = 0;                  ///< In such numbers.

  /// Passes the boxes that start before `until`. False if it stops at what is no box that ends by `size`.
  bool advance(const ReadAt& read, std::int64_t until, std::int64_t size);
};

/// Whether the sizes of the tags lead from the one at `start` to that at `end`.
bool has_flv_tags(const ReadAt& read, std::int64_t start, std::int64_t end);

/// Whether the continuity counters of all streams run on around the packets from `start` to `end`.
bool has_ts_packets(const ReadAt& read, std::int64_t start, std::int64_t end, std::int64_t packet_bytes);

/// Whether whole pages with the right checksums and numbers lead from the one at `start` to that at `end`.
bool has_ogg_pages(const ReadAt& read, std::int64_t start, std::int64_t end);

/// Whether the last page in these last bytes of a file is cut off, or does not end its stream.
bool lacks_ogg_end(std::string_view tail);

/// Whether each data packet from the one at `start` until `end` begins as the first one does.
bool has_asf_packets(const ReadAt& read, std::int64_t start, std::int64_t end, std::int64_t packet_bytes);

}  // namespace cuvio::detail
