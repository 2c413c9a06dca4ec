nvlsim_layer(trace
  SOURCES
    capture.cpp chakra_writer.cpp coverage.cpp csv_rows.cpp csv_table.cpp
    deadlock.cpp domain.cpp generate.cpp input.cpp json.cpp
    limits.cpp load.cpp match.cpp mirror.cpp omissions.cpp operation.cpp pickle.cpp placement.cpp
    rank_list.cpp read.cpp
    reconcile.cpp start_times.cpp step_order.cpp summary.cpp timeline.cpp unmatched.cpp unsized.cpp value.cpp
    data_types.cpp token_routing.cpp workload.cpp
    formats/chakra.cpp formats/chakra_records.cpp formats/csv.cpp formats/flight_recorder.cpp formats/foreign.cpp
    formats/inspector.cpp
    formats/kernel_links.cpp formats/kernel_names.cpp formats/kineto.cpp formats/msccl.cpp formats/nccl_log.cpp
    formats/pytorch.cpp formats/pytorch_et.cpp formats/reader.cpp formats/roster.cpp formats/simai.cpp
  USES core
  PRIVATE LibArchive::LibArchive pugixml::pugixml)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  target_compile_options(nvlsim_trace PRIVATE -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/sanitizer_ignores.txt)
endif()
