#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <typeindex>
#include <vector>

#include "cuvio/backend.hpp"
#include "cuvio/context.hpp"

namespace cuvio::detail {

/// What the copies of a Context share: the CUDA context, and the resources kept with it.
class ContextState {
 public:
  /// Retains the device's primary context.
  explicit ContextState(int device);
  /// Refers to a context that is not the primary one.
  ContextState(CUcontext adopted, int device);
  /// The CPU.
  explicit ContextState(std::string fallback_reason) : fallback_reason_(std::move(fallback_reason)) {}
  ~ContextState();

  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;

  static ContextState& of(const Context& context) noexcept { return *context.state_; }

  int device() const noexcept { return device_; }
  CUcontext handle() const noexcept { return handle_; }
  bool is_primary() const noexcept { return primary_; }
  int driver_device() const noexcept { return driver_device_; }
  const std::string& fallback_reason() const noexcept { return fallback_reason_; }

  /// Whether the handle no longer stands for the context that the resources were made in.
  bool was_reset() const;

  /// Makes the context current, or throws ErrorCode::context_lost. False means the CPU, and nothing to pop.
  bool push() const;
  static void pop() noexcept;

  /// The context's one T, such as a loaded module, default-constructed at the first call.
  /// It is made and destroyed with the context current. It must not hold a Context, which would be a cycle.
  template <class T>
  T& resource() {
    return *static_cast<T*>(find_or_add(typeid(T), [] { return std::make_shared<T>(); }));
  }

 private:
  using Resource = std::shared_ptr<void>;
  void* find_or_add(std::type_index type, const std::function<Resource()>& make);

  int device_ = -1;
  int driver_device_ = 0;
  CUcontext handle_ = nullptr;
  bool primary_ = false;
  std::optional<unsigned long long> id_;  // A reset keeps the handle and changes this.
  std::string fallback_reason_;

  std::recursive_mutex mutex_;  // One resource may ask for another while it is made.
  std::vector<std::pair<std::type_index, Resource>> resources_;
};

/// The context that a session works on: the given one, else Context::automatic().
/// Backend::hardware turns the lack of a GPU into an error.
Context resolve(const std::optional<Context>& context, Backend backend = Backend::automatic);

/// Why a session on the CPU context does not use a GPU.
std::string why_no_gpu(const Context& context);

/// Throws ErrorCode::wrong_context unless `owner` is `expected`. `what` names the object: "the frame".
void require_same_context(const Context& owner, const Context& expected, std::string_view what);

/// Throws ErrorCode::wrong_context unless the stream is one of `expected`'s.
void require_stream_of(const Context& expected, CUstream stream);

/// Throws ErrorCode::context_lost if the context was reset or left behind by fork() or exit().
void require_alive(const Context& context);

/// For destructors: calls `release` with the context current, and throws nothing.
/// It is skipped where the context is lost, since the resources have then gone with it.
void release_in(const Context& context, const std::function<void()>& release) noexcept;

}  // namespace cuvio::detail
