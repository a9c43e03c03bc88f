#pragma once

namespace cuvio::cli {

/// Gives each closed standard stream a descriptor on which all reads or writes fail, so that no file or
/// socket gets its number.
void occupy_closed_streams();

/// Under a limit on memory, libraries abort or crash where an allocation fails. This makes that an ordinary
/// failure, with a line that names the limit.
void explain_crashes_at_memory_limit();

}  // namespace cuvio::cli
