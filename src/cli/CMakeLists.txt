find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_executable(cuvio_program
  batch.cpp batch_plan.cpp command.cpp console.cpp decode.cpp encoding.cpp excerpt_flags.cpp frame_choice.cpp
  info.cpp interrupt.cpp main.cpp picture_flags.cpp picture_output.cpp process.cpp reading.cpp rendition_flags.cpp
  selftest.cpp selftest_report.cpp sending_flags.cpp side_by_side.cpp thumbnails.cpp transcode.cpp values.cpp)
target_include_directories(cuvio_program PRIVATE ..)
set_target_properties(cuvio_program PROPERTIES OUTPUT_NAME cuvio)
target_link_libraries(cuvio_program PRIVATE
  cuvio::cuvio CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS} cuvio_warnings)
