# A stand-in for NVIDIA's libnvidia-ml.so.1. It lies in a folder of its own, which the loader searches only when
# LD_LIBRARY_PATH names it, so it never hides a real driver.
include(GNUInstallDirs)

add_library(nvlsim_nvml SHARED exports.cpp replay_clock.cpp stand_in.cpp unsupported.cpp)
target_link_libraries(nvlsim_nvml PRIVATE nvlsim_telemetry fmt::fmt)
target_compile_options(nvlsim_nvml PRIVATE -Wconversion -Wno-sign-conversion $<$<CONFIG:Release>:-O1>)
nvlsim_set_warnings(nvlsim_nvml)
set_target_properties(nvlsim_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/nvml UNITY_BUILD ON)

target_link_options(nvlsim_nvml PRIVATE
  LINKER:--no-undefined,--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Older clients ask for these calls without their version.
foreach(call Init_v2 SystemGetCudaDriverVersion_v2 DeviceGetCount_v2 DeviceGetHandleByIndex_v2
             DeviceGetHandleByPciBusId_v2)
  string(REPLACE _v2 "" plain ${call})
  target_link_options(nvlsim_nvml PRIVATE LINKER:--defsym=nvml${plain}=nvml${call})
endforeach()

install(TARGETS nvlsim_nvml LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/nvlsim/nvml)
