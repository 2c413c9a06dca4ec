# A report is one file, so its scripts and its style are built into the binary.
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
set(names ChartJs ChartLicence FabricJs LayoutJs PlotsJs ReportCss ReportHtml ReportJs)
set(files ${CHART_JS} chart-licence.txt fabric.js layout.js plots.js report.css report.html report.js)
foreach(name file IN ZIP_LISTS names files)
  cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/assets)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND assets "extern const char* const k${name} = R\"asset(${text})asset\";\n")
endforeach()
file(CONFIGURE OUTPUT assets.cpp CONTENT "namespace nvlsim::report {\n@assets@}\n" @ONLY)

nvlsim_layer(report COLD
  SOURCES
    bottleneck.cpp campaign_section.cpp finding.cpp flow_figures.cpp link_health.cpp report.cpp run_section.cpp
    runs_section.cpp study_table.cpp sweep_layout.cpp sweep_section.cpp job_figures.cpp time_axis.cpp time_figures.cpp
  ALONE html.cpp ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp
  USES core trace result study validation
  PRIVATE nlohmann_json::nlohmann_json)
