# Fails if a file in FOLDER includes a folder of models/nvlsim that is not in the list ALLOWED.
# Usage: cmake -DFOLDER=... "-DALLOWED=base/core;base/protocol" -P check_includes.cmake
cmake_minimum_required(VERSION 3.25)

file(GLOB_RECURSE files ${FOLDER}/*.h ${FOLDER}/*.cpp)
foreach(file IN LISTS files)
  file(STRINGS ${file} includes REGEX "^[ \t]*#[ \t]*include")
  foreach(line IN LISTS includes)
    if(line MATCHES "\\.\\./")
      message(SEND_ERROR "${file}: ${line}\nName the header by its whole path, from nvlsim/ on.")
    elseif(line MATCHES "[\"<]nvlsim/([a-z_]+/[a-z_]+)/" AND NOT CMAKE_MATCH_1 IN_LIST ALLOWED)
      message(SEND_ERROR "${file}: ${line}\n${CMAKE_MATCH_1} comes later in models/CMakeLists.txt.")
    endif()
  endforeach()
endforeach()
