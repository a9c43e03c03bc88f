#include "bitstream/obus.hpp"

namespace cuvio::detail {

std::vector<Obu> split_obus(ByteSpan data) {
  // av1C starts with a set bit, which no OBU does.
  if (data.size() >= 4 && (data[0] & 0x80) != 0) data = data.subspan(4);

  std::vector<Obu> obus;
  while (!data.empty()) {
    const bool has_extension = (data[0] & 4) != 0;
    const bool has_size = (data[0] & 2) != 0;
    std::size_t at = has_extension ? 2 : 1;
    std::uint64_t size = 0;
    for (int shift = 0; has_size && at < data.size() && shift < 56; shift += 7) {
      size |= std::uint64_t{data[at] & 0x7fU} << shift;
      if ((data[at++] & 0x80) == 0) break;
    }
    if (at > data.size() || size > data.size() - at) break;
    if (!has_size) size = data.size() - at;
    obus.push_back({data[0] >> 3 & 15, data.first(at + size), data.subspan(at, size)});
    data = data.subspan(at + size);
  }
  return obus;
}

}  // namespace cuvio::detail
