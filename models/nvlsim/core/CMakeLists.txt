nvlsim_layer(core
  SOURCES files.cpp input_error.cpp parameter_set.cpp parameter_table.cpp text.cpp toml_file.cpp units.cpp
  PUBLIC Boost::headers
  PRIVATE PkgConfig::TomlPlusPlus)
