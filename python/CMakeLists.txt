# The package cuvio. In the build folder it can be imported from python/; pip installs it through
# scikit-build-core, with the library linked in.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
# scripts/setup puts what this Python lacks there.
set(fetched ${PROJECT_SOURCE_DIR}/.toolchain/python-${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
find_package(nanobind 3 CONFIG REQUIRED HINTS ${fetched}/nanobind/cmake ${Python_SITELIB}/nanobind/cmake)

# nanobind has the stable ABI from Python 3.12 on, and scikit-build-core asks for it only there.
if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
endif()
nanobind_add_module(cuvio_python NB_SUPPRESS_WARNINGS ${abi}
  native/arrays.cpp native/audio.cpp native/batch.cpp native/clip_loader.cpp native/contexts.cpp native/dlpack.cpp
  native/information.cpp native/input.cpp native/interpreter.cpp native/module.cpp native/options.cpp
  native/output.cpp native/reader.cpp native/scenes.cpp native/transcode.cpp native/writer.cpp)
target_include_directories(cuvio_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cuvio_python PRIVATE cuvio Threads::Threads cuvio_warnings)
# Another copy of the library in the process, or of the C++ library's templates, must not be mistaken for this one.
target_link_options(cuvio_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)

set(package ${CMAKE_CURRENT_BINARY_DIR}/cuvio)
set_target_properties(cuvio_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  install(TARGETS cuvio_python DESTINATION cuvio)
  if(CUVIO_BUILD_PROGRAM)
    set_target_properties(cuvio_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS cuvio_program DESTINATION cuvio/bin)
    install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME cuvio)
  endif()
  if(CUVIO_WHEEL_NOTICES)
    install(FILES ${CUVIO_WHEEL_NOTICES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
  endif()
  return()
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cuvio cuvio/*.py cuvio/*.pyi cuvio/py.typed)
foreach(file IN LISTS files)
  add_custom_command(OUTPUT ${package}/${file} DEPENDS cuvio/${file} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/cuvio/${file} ${package}/${file})
  list(APPEND copies ${package}/${file})
endforeach()
add_custom_target(cuvio_python_files DEPENDS ${copies})
add_dependencies(cuvio_python cuvio_python_files)

if(NOT CUVIO_BUILD_TESTS)
  return()
endif()

# add_pytest(NAME PYTEST_ARGUMENT...)
function(add_pytest name)
  add_test(NAME Python.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tests
    COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${ARGN})
  set(changes CUVIO_DOUBLES=set:${PROJECT_BINARY_DIR}/doubles)
  foreach(folder IN ITEMS ${fetched} ${CMAKE_CURRENT_BINARY_DIR})
    list(APPEND changes PYTHONPATH=path_list_prepend:${folder})
  endforeach()
  set_tests_properties(Python.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT_MODIFICATION "${changes}")
endfunction()

add_pytest(Suite -m "not gpu" --ignore test_ray.py)
add_pytest(Gpu -m gpu)
set_tests_properties(Python.Gpu PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped, [0-9]+ deselected in")
add_pytest(Ray test_ray.py)
set_property(TEST Python.Ray APPEND PROPERTY ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${fetched}-ray)
# Ray gives up if its processes are slow to start.
set_tests_properties(Python.Ray PROPERTIES RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "1 skipped")
add_test(NAME Python.Lint COMMAND ${PROJECT_SOURCE_DIR}/scripts/lint-python)
