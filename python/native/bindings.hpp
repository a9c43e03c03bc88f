#pragma once

// The parts of cuvio._native. The package's Python classes, which have the documentation, are built on it.

#include "interpreter.hpp"

namespace cuvio::python {

void bind_input(nb::module_& module);
void bind_output(nb::module_& module);
void bind_information(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_reader(nb::module_& module);
void bind_clip_loader(nb::module_& module);
void bind_scenes(nb::module_& module);
void bind_audio(nb::module_& module);
void bind_writer(nb::module_& module);
void bind_transcode(nb::module_& module);

}  // namespace cuvio::python
