# One test for each page, so that they run side by side.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages ITEMS ${CMAKE_CURRENT_SOURCE_DIR}/counter-tables.md)
  cmake_path(GET page STEM name)
  add_test(NAME Docs.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_page.py --program $<TARGET_FILE:nvlsim> ${page})
endforeach()
add_test(NAME Docs.AsAWhole COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py $<TARGET_FILE:nvlsim>)
