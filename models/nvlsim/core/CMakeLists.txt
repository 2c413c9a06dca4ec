nvlsim_layer(core
  SOURCES counters.cpp files.cpp input_error.cpp number_list.cpp parameter_set.cpp parameter_table.cpp
          program.cpp random.cpp text.cpp units.cpp
  ALONE toml_file.cpp
  PUBLIC Boost::headers
  PRIVATE PkgConfig::TomlPlusPlus)
