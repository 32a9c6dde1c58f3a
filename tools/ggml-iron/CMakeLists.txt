# libggml-iron.so, if IRON_GGML_SOURCE names the source of the ggml that will load it.
# utils/make_ggml.py sets that, and builds the bundle too.

set(IRON_GGML_SOURCE "" CACHE PATH "ggml's source folder, to build the ggml back end for")
if(NOT IRON_GGML_SOURCE)
  return()
endif()

if(EXISTS ${IRON_GGML_SOURCE}/src/ggml-backend-impl.h)
  file(READ ${IRON_GGML_SOURCE}/CMakeLists.txt description)
endif()
if(NOT description MATCHES "GGML_VERSION_MAJOR ([0-9]+)\\)[^(]+\\(GGML_VERSION_MINOR ([0-9]+)")
  message(FATAL_ERROR "IRON_GGML_SOURCE must be ggml's source folder, which has "
                      "src/ggml-backend-impl.h, and is ggml/ in llama.cpp; it is ${IRON_GGML_SOURCE}")
endif()
set(series ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})

# ggml's own functions are left for the program that loads it to supply.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ggml-iron MODULE EXCLUDE_FROM_ALL ${sources})
target_include_directories(ggml-iron PRIVATE .)
target_include_directories(ggml-iron SYSTEM PRIVATE
  ${IRON_GGML_SOURCE}/include ${IRON_GGML_SOURCE}/src)
target_compile_definitions(ggml-iron PRIVATE GGML_IRON_SERIES="${series}")
target_link_libraries(ggml-iron PRIVATE ironrt_static nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_link_options(ggml-iron PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map $<$<CONFIG:Release>:LINKER:--strip-all>)
iron_link_portably(ggml-iron "$ORIGIN")
set_target_properties(ggml-iron PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
