#include "cuvio/scenes.hpp"

#include "bindings.hpp"
#include "input.hpp"
#include "options.hpp"

namespace cuvio::python {
namespace {

/// A pair of seconds and score for each frame.
nb::list score_scenes(const Source& source, const nb::dict& arguments) {
  const SceneOptions options{reader_options(Arguments(arguments)), source.stop.get_token()};
  nb::list pairs;
  for (const SceneScore& frame : result_of(
           [input = source.input, options] { return scene_scores(input, options); }, source.canceller()))
    pairs.append(nb::make_tuple(frame.seconds, frame.score));
  return pairs;
}

}  // namespace

void bind_scenes(nb::module_& module) { module.def("scene_scores", score_scenes); }

}  // namespace cuvio::python
