# Host-only: manifests, bundles and device descriptions. The compiler links it too.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/BundleWriter.cpp$")
add_library(iron_manifest STATIC ${sources})
iron_runtime_defaults(iron_manifest)
iron_optimize_for_speed(entries/Expression.cpp entries/Manifest.cpp support/Json.cpp)
target_compile_features(iron_manifest PUBLIC cxx_std_20)
target_include_directories(iron_manifest PUBLIC include ../include PRIVATE support)
target_link_libraries(iron_manifest PRIVATE iron_minizip nlohmann_json::nlohmann_json)

# writeBundle, for the compiler and the tests. The runtime only reads, and so needs no libdeflate.
if(NOT PROJECT_IS_TOP_LEVEL)
  find_package(libdeflate CONFIG QUIET GLOBAL)
endif()
if(TARGET libdeflate::libdeflate_shared)
  add_library(iron_bundle_writer STATIC EXCLUDE_FROM_ALL archive/BundleWriter.cpp)
  iron_runtime_defaults(iron_bundle_writer)
  target_link_libraries(iron_bundle_writer
    PUBLIC iron_manifest PRIVATE iron_minizip libdeflate::libdeflate_shared)
endif()
