# Every library comes from Debian; scripts/setup.sh names the packages.
find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(TomlPlusPlus REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(CMinpack REQUIRED IMPORTED_TARGET cminpack)
find_library(FEC_LIBRARY fec REQUIRED)

pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc)
# Debian's SystemC was built as C++17, and its headers check that at link time.
set_property(TARGET PkgConfig::SystemC APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS SC_CPLUSPLUS=201703L)

# The stand-in for NVML and the DPI library have to share AddressSanitizer's runtime with whatever loads them.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  set(asan_name libasan.so)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set(asan_name libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
    add_link_options(-shared-libasan)
  endif()
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${asan_name}
    OUTPUT_VARIABLE asan_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET asan_runtime PARENT_PATH asan_folder)
  add_link_options(LINKER:-rpath,${asan_folder})
endif()
