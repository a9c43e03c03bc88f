#pragma once

// When the driver may be called: not in a forked child, and not once exit() is about to tear it down.

namespace cuvio::detail {

/// From now on a fork() leaves the child without CUDA.
void set_driver_started(bool started);

/// True in a process that was forked after the driver started, where no driver call may be made.
bool in_forked_child() noexcept;

/// Makes exit() end the library's use of the driver before it runs any handler registered so far. Handlers
/// run in reverse order, so this is called again whenever a driver library may have added its own.
void stop_driver_calls_at_exit();

/// Brackets a run of driver calls, for which exit() waits a moment. False means that it is too late.
bool begin_driver_calls() noexcept;
void end_driver_calls() noexcept;

}  // namespace cuvio::detail
