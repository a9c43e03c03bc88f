# Instruments everything in the build but the driver's doubles.

if(CUVIO_SANITIZE STREQUAL address)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(CUVIO_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "CUVIO_SANITIZE is '${CUVIO_SANITIZE}'; it can be address or thread")
endif()

add_compile_options(${sanitizers} -fno-omit-frame-pointer)
# QuickBuild.cmake compiles inline functions that nothing calls, some of which would not link.
add_link_options(${sanitizers} LINKER:--gc-sections)
