#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "io/editable.hpp"
#include "io/removed_at_exit.hpp"

namespace cuvio::detail {

enum class Durability {
  always,          ///< A file is on the disk before it has its name.
  when_replacing,  ///< Only where a power cut could otherwise take an earlier file with it.
};

/// A hidden, random name. The program removes what it has open under such a name when it is terminated.
std::string temporary_name();

[[noreturn]] void fail_as_existing();

/// A file that is being written in its target's folder. It has no name, so that not even a killed process
/// leaves it behind; where the file system cannot do that, it has a temporary one.
class Draft final : public Editable {
 public:
  /// `target` is absolute. The draft gets the owner and the permissions of a file that is there.
  Draft(std::filesystem::path target, Durability durability);
  ~Draft() override;

  const std::filesystem::path& target() const noexcept { return target_; }
  Durability durability() const noexcept { return durability_; }

  std::int64_t size() const override;
  std::string read(std::int64_t offset, std::size_t count) const override;
  void write(std::int64_t offset, std::string_view bytes) override;
  void truncate(std::int64_t size);

  /// Moves all bytes back by a multiple of block_bytes() without copying them, if the file system can.
  bool insert_in_front(std::int64_t count);
  std::int64_t block_bytes() const;

  /// Gives it the target's name in one step. An empty file of that name is filled instead, since whoever
  /// made it as a placeholder may hold it open, to read the result.
  void publish(bool overwrite);

 private:
  void create_with_a_name();
  bool fill_placeholder() const;
  bool link_as(const std::string& name) const;
  void rename_to_target(bool overwrite);
  void start_flushing();

  std::filesystem::path target_;
  Durability durability_;
  Descriptor folder_;
  Descriptor file_;
  std::string temporary_name_;
  std::optional<RemovedAtExit> removed_at_exit_;
  std::int64_t unflushed_bytes_ = 0;
};

}  // namespace cuvio::detail
