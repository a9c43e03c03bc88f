#include "cuvio/transform.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <vector>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "cuvio/stream.hpp"
#include "frame/batch_access.hpp"
#include "frame/layout_traits.hpp"
#include "kernels/runner.hpp"
#include "transform/recipe.hpp"
#include "transform/upload.hpp"

namespace cuvio {
namespace {

using namespace detail;

/// One picture to make.
struct Task {
  std::shared_ptr<const Recipe> recipe;
  Frame source;
  Planes target = {};
  Planes source_planes = {};  ///< While the source is open.
};

Planes field_of(Planes planes, int parity) {
  for (Plane& plane : planes) {
    if (plane.data != nullptr)
      plane = {plane.data + parity * plane.pitch, 2 * plane.pitch, plane.width, plane.height / 2};
  }
  return planes;
}

std::vector<Task> split_into_fields(std::span<const Task> tasks) {
  std::vector<Task> parts;
  for (const Task& task : tasks) {
    if (!task.recipe->by_fields) parts.push_back(task);
    for (int parity = 0; task.recipe->by_fields && parity < 2; ++parity) {
      parts.push_back(
          {task.recipe, task.source, field_of(task.target, parity), field_of(task.source_planes, parity)});
    }
  }
  return parts;
}

std::string shape_of(const PictureDescription& picture) {
  return fmt::format("{}x{} {}", picture.width, picture.height, to_string(picture.format));
}

bool same_shape(const PictureDescription& a, const PictureDescription& b) {
  return a.format == b.format && a.width == b.width && a.height == b.height;
}

}  // namespace

class Transform::Impl {
 public:
  Impl(const Context& context, const TransformOptions& options)
      : options_(options), pool_(context), runner_(context) {
    validate(options);
    if (options.overlay) keep_overlay();
  }

  const TransformOptions& options() const { return options_; }

  Frame apply(const Frame& source, CUstream stream) {
    std::shared_ptr<const Recipe> recipe = recipe_for(source);
    const Plan& plan = recipe->plan;
    const ContextGuard guard(pool_.context());
    Frame target = plan.changes_nothing() ? on_device(source, pool_, stream) : make(recipe, source, stream);
    target.set_properties(source);
    target.appearance = plan.target.appearance;
    return target;
  }

  void apply(const Frame& source, Frame& target, CUstream stream) {
    const std::shared_ptr<const Recipe> recipe = recipe_for(source);
    const PictureDescription& made = recipe->plan.target;
    if (!same_shape(made, description_of(target))) {
      fail(ErrorCode::invalid_argument, "the transform makes {}, and its target is {}", shape_of(made),
           shape_of(description_of(target)));
    }
    if (FrameBuffer::of(source) == FrameBuffer::of(target)) {
      fail(ErrorCode::invalid_argument, "a transform cannot write into its source");
    }
    const Context& context = pool_.context();
    if (context.is_gpu() ? target.memory() == Memory::host : target.context().is_gpu()) {
      return copy(apply(source, stream), target, stream);
    }
    require_same_context(target.context(), context, "the transform's target");
    const ContextGuard guard(context);
    write(recipe, source, target, stream);
    target.set_properties(source);
    target.appearance = made.appearance;
  }

  void apply(std::span<const Frame> sources, void* tensor, std::size_t tensor_bytes, CUstream stream) {
    if (sources.empty()) return;
    std::vector<Task> tasks;
    tasks.reserve(sources.size());
    for (const Frame& source : sources) tasks.push_back({recipe_for(source), source});
    const PictureDescription picture = tasks.front().recipe->plan.target;
    const std::size_t bytes = picture_bytes(picture.format, picture.width, picture.height);
    if (tensor_bytes / bytes < tasks.size()) {
      fail(ErrorCode::invalid_argument, "{} pictures of {} take {} bytes, and the tensor has {}",
           tasks.size(), shape_of(picture), tasks.size() * bytes, tensor_bytes);
    }
    check_tensor(tensor, picture.format.sample);
    for (std::size_t index = 0; index < tasks.size(); ++index) {
      if (const PictureDescription& own = tasks[index].recipe->plan.target; !same_shape(own, picture)) {
        fail(ErrorCode::invalid_argument,
             "frame {} of the batch becomes {}, and frame 0 becomes {}; give a width, a height and a format, "
             "and a fit other than Fit::inside",
             index, shape_of(own), shape_of(picture));
      }
      tasks[index].target = packed_planes({picture.format, picture.width, picture.height},
                                          static_cast<std::uint8_t*>(tensor) + index * bytes);
    }
    const ContextGuard guard(pool_.context());
    BatchAccess frames(pool_.context(), stream);
    run(tasks, frames, stream);
  }

 private:
  /// The overlay is finished before any frame, so frames on different streams need not wait for it.
  void keep_overlay() {
    const Context& context = pool_.context();
    const Frame& picture = options_.overlay->picture;
    const Transform to_rgba(context, {.format = formats::rgba});
    const PictureDescription size = to_rgba.describe(description_of(picture));
    Frame copy(context, size.format, size.width, size.height);
    to_rgba.apply(picture, copy, Stream(context));
    overlay_ = copy.access().plane(0);
    options_.overlay->picture = copy;
  }

