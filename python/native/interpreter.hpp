#pragma once

// How the library's calls and threads live with the GIL, with signals and with the interpreter's exit.

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "cuvio/error.hpp"

namespace cuvio::python {

namespace nb = nanobind;

/// Runs the work on this thread with the GIL released, and destroys it there too.
void without_gil(std::function<void()> work);

/// without_gil() for work that may take long. Python runs signal handlers on its main thread alone, so that
/// one gives the work to another and watches. If a handler raises, `cancel` is called, and work that does not
/// end soon is left behind: it must own all that it uses.
void interruptibly(std::function<void()> work, const std::function<void()>& cancel = {});

/// interruptibly() for work that may return something.
template <class Work>
auto result_of(Work work, const std::function<void()>& cancel = {}) {
  if constexpr (std::is_void_v<decltype(work())>) {
    interruptibly(std::move(work), cancel);
  } else {
    const auto result = std::make_shared<std::optional<decltype(work())>>();
    interruptibly([result, work = std::move(work)] { result->emplace(work()); }, cancel);
    return std::move(result->value());
  }
}

/// Drops what may be the last reference to an object whose threads may be stuck, in Python code or in a pipe.
/// Its destructor gets a moment, and is then left behind.
void drop_soon(std::shared_ptr<void> object) noexcept;

/// Runs Python code from any thread. What it raises becomes a C++ exception that may be kept and thrown
/// again. Throws ErrorCode::cancelled once the interpreter is exiting.
void with_gil(const std::function<void()>& work);

/// A reference that any thread may copy and drop.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject share(nb::handle object);

/// File names and tags need not be UTF-8.
nb::str text(std::string_view bytes);

/// What a call would raise for this error.
nb::object exception_for(const Error& error);

/// Turns the library's errors into exceptions and its log into `logging`'s, and prepares for the exit.
void connect_to_interpreter();

}  // namespace cuvio::python
