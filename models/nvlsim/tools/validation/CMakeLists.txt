# The measurements and the folds of the fit are built into the binary.
foreach(table IN ITEMS measurements/collectives measurements/copies presets/calibration/folds)
  set(file ${PROJECT_SOURCE_DIR}/models/${table}.csv)
  cmake_path(GET table FILENAME table)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${table}.inc CONTENT "R\"csv(@text@)csv\"" @ONLY)
endforeach()

nvlsim_layer(validation COLD
  SOURCES benchmarks.cpp calibration.cpp copy_matrix.cpp error_tables.cpp experiments.cpp fit.cpp held_out.cpp
          logged_runs.cpp measurements.cpp
          nccl_tests_header.cpp nccl_tests_identity.cpp nccl_tests_log.cpp nccl_tests_row.cpp predictor.cpp
  USES core topology trace scenario result traffic flow simulation
  PRIVATE PkgConfig::CMinpack)
target_include_directories(nvlsim_validation PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
