# NVENC's structures change with each version of its header, and a driver speaks only the versions up to its
# own. So the back end is compiled against the system's header and against any others, and the newest one that
# the driver speaks is chosen at run time.
include_guard(GLOBAL)

set(CUVIO_NVENC_HEADERS fetched CACHE STRING
  "Prefixes of further ffnvcodec versions to build NVENC for. `fetched` stands for those in .toolchain/")

function(cuvio_nvenc_version header result)
  file(STRINGS ${header} lines REGEX "^#define NVENCAPI_M(AJ|IN)OR_VERSION")
  string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
  list(JOIN numbers _ version)
  set(${result} ${version} PARENT_SCOPE)
endfunction()

# Compiles `sources`, which are relative to src/, once more for each further header, and gives `chooser` the
# names of all the back ends as CUVIO_NVENC_BACK_ENDS.
function(cuvio_add_nvenc_versions chooser)
  set(sources ${ARGN})
  list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
  list(JOIN sources "" includes)

  set(prefixes ${CUVIO_NVENC_HEADERS} ${CUVIO_OTHER_NVCODEC_HEADERS})
  list(REMOVE_ITEM prefixes fetched)
  if(fetched IN_LIST CUVIO_NVENC_HEADERS AND NOT CUVIO_SANITIZE)
    file(GLOB fetched ${PROJECT_SOURCE_DIR}/.toolchain/ffnvcodec-*/include)
    list(TRANSFORM fetched REPLACE "/include$" "")
    list(APPEND prefixes ${fetched})
  endif()

  find_file(own ffnvcodec/nvEncodeAPI.h HINTS ${CUVIO_FFNVCODEC_INCLUDE_DIRS} ${CUVIO_FFNVCODEC_INCLUDEDIR}
    NO_CACHE REQUIRED)
  cuvio_nvenc_version(${own} versions)
  foreach(prefix IN LISTS prefixes)
    set(header ${prefix}/include/ffnvcodec/nvEncodeAPI.h)
    if(NOT EXISTS ${header})
      message(FATAL_ERROR "${prefix} has no include/ffnvcodec/nvEncodeAPI.h")
    endif()
    cuvio_nvenc_version(${header} version)
    if(version IN_LIST versions)
      continue()
    endif()
    list(APPEND versions ${version})
    # The header's guard keeps the system's out, and the namespace keeps their types apart.
    set(unit ${CMAKE_CURRENT_BINARY_DIR}/nvenc_${version}.cpp)
    file(CONFIGURE OUTPUT ${unit} CONTENT [[
#include <stdint.h>
#include <stdlib.h>
inline namespace nvenc_header_${version} {
#include "${header}"
}
${includes}]])
    target_sources(cuvio_objects PRIVATE ${unit})
  endforeach()

  list(TRANSFORM versions PREPEND nvenc_back_end_)
  list(JOIN versions , names)
  set_source_files_properties(${chooser} TARGET_DIRECTORY cuvio_objects PROPERTIES
    COMPILE_DEFINITIONS CUVIO_NVENC_BACK_ENDS=${names})
endfunction()
