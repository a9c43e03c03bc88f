#include "bindings.hpp"

NB_MODULE(_native, module) {
  using namespace cuvio::python;
  // Readers and frames may well be alive when the interpreter exits.
  nb::set_leak_warnings(false);
  connect_to_interpreter();
  bind_input(module);
  bind_output(module);
  bind_information(module);
  bind_batch(module);
  bind_reader(module);
  bind_clip_loader(module);
  bind_scenes(module);
  bind_audio(module);
  bind_writer(module);
  bind_transcode(module);
}
