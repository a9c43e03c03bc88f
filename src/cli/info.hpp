#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cuvio::cli {

using Json = nlohmann::ordered_json;

/// The build, the system, the driver and the GPUs, as `info --json` prints them.
Json describe_machine();

/// With a line's end.
std::string json_text(const Json& json);

}  // namespace cuvio::cli