  void check_tensor(const void* tensor, Sample sample) const {
    if (tensor == nullptr || reinterpret_cast<std::uintptr_t>(tensor) % bytes_per_sample(sample) != 0) {
      fail(ErrorCode::invalid_argument, "the tensor is null, or not aligned to its samples");
    }
    if (pool_.context().is_gpu()) require_device_memory_of(pool_.context(), tensor);
  }

  std::shared_ptr<const Recipe> recipe_for(const Frame& source) {
    constexpr std::size_t most_recipes = 64;
    const PictureDescription picture = description_of(source);
    const std::lock_guard lock(mutex_);
    for (const auto& recipe : recipes_) {
      if (recipe->plan.source == picture) return recipe;
    }
    if (recipes_.size() == most_recipes) recipes_.pop_back();
    return recipes_.emplace_front(
        std::make_shared<Recipe>(make_plan(picture, options_), options_, overlay_, pool_));
  }

  Frame make(const std::shared_ptr<const Recipe>& recipe, const Frame& source, CUstream stream) const {
    const PictureDescription& made = recipe->plan.target;
    Frame target = pool_.acquire(made.format, made.width, made.height);
    write(recipe, source, target, stream);
    return target;
  }

  void write(const std::shared_ptr<const Recipe>& recipe, const Frame& source, const Frame& target,
             CUstream stream) const {
    BatchAccess frames(pool_.context(), stream);
    Task task{recipe, source, frames.open(target)};
    run({&task, 1}, frames, stream);
  }

  void run(std::span<Task> tasks, BatchAccess& frames, CUstream stream) const {
    for (Task& task : tasks) {
      task.source = on_device(task.source, pool_, stream);
      if (const Recipe* const first_step = task.recipe->first_step.get()) {
        task.source = make({task.recipe, first_step}, task.source, stream);
      }
      task.source_planes = frames.open(task.source);
    }
    const bool has_fields =
        std::ranges::any_of(tasks, [](const Task& task) { return task.recipe->by_fields; });
    has_fields ? launch(split_into_fields(tasks), stream) : launch(tasks, stream);
  }

  void launch(std::span<const Task> tasks, CUstream stream) const {
    const auto as_rgb = [](const Task& task, auto& jobs) {
      return task.recipe->rgb && task.recipe->rgb->append(task.source_planes, task.target, jobs);
    };
    const auto size = tasks.size() < 8 ? kernels::TileSize::small : kernels::TileSize::large;
    const auto as_matrices = [size](const Task& task, auto& jobs) {
      return task.recipe->has_matrix_kernel &&
             task.recipe->resample->append(task.source_planes, task.target, size, jobs);
    };
    if (try_to_run<kernels::RgbJob>(tasks, as_rgb, stream)) return;
    if (try_to_run<kernels::MatrixJob>(tasks, as_matrices, stream)) return;

    std::vector<kernels::ResampleJob> jobs;
    for (const Task& task : tasks) {
      if (task.recipe->scaler) {
        task.recipe->scaler->run(task.source_planes, task.target);
      } else {
        task.recipe->resample->append(task.source_planes, task.target, jobs);
      }
    }
    runner_.run<kernels::ResampleJob>(jobs, stream);
  }

  /// One launch runs one kernel, so a faster one has to suit the whole batch.
  template <class Job, class Append>
  bool try_to_run(std::span<const Task> tasks, Append append, CUstream stream) const {
    std::vector<Job> jobs;
    jobs.reserve(2 * tasks.size());
    if (!std::ranges::all_of(tasks, [&](const Task& task) { return append(task, jobs); })) return false;
    runner_.run<Job>(jobs, stream);
    return true;
  }

  TransformOptions options_;
  FramePool pool_;
  kernels::Runner runner_;
  Plane overlay_;

  std::mutex mutex_;
  std::deque<std::shared_ptr<const Recipe>> recipes_;  // Newest first.
};

Transform::Transform(const Context& context, const TransformOptions& options)
    : impl_(std::make_unique<Impl>(context, options)) {}
Transform::~Transform() = default;
Transform::Transform(Transform&& other) noexcept = default;
Transform& Transform::operator=(Transform&& other) noexcept = default;

PictureDescription Transform::describe(const PictureDescription& source) const {
  return make_plan(source, impl_->options()).target;
}

Frame Transform::apply(const Frame& source, CUstream stream) const { return impl_->apply(source, stream); }

void Transform::apply(const Frame& source, Frame& target, CUstream stream) const {
  impl_->apply(source, target, stream);
}

void Transform::apply(std::span<const Frame> sources, void* tensor, std::size_t tensor_bytes,
                      CUstream stream) const {
  impl_->apply(sources, tensor, tensor_bytes, stream);
}

}  // namespace cuvio
