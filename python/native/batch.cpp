#include "batch.hpp"

#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "contexts.hpp"
#include "dlpack.hpp"
#include "options.hpp"

namespace cuvio::python {
namespace {

Batch copy_of(const Batch& batch, const std::string& device) {
  Batch copied = batch;
  copied.context = context_for(device);
  if (batch.frames.empty()) return copied;
  copied.frames = result_of([frames = batch.frames, destination = copied.context] {
    frames.context().synchronize();  // A consumer may have queued changes to the pixels.
    return frames.copy_to(destination);
  });
  return copied;
}

template <auto get>
nb::tuple of_each_frame(const Batch& batch) {
  nb::list values;
  for (const FrameProperties& frame : batch.frames.properties()) values.append(std::invoke(get, frame));
  return nb::tuple(values);
}

nb::bytes bytes_of(std::span<const std::uint8_t> bytes) { return nb::bytes(bytes.data(), bytes.size()); }

/// Of the first frame, as pairs of a UUID and its bytes.
nb::list user_data_of(const Batch& batch) {
  nb::list all;
  const Frame frame = batch.frames.frame(0);
  for (const UserData& data : frame.user_data)
    all.append(nb::make_tuple(bytes_of(data.uuid), bytes_of(data.bytes)));
  return all;
}

}  // namespace

Batch Batch::with(const FrameBatch& others) const {
  if (others.empty()) return {{}, context, format, width, height, channels_first};
  return {others, others.context(), others.format(), others.width(), others.height(), channels_first};
}

std::vector<std::int64_t> Batch::shape(bool single) const {
  const std::int64_t channels = std::int64_t{plane_count(format)} * plane_shape(format, 1, 1, 0).channels;
  std::vector<std::int64_t> sides{height, width};
  if (format.layout == Layout::nv12) {
    sides[0] += height / 2;
  } else {
    sides.insert(channels_first ? sides.begin() : sides.end(), channels);
  }
  if (frames_per_clip > 0) {
    sides.insert(sides.begin(), {std::ssize(frames) / frames_per_clip, frames_per_clip});
    return sides;
  }
  if (!single) sides.insert(sides.begin(), std::ssize(frames));
  return sides;
}

void bind_batch(nb::module_& module) {
  nb::class_<Batch>(module, "Batch")
      .def("__len__", [](const Batch& batch) { return batch.frames.size(); })
      .def_ro("width", &Batch::width)
      .def_ro("height", &Batch::height)
      .def_prop_ro("dtype", [](const Batch& batch) { return dtype_name(batch.format.sample); })
      .def_prop_ro("device", [](const Batch& batch) { return device_name(batch.context); })
      .def_prop_ro("gpu", [](const Batch& batch) { return batch.context.device(); })
      .def_prop_ro("address",
                   [](const Batch& batch) { return reinterpret_cast<std::uintptr_t>(batch.data()); })
      .def_prop_ro("seconds", of_each_frame<&FrameProperties::seconds>)
      .def_prop_ro("key_frame", of_each_frame<&FrameProperties::key_frame>)
      .def_prop_ro("damaged", of_each_frame<&FrameProperties::damaged>)
      .def("captions", [](const Batch& batch) { return bytes_of(batch.frames.frame(0).captions); })
      .def("user_data", user_data_of)
      .def("shape", &Batch::shape)
      .def("slice", [](const Batch& batch, std::size_t first,
                       std::size_t count) { return batch.with(batch.frames.slice(first, count)); })
      .def("copy_to", copy_of)
      .def("to_dlpack", to_dlpack);
  module.def("describe_dlpack", describe_dlpack);
}

}  // namespace cuvio::python
