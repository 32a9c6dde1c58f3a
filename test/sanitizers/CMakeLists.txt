# The runtime, its tests and its fuzzer without the compiler. utils/sanitize.py builds this.
cmake_minimum_required(VERSION 3.25)
project(IronSanitizers LANGUAGES C CXX)

set(IRON_SANITIZE "" CACHE STRING "What follows -fsanitize=")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_link_options(-fuse-ld=lld)
if(IRON_SANITIZE)
  add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
                      -fsanitize=${IRON_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${IRON_SANITIZE})
endif()

foreach(folder runtime tools/support tools/iron-run examples test/runtime)
  add_subdirectory(../../${folder} ${folder})
endforeach()

# Most of the time to compile these goes into the same few headers.
target_precompile_headers(ironrt_objects PRIVATE
  <algorithm> <deque> <functional> <map> <memory> <mutex> <set> <span> <string> <variant> <vector>)
target_precompile_headers(iron-runtime-tests PRIVATE ../runtime/Support.h)

# A program in C needs the sanitizers' C++ half too, for the library's sake.
get_directory_property(examples DIRECTORY ../../examples BUILDSYSTEM_TARGETS)
set_target_properties(${examples} PROPERTIES LINKER_LANGUAGE CXX)

if(IRON_SANITIZE STREQUAL thread)
  # Only a few short tests run, so the build is what takes time.
  target_compile_options(ironrt_objects PRIVATE -O0)
  get_target_property(sources iron-runtime-tests SOURCES)
  foreach(source ${sources})
    if(source MATCHES "Test\\.cpp$")
      file(STRINGS ${source} thread_tests REGEX "^TEST.*Thread")
      if(NOT thread_tests)
        list(REMOVE_ITEM sources ${source})
      endif()
    endif()
  endforeach()
  set_target_properties(iron-runtime-tests PROPERTIES SOURCES "${sources}")
endif()

if(IRON_SANITIZE MATCHES address)
  foreach(reader iron_manifest iron_npy)
    target_compile_options(${reader} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  add_executable(iron-fuzz-readers FuzzReaders.cpp)
  target_link_options(iron-fuzz-readers PRIVATE -fsanitize=fuzzer)
  target_link_libraries(iron-fuzz-readers PRIVATE iron_npy)
endif()
