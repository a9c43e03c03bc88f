#include "cuvio/transform.hpp"

#include "base/fail.hpp"
#include "transform/software_scaler.hpp"

namespace cuvio {

using namespace detail;

class Transform::Impl {
 public:
  Impl(const Context& context, const TransformOptions& wanted) : options(wanted), pool(context) {
    validate(options);
  }

  TransformOptions options;
  FramePool pool;
  FramePool scratch{Context::cpu()};
};

Transform::Transform(const Context& context, const TransformOptions& options)
    : impl_(std::make_unique<Impl>(context, options)) {}
Transform::~Transform() = default;
Transform::Transform(Transform&& other) noexcept = default;
Transform& Transform::operator=(Transform&& other) noexcept = default;

PictureDescription Transform::describe(const PictureDescription& source) const {
  return make_plan(source, impl_->options).target;
}

Frame Transform::apply(const Frame& source, CUstream stream) const {
  const Plan plan = make_plan(description_of(source), impl_->options);
  Frame target = source;
  if (!plan.changes_nothing()) {
    if (!SoftwareScaler::can_do(plan)) fail(ErrorCode::unsupported, "libswscale cannot make this picture");
    target = impl_->scratch.acquire(plan.target.format, plan.target.width, plan.target.height);
    SoftwareScaler(plan, impl_->options.background, impl_->scratch).run(source.to_host(), target);
  }
  if (impl_->pool.context().is_gpu() && target.memory() == Memory::host) {
    const Frame host = target;
    target = impl_->pool.acquire(plan.target.format, plan.target.width, plan.target.height);
    copy(host, target, stream);
  }
  target.set_properties(source);
  target.appearance = plan.target.appearance;
  return target;
}

}  // namespace cuvio
