# nvlsim::nvlsim, `cmake --install` and the .deb. docs/installing.md says what each holds.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Appends `target` and the project's own libraries that it links, however indirectly, to the list `found`.
function(nvlsim_collect_layers target found)
  list(APPEND ${found} ${target})
  get_target_property(linked ${target} LINK_LIBRARIES)
  foreach(library IN LISTS linked)
    if(TARGET ${library} AND NOT library IN_LIST ${found})
      get_target_property(imported ${library} IMPORTED)
      get_target_property(type ${library} TYPE)
      if(NOT imported AND type STREQUAL STATIC_LIBRARY)
        nvlsim_collect_layers(${library} ${found})
      endif()
    endif()
  endforeach()
  return(PROPAGATE ${found})
endfunction()

# All that a plug-in needs.
add_library(nvlsim_headers INTERFACE)
add_library(nvlsim::plugin ALIAS nvlsim_headers)
set_target_properties(nvlsim_headers PROPERTIES EXPORT_NAME plugin)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS models/include/*.h)
target_sources(nvlsim_headers INTERFACE FILE_SET HEADERS BASE_DIRS models/include FILES ${headers})
target_compile_features(nvlsim_headers INTERFACE cxx_std_17)

# The layers' objects go into one archive, so that nothing outside can come to depend on the layers.
set(layers "")
nvlsim_collect_layers(nvlsim_api layers)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(nvlsim_library STATIC ${objects})
add_library(nvlsim::nvlsim ALIAS nvlsim_library)
add_dependencies(nvlsim_library ${layers})
set_target_properties(nvlsim_library PROPERTIES OUTPUT_NAME nvlsim EXPORT_NAME nvlsim LINKER_LANGUAGE CXX)
target_link_libraries(nvlsim_library PUBLIC nvlsim_headers)
# nvlsim-config.cmake finds the same ones.
target_link_libraries(nvlsim_library
  PUBLIC PkgConfig::SystemC
  PRIVATE fmt::fmt LibArchive::LibArchive pugixml::pugixml PkgConfig::TomlPlusPlus fec)
target_compile_definitions(nvlsim_library INTERFACE SC_CPLUSPLUS=201703L)
target_link_options(nvlsim_library INTERFACE LINKER:--undefined=sc_main)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nvlsim)
install(TARGETS nvlsim)
install(TARGETS nvlsim_library nvlsim_headers EXPORT nvlsim-targets FILE_SET HEADERS)
install(EXPORT nvlsim-targets NAMESPACE nvlsim:: DESTINATION ${package_folder})
write_basic_package_version_file(nvlsim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/nvlsim-config.cmake ${PROJECT_BINARY_DIR}/nvlsim-config-version.cmake
  DESTINATION ${package_folder})
install(DIRECTORY traces DESTINATION ${CMAKE_INSTALL_DATADIR}/nvlsim PATTERN *.work EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md LICENSE cmake/NOTICE TYPE DOC)
# The licences of what is compiled in, as the packages that it came from state them.
foreach(package IN ITEMS libcli11-dev libjs-chart.js libprotozero-dev nlohmann-json3-dev rapidjson-dev verilator)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${package} RENAME copyright OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The nvlsim project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Replays collective traces through links, switches and injected faults,\nand gives times and counters.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For building against nvlsim::nvlsim.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "pkg-config, libarchive-dev, libfec-dev, libfmt-dev, libpugixml-dev, libsystemc-dev, libtomlplusplus-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
include(CPack)
