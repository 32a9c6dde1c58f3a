# Host-only: manifests, bundles and device descriptions. The compiler links it too.
add_library(iron_manifest STATIC
  Archive.cpp
  Bundle.cpp
  Checksums.cpp
  DeviceDescription.cpp
  DeviceJson.cpp
  Expression.cpp
  Files.cpp
  Formats.cpp
  Inflate.cpp
  Json.cpp
  JsonTape.cpp
  Manifest.cpp
  ManifestJson.cpp
  ModuleCheck.cpp
  ModuleCoding.cpp
  ModuleTable.cpp
  Printable.cpp
  Quirks.cpp
  Targets.cpp
  Types.cpp)
iron_runtime_defaults(iron_manifest)
iron_optimize_for_speed(Archive.cpp Checksums.cpp Expression.cpp Inflate.cpp JsonTape.cpp
  Manifest.cpp ManifestJson.cpp)
target_compile_features(iron_manifest PUBLIC cxx_std_20)
target_include_directories(iron_manifest PUBLIC include ../include)
target_link_libraries(iron_manifest PRIVATE nlohmann_json::nlohmann_json)

# writeBundle, for the compiler and the tests. The runtime only reads, and so needs no miniz.
if(NOT PROJECT_IS_TOP_LEVEL)
  find_package(miniz CONFIG QUIET GLOBAL)
endif()
if(TARGET miniz::miniz)
  add_library(iron_bundle_writer STATIC EXCLUDE_FROM_ALL BundleWriter.cpp)
  iron_runtime_defaults(iron_bundle_writer)
  target_link_libraries(iron_bundle_writer PUBLIC iron_manifest PRIVATE miniz::miniz)
endif()
