target_sources(cuvio_objects PRIVATE color_matrix.cpp deinterlacer.cpp geometry.cpp jobs.cpp plan.cpp recipe.cpp software_scaler.cpp transform.cpp)
