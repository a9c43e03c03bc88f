add_library(cuvio_warnings INTERFACE IMPORTED)
target_compile_options(cuvio_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wnon-virtual-dtor;-Wimplicit-fallthrough>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${CUVIO_WARNINGS_AS_ERRORS}>>:-Werror>")

# GCC 12 reports overlapping copies in correct std::string code (GCC bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  target_compile_options(cuvio_warnings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
