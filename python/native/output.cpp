#include "cuvio/output.hpp"

#include <algorithm>

#include "bindings.hpp"
#include "options.hpp"

namespace cuvio::python {
namespace {

/// `file` has write(bytes), and seek(offset) and read(size) if it is said to.
Output output_to_file(nb::handle file, bool can_seek, bool can_read, const nb::bytes& name) {
  const SharedObject shared = share(file);
  OutputCallbacks callbacks;
  callbacks.write = [shared](std::span<const std::uint8_t> bytes) {
    with_gil([&] { nb::handle(shared.get()).attr("write")(nb::bytes(bytes.data(), bytes.size())); });
  };
  if (can_seek) {
    callbacks.seek = [shared](std::int64_t offset) {
      with_gil([&] { nb::handle(shared.get()).attr("seek")(offset); });
    };
  }
  if (can_read) {
    callbacks.read = [shared](std::span<std::uint8_t> buffer) {
      std::size_t count = 0;
      with_gil([&] {
        const auto bytes = nb::cast<nb::bytes>(nb::handle(shared.get()).attr("read")(buffer.size()));
        count = bytes.size();
        std::copy_n(bytes.c_str(), std::min(count, buffer.size()), buffer.data());
      });
      return count;
    };
  }
  return Output::to_callbacks(std::move(callbacks), path_of(name));
}

Output output_to_url(const nb::dict& dict) {
  const Arguments arguments(dict);
  SendOptions options{.real_time = arguments.get<bool>("real_time")};
  arguments.take("timeout_seconds", options.timeout_seconds);
  arguments.take("max_delay_seconds", options.max_delay_seconds);
  arguments.take("drop_frames", options.drop_frames);
  arguments.take("verify_certificate", options.verify_certificate);
  if (const auto file = arguments.get<nb::bytes>("ca_file")) options.ca_file = path_of(*file);
  return Output::to_url(arguments.get<std::string>("url").value_or(""), options);
}

}  // namespace

void bind_output(nb::module_& module) {
  nb::class_<Output>(module, "Output")
      .def_static("to_path", [](const nb::bytes& path) { return Output(path_of(path)); })
      .def_static("to_file", output_to_file)
      .def_static("to_url", output_to_url)
      .def_prop_ro("name", [](const Output& output) { return text(output.name()); });
}

}  // namespace cuvio::python
