target_sources(cuvio_objects PRIVATE color_matrix.cpp geometry.cpp plan.cpp software_scaler.cpp transform.cpp)
