# models/presets is built into the binary. `nvlsim systems` lists the systems in this order.
set(presets
  pair crossbar dgx1-p100 dgx1-v100 v100-quad dgx2 ac922 a100-pcie-bridge a100-quad hgx-a100
  h100-pcie-bridge h100-quad hgx-h100 hgx-h800 hgx-h200 gh200-quad hgx-b200 hgx-b300
  gb200-nvl72 gb300-nvl72 gb200-nvl36x2 gb200-nvl576 vera-rubin-nvl72 ualink-pod ethernet-pod
  pcie-gen3 pcie-gen4 pcie-gen5)
list(TRANSFORM presets PREPEND systems/)
foreach(generation RANGE 1 6)
  list(APPEND presets generations/nvlink${generation})
endforeach()
list(APPEND presets protocols/ualink protocols/ethernet)
foreach(family IN ITEMS nvlink1 nvlink2 nvlink3 nvlink4 nvlink5 grace-blackwell pcie4 pcie5)
  list(APPEND presets calibration/${family})
endforeach()
foreach(preset IN LISTS presets)
  set(file ${PROJECT_SOURCE_DIR}/models/presets/${preset}.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND preset_files "PresetFile{\"${preset}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT preset_files.inc CONTENT "@preset_files@" @ONLY)

nvlsim_layer(scenario COLD
  SOURCES auto_parameters.cpp clashes.cpp flow_file.cpp
          presets.cpp scenario.cpp system.cpp system_bandwidth.cpp system_file.cpp
          unread_settings.cpp
  USES core protocol topology trace faults)
target_include_directories(nvlsim_scenario PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
