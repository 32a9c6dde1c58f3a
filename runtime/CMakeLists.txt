# The runtime is a project of its own, and builds without LLVM.
cmake_minimum_required(VERSION 3.24)
project(IronRuntime VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(miniz CONFIG REQUIRED GLOBAL)
find_package(nlohmann_json 3.11 CONFIG REQUIRED GLOBAL)

function(iron_runtime_defaults target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(NOT MSVC)
    # Vulkan's structs are filled by naming only the fields that matter.
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
  endif()
endfunction()

add_subdirectory(manifest)
