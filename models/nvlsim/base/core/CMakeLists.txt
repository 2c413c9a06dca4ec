nvlsim_layer(core
  SOURCES command_files.cpp counters.cpp encoding.cpp files.cpp input_error.cpp number_list.cpp
          out_of_memory.cpp parameter_set.cpp pasted_text.cpp program.cpp random.cpp text.cpp units.cpp
  ALONE distributions.cpp parameter_table.cpp toml_file.cpp
  PUBLIC Boost::headers
  PRIVATE PkgConfig::TomlPlusPlus)
