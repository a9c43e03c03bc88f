#pragma once

#include <unistd.h>

#include <memory>
#include <string_view>

#include "base/fail.hpp"

namespace cuvio::detail {

/// Remembers the process that an object with threads was made in. A forked child has the object and not the
/// threads, so there any use of it, or its destruction, could wait for ever.
class HomeProcess {
 public:
  bool left() const noexcept { return getpid() != pid_; }

  /// `what` names the object: "a VideoReader".
  void require(std::string_view what) const {
    if (left()) fail(ErrorCode::context_lost, "{} does not survive fork(); open another in the child", what);
  }

 private:
  pid_t pid_ = getpid();
};

/// For the owner's destructor: in a forked child, lets go of an object that has a `home`, and destroys
/// nothing.
template <class T>
void abandon_if_forked(std::unique_ptr<T>& object) noexcept {
  if (object && object->home.left()) static_cast<void>(object.release());
}

}  // namespace cuvio::detail
