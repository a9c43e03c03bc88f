target_sources(cuvio_objects PRIVATE
  batch_reading.cpp damage_report.cpp deinterlacing.cpp tensor_filling.cpp video_reader.cpp)
