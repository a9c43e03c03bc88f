#include "input.hpp"

#include <poll.h>

#include <algorithm>

#include "bindings.hpp"
#include "options.hpp"

namespace cuvio::python {
namespace {

/// `view` is a contiguous memoryview that nothing else releases.
Source input_from_memory(nb::handle view) {
  if (!PyMemoryView_Check(view.ptr())) throw nb::type_error("a memoryview is needed");
  Py_buffer buffer{};
  if (PyObject_GetBuffer(view.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
  const std::span bytes(static_cast<const std::uint8_t*>(buffer.buf), static_cast<std::size_t>(buffer.len));
  PyBuffer_Release(&buffer);  // The view itself holds the memory.
  return {Input::from_memory(bytes, share(view))};
}

/// A thread that waited inside a file object could not be woken, and would keep it from being closed.
void wait_for_bytes(int pipe, const std::stop_token& stop) {
  constexpr int milliseconds = 50;
  for (pollfd wanted{pipe, POLLIN, 0}; poll(&wanted, 1, milliseconds) <= 0;) {
    if (stop.stop_requested()) throw Error(ErrorCode::cancelled, "reading was interrupted");
  }
}

/// `file` has read(size), which gives bytes, and seek(offset) if its size is given.
Source input_from_file(nb::handle file, std::optional<std::int64_t> size, std::optional<int> pipe,
                       const nb::bytes& name) {
  const std::stop_source stop;
  const SharedObject shared = share(file);
  InputCallbacks callbacks{.size = size};
  callbacks.read = [shared, pipe, token = stop.get_token()](std::span<std::uint8_t> buffer) {
    if (pipe) wait_for_bytes(*pipe, token);
    std::size_t count = 0;
    with_gil([&] {
      const auto bytes = nb::cast<nb::bytes>(nb::handle(shared.get()).attr("read")(buffer.size()));
      count = bytes.size();
      std::copy_n(bytes.c_str(), std::min(count, buffer.size()), buffer.data());
    });
    return count;
  };
  if (size) {
    callbacks.seek = [shared](std::int64_t offset) {
      with_gil([&] { nb::handle(shared.get()).attr("seek")(offset); });
    };
  }
  return {Input::from_callbacks(std::move(callbacks), path_of(name)), stop};
}

Source input_from_url(const nb::dict& dict) {
  const Arguments arguments(dict);
  UrlOptions options;
  arguments.take("timeout_seconds", options.timeout_seconds);
  arguments.take("reconnect_seconds", options.reconnect_seconds);
  arguments.choose(
      "rtsp_transport", options.rtsp_transport,
      {{"automatic", RtspTransport::automatic}, {"tcp", RtspTransport::tcp}, {"udp", RtspTransport::udp}});
  arguments.take("verify_certificate", options.verify_certificate);
  if (const auto file = arguments.get<nb::bytes>("ca_file")) options.ca_file = path_of(*file);
  return {Input::from_url(arguments.get<std::string>("url").value_or(""), options)};
}

}  // namespace

void bind_input(nb::module_& module) {
  nb::class_<Source>(module, "Input")
      .def_static("from_path", [](const nb::bytes& path) { return Source{path_of(path)}; })
      .def_static("from_url", input_from_url)
      .def_static("from_memory", input_from_memory)
      .def_static("from_file", input_from_file, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def_prop_ro("name", [](const Source& source) { return text(source.input.name()); });
}

}  // namespace cuvio::python
