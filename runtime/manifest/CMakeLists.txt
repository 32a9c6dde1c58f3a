# Host-only: manifests, bundles and device descriptions. The compiler links it too.
add_library(iron_manifest STATIC
  archive/Archive.cpp
  archive/Bundle.cpp
  archive/Checksums.cpp
  archive/Inflate.cpp
  devices/DeviceDescription.cpp
  devices/DeviceJson.cpp
  devices/Quirks.cpp
  devices/Targets.cpp
  entries/Expression.cpp
  entries/Formats.cpp
  entries/JsonTape.cpp
  entries/Manifest.cpp
  entries/ManifestJson.cpp
  entries/Types.cpp
  spirv/ModuleCheck.cpp
  spirv/ModuleCoding.cpp
  spirv/ModuleTable.cpp
  support/Files.cpp
  support/Json.cpp
  support/Printable.cpp)
iron_runtime_defaults(iron_manifest)
iron_optimize_for_speed(archive/Archive.cpp archive/Checksums.cpp archive/Inflate.cpp
  entries/Expression.cpp entries/JsonTape.cpp entries/Manifest.cpp entries/ManifestJson.cpp)
target_compile_features(iron_manifest PUBLIC cxx_std_20)
target_include_directories(iron_manifest PUBLIC include ../include PRIVATE support)
target_link_libraries(iron_manifest PRIVATE nlohmann_json::nlohmann_json)

# writeBundle, for the compiler and the tests. The runtime only reads, and so needs no miniz.
if(NOT PROJECT_IS_TOP_LEVEL)
  find_package(miniz CONFIG QUIET GLOBAL)
endif()
if(TARGET miniz::miniz)
  add_library(iron_bundle_writer STATIC EXCLUDE_FROM_ALL archive/BundleWriter.cpp)
  iron_runtime_defaults(iron_bundle_writer)
  target_link_libraries(iron_bundle_writer PUBLIC iron_manifest PRIVATE miniz::miniz)
endif()
