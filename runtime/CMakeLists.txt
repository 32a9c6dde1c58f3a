# The runtime is a project of its own, and builds without LLVM.
cmake_minimum_required(VERSION 3.24)
project(IronRuntime VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(nlohmann_json 3.11 CONFIG REQUIRED GLOBAL)
include(cmake/Minizip.cmake)

function(iron_runtime_defaults target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(NOT MSVC)
    # Vulkan's structs are filled by naming only the fields that matter.
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections
      $<$<CONFIG:Release>:-Os>)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 says this of a header's constexpr array.
    target_compile_options(${target} PRIVATE -Wno-unused-variable)
  endif()
endfunction()

# Applications ship the library, so it is built for size, but for the sources named here.
function(iron_optimize_for_speed)
  if(NOT MSVC)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
  endif()
endfunction()

add_subdirectory(manifest)

# Headers only: the loader is opened at run time.
find_package(VulkanHeaders CONFIG REQUIRED GLOBAL)
find_package(Threads REQUIRED)
find_path(IRON_VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma REQUIRED)

# What is needed to compile against the runtime's private headers.
add_library(ironrt_private INTERFACE)
target_include_directories(ironrt_private INTERFACE src)
target_include_directories(ironrt_private SYSTEM INTERFACE ${IRON_VMA_INCLUDE_DIR})
target_compile_definitions(ironrt_private INTERFACE
  VK_NO_PROTOTYPES
  VMA_STATIC_VULKAN_FUNCTIONS=0
  VMA_DYNAMIC_VULKAN_FUNCTIONS=1
  VMA_STATS_STRING_ENABLED=0
  VMA_VULKAN_VERSION=1001000)
target_link_libraries(ironrt_private INTERFACE iron_manifest Vulkan::Headers)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/OldLibstdcxx.cpp$")
add_library(ironrt_objects OBJECT ${sources})
iron_runtime_defaults(ironrt_objects)
file(GLOB launch_path CONFIGURE_DEPENDS src/plan/*.cpp src/device/launch/*.cpp src/api/Call*.cpp)
iron_optimize_for_speed(${launch_path} src/device/Commands.cpp)
target_compile_definitions(ironrt_objects PRIVATE IRON_BUILDING_RUNTIME)
target_link_libraries(ironrt_objects PRIVATE ironrt_private)

add_library(ironrt SHARED $<TARGET_OBJECTS:ironrt_objects> src/support/OldLibstdcxx.cpp)
add_library(ironrt_static STATIC $<TARGET_OBJECTS:ironrt_objects>)
foreach(library ironrt ironrt_static)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE iron_manifest Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
target_compile_definitions(ironrt_static INTERFACE IRON_STATIC)
# Python's bindings include api/PartialBundles.h.
target_include_directories(ironrt_static INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>)
set_target_properties(ironrt PROPERTIES SOVERSION 1)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  # Hidden visibility alone would still export the standard library's templates.
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(ironrt PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections)
  set_target_properties(ironrt PROPERTIES LINK_DEPENDS ${exports})
endif()

add_library(Iron::ironrt ALIAS ironrt)
include(cmake/IronAddBundle.cmake)
include(cmake/Portable.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
