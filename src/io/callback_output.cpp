#include "io/callback_output.hpp"

#include <algorithm>
#include <memory>

#include "base/fail.hpp"
#include "base/url.hpp"

namespace cuvio {

Output::Output(const std::string& path) : name_(path == "-" ? "standard output" : path), path_(path) {
  if (!detail::scheme_of(path).empty()) name_ = detail::without_secrets(path);
}

Output Output::to_callbacks(OutputCallbacks callbacks, std::string name) {
  if (!callbacks.write) detail::fail(ErrorCode::invalid_argument, "{}: its callbacks lack `write`", name);
  Output output;
  output.name_ = std::move(name);
  output.open_ = [callbacks = std::move(callbacks)] { return callbacks; };
  return output;
}

Output Output::to_memory(std::vector<std::uint8_t>& bytes, std::string name) {
  Output output;
  output.name_ = std::move(name);
  output.open_ = [&bytes] {
    bytes.clear();
    const auto position = std::make_shared<std::size_t>(0);
    return OutputCallbacks{.write =
                               [&bytes, position](std::span<const std::uint8_t> more) {
                                 bytes.resize(std::max(bytes.size(), *position + more.size()));
                                 std::ranges::copy(more, bytes.data() + *position);
                                 *position += more.size();
                               },
                           .seek = [position](std::int64_t offset) { *position = offset; },
                           .read =
                               [&bytes, position](std::span<std::uint8_t> buffer) {
                                 const std::size_t count = std::min(buffer.size(), bytes.size() - *position);
                                 std::copy_n(bytes.data() + *position, count, buffer.data());
                                 *position += count;
                                 return count;
                               }};
  };
  return output;
}

namespace detail {

void CallbackOutput::move_to(std::int64_t offset) const {
  if (offset != position_) callbacks_.seek(offset);
  position_ = offset;
}

std::string CallbackOutput::read(std::int64_t offset, std::size_t count) const {
  std::string bytes(std::min<std::size_t>(count, std::max<std::int64_t>(size_ - offset, 0)), '\0');
  if (!bytes.empty()) move_to(offset);
  for (std::span rest(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()); !rest.empty();) {
    const std::size_t got = callbacks_.read(rest);
    if (got == 0 || got > rest.size()) fail(ErrorCode::io, "it does not read back what was written to it");
    rest = rest.subspan(got);
    position_ += static_cast<std::int64_t>(got);
  }
  return bytes;
}

void CallbackOutput::write(std::int64_t offset, std::string_view bytes) {
  move_to(offset);
  callbacks_.write({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  position_ += std::ssize(bytes);
  size_ = std::max(size_, position_);
}

}  // namespace detail
}  // namespace cuvio
