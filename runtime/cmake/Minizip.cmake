# The target `iron_minizip`: zlib and its ZIP library, either installed or built in.

set(IRON_ZLIB_SOURCE "" CACHE PATH "zlib's source folder, to build it and minizip into the runtime")

if(IRON_ZLIB_SOURCE)
  set(sources adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c
              contrib/minizip/ioapi.c contrib/minizip/unzip.c)
  list(TRANSFORM sources PREPEND ${IRON_ZLIB_SOURCE}/)
  add_library(iron_minizip STATIC ${sources})
  set_target_properties(iron_minizip PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(iron_minizip PUBLIC
    ${IRON_ZLIB_SOURCE} ${IRON_ZLIB_SOURCE}/contrib/minizip)
else()
  find_package(ZLIB REQUIRED GLOBAL)
  find_path(IRON_MINIZIP_INCLUDE_DIR unzip.h PATH_SUFFIXES minizip REQUIRED)
  find_library(IRON_MINIZIP_LIBRARY minizip REQUIRED)
  add_library(iron_minizip INTERFACE)
  target_include_directories(iron_minizip SYSTEM INTERFACE ${IRON_MINIZIP_INCLUDE_DIR})
  target_link_libraries(iron_minizip INTERFACE ${IRON_MINIZIP_LIBRARY} ZLIB::ZLIB)
endif()
