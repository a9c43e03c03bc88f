#include "bitstream/units.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

namespace cuvio::detail {
namespace {

constexpr int h264_sei = 6;
constexpr int hevc_prefix_sei = 39;
constexpr std::uint8_t forbidden_bit = 0x80;

/// The offset of the next 00 00 01, or the size.
std::size_t find_start_code(ByteSpan data, std::size_t from) {
  for (std::size_t at = from + 2; at < data.size(); ++at) {
    const void* const one = std::memchr(data.data() + at, 1, data.size() - at);
    if (one == nullptr) break;
    at = static_cast<const std::uint8_t*>(one) - data.data();
    if (data[at - 1] == 0 && data[at - 2] == 0) return at - 2;
  }
  return data.size();
}

std::vector<ByteSpan> split_at_start_codes(ByteSpan data) {
  std::vector<ByteSpan> units;
  for (std::size_t code = find_start_code(data, 0); code < data.size();) {
    const std::size_t begin = code + 3;
    code = find_start_code(data, begin);
    if (code > begin) units.push_back(data.subspan(begin, code - begin));
  }
  return units;
}

/// Moves up to `count` length-prefixed units from the front of `data` to `units`.
void take_units(ByteSpan& data, std::size_t length_bytes, std::size_t count, std::vector<ByteSpan>& units) {
  for (; count > 0 && data.size() > length_bytes; --count) {
    const std::size_t length = BitReader(data).bits(8 * static_cast<int>(length_bytes));
    const ByteSpan unit = data.subspan(length_bytes, std::min(length, data.size() - length_bytes));
    if (!unit.empty()) units.push_back(unit);
    data = data.subspan(length_bytes + unit.size());
  }
}

/// Some phones put one length before several units, with start codes between them. The first is a header.
bool holds_several_units(ByteSpan unit) {
  constexpr std::size_t max_header_bytes = 1024;
  const ByteSpan head = unit.first(std::min(unit.size(), max_header_bytes));
  return find_start_code(head, 0) < head.size();
}

/// Removes a big-endian number from the front of `data`.
std::uint32_t take_number(ByteSpan& data, std::size_t bytes) {
  const std::uint32_t number = BitReader(data).bits(8 * static_cast<int>(bytes));
  data = data.subspan(std::min(bytes, data.size()));
  return number;
}

/// SEI types and sizes are sums of bytes that end at the first one below 255.
std::size_t take_sum(ByteSpan& data) {
  std::size_t sum = 0;
  for (std::uint32_t byte = 255; byte == 255; sum += byte) byte = take_number(data, 1);
  return sum;
}

void append_sum(std::size_t sum, ByteVector& out) {
  out.insert(out.end(), sum / 255, 255);
  out.push_back(static_cast<std::uint8_t>(sum % 255));
}

}  // namespace

std::vector<ByteSpan> Framing::split(ByteSpan data) const {
  if (length_bytes == 0) return split_at_start_codes(data);
  std::vector<ByteSpan> units;
  take_units(data, length_bytes, SIZE_MAX, units);
  if (std::ranges::none_of(units, holds_several_units)) return units;
  for (const ByteSpan unit : std::exchange(units, {})) {
    const std::size_t first_end = find_start_code(unit, 0);
    if (first_end > 0) units.push_back(unit.first(first_end));
    std::ranges::copy(split_at_start_codes(unit), std::back_inserter(units));
  }
  return units;
}

bool Framing::holds_sound_nal_units(ByteSpan data) const {
  // A stream with start codes may begin anywhere.
  if (length_bytes == 0) return true;
  bool found = false;
  while (std::ssize(data) > length_bytes) {
    const std::size_t length = take_number(data, length_bytes);
    if (length > data.size() || (length > 0 && (data[0] & forbidden_bit) != 0)) return false;
    found = found || length > 0;
    data = data.subspan(length);
  }
  return found;
}

void Framing::append(ByteSpan unit, ByteVector& out) const {
  if (length_bytes == 0) out.insert(out.end(), {0, 0, 1});
  for (int byte = length_bytes - 1; byte >= 0; --byte)
    out.push_back(static_cast<std::uint8_t>(unit.size() >> 8 * byte));
  out.insert(out.end(), unit.begin(), unit.end());
}

NalConfiguration read_configuration(NalCodec codec, ByteSpan extradata) {
  // Some early hvcC records have version 0, so they are told from start codes by their first three bytes.
  const bool is_record = codec == NalCodec::h264
                             ? extradata.size() >= 7 && extradata[0] == 1
                             : extradata.size() >= 23 && BitReader(extradata).bits(24) > 1;
  if (!is_record) return {{}, split_at_start_codes(extradata)};

  NalConfiguration configuration;
  ByteSpan rest = extradata.subspan(codec == NalCodec::h264 ? 4 : 21);
  configuration.framing.length_bytes = static_cast<int>(take_number(rest, 1) & 3) + 1;
  if (codec == NalCodec::h264) {
    take_units(rest, 2, take_number(rest, 1) & 31, configuration.units);
    take_units(rest, 2, take_number(rest, 1), configuration.units);
  } else {
    for (std::uint32_t arrays = take_number(rest, 1); arrays > 0; --arrays) {
      take_units(rest, 2, take_number(rest, 3) & 0xffff, configuration.units);
    }
  }
  return configuration;
}

int nal_type(NalCodec codec, ByteSpan unit) {
  return codec == NalCodec::h264 ? unit[0] & 31 : unit[0] >> 1 & 63;
}

bool in_base_layer(NalCodec codec, ByteSpan unit) {
  return codec == NalCodec::h264 || (BitReader(unit).bits(13) & 63) == 0;
}

ByteVector nal_payload(NalCodec codec, ByteSpan unit, std::size_t limit) {
  ByteVector payload;
  int zeros = 0;
  for (std::size_t at = codec == NalCodec::h264 ? 1 : 2; at < unit.size() && payload.size() < limit; ++at) {
    if (zeros < 2 || unit[at] != 3) payload.push_back(unit[at]);
    zeros = unit[at] == 0 ? zeros + 1 : 0;
  }
  return payload;
}

std::vector<SeiMessage> sei_messages(NalCodec codec, ByteSpan unit) {
  if (nal_type(codec, unit) != (codec == NalCodec::h264 ? h264_sei : hevc_prefix_sei)) return {};
  const ByteVector payload = nal_payload(codec, unit);
  std::vector<SeiMessage> messages;
  for (ByteSpan rest = payload; rest.size() > 2;) {
    const auto type = static_cast<int>(take_sum(rest) & 0xffff);
    const std::size_t size = take_sum(rest);
    if (size > rest.size()) break;
    if (size > 0) messages.push_back({type, ByteVector(rest.data(), rest.data() + size)});
    rest = rest.subspan(size);
  }
  return messages;
}

ByteVector sei_unit(NalCodec codec, const SeiMessage& message) {
  ByteVector payload;
  append_sum(message.type, payload);
  append_sum(message.payload.size(), payload);
  payload.insert(payload.end(), message.payload.begin(), message.payload.end());
  payload.push_back(0x80);

  ByteVector unit = codec == NalCodec::h264 ? ByteVector{h264_sei} : ByteVector{hevc_prefix_sei << 1, 1};
  append_escaped(payload, unit);
  return unit;
}

void append_escaped(ByteSpan payload, ByteVector& out) {
  constexpr std::uint8_t zeros[] = {0, 0};
  while (const void* const found =
             payload.size() < 3 ? nullptr : memmem(payload.data(), payload.size() - 1, zeros, 2)) {
    const std::size_t length = static_cast<const std::uint8_t*>(found) - payload.data() + 2;
    out.insert(out.end(), payload.data(), payload.data() + length);
    payload = payload.subspan(length);
    if (payload[0] <= 3) out.push_back(3);
  }
  out.insert(out.end(), payload.begin(), payload.end());
}

}  // namespace cuvio::detail
