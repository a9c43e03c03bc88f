#pragma once

// What a container's own bytes tell of whether it is whole.

#include <cstdint>
#include <optional>

#include "demux/input_kind.hpp"
#include "demux/iso_boxes.hpp"

namespace cuvio::detail {

/// The size that the file's header states, if it does.
std::optional<std::int64_t> stated_size(InputKind kind, const ReadAt& read);

/// Whether whole pages with the right checksums and numbers lead from the one at `start` to that at `end`.
bool has_ogg_pages(const ReadAt& read, std::int64_t start, std::int64_t end);

/// Whether the last page in these last bytes of a file is cut off, or does not end its stream.
bool lacks_ogg_end(std::string_view tail);

/// Whether each data packet from the one at `start` until `end` begins as the first one does.
bool has_asf_packets(const ReadAt& read, std::int64_t start, std::int64_t end, std::int64_t packet_bytes);

}  // namespace cuvio::detail
