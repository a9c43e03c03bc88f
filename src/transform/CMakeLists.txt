target_sources(cuvio_objects PRIVATE
  color_matrix.cpp deinterlacer.cpp geometry.cpp jobs.cpp pass.cpp plan.cpp recipe.cpp software_scaler.cpp
  transform.cpp)
