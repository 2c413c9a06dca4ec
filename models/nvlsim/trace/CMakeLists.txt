nvlsim_layer(trace
  SOURCES
    capture.cpp chakra_writer.cpp domain.cpp input.cpp load.cpp match.cpp mirror.cpp rank_list.cpp read.cpp
    summary.cpp value.cpp workload.cpp
    formats/chakra.cpp formats/csv.cpp formats/pytorch.cpp
  USES core
  PRIVATE LibArchive::LibArchive)
