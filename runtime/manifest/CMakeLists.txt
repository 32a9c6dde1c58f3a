# Host-only: manifests, bundles and device descriptions. The compiler links it too.
add_library(iron_manifest STATIC
  Archive.cpp
  Bundle.cpp
  Checksums.cpp
  DeviceDescription.cpp
  DeviceJson.cpp
  Expression.cpp
  Files.cpp
  Json.cpp
  JsonTape.cpp
  Manifest.cpp
  ManifestJson.cpp
  Quirks.cpp
  Targets.cpp
  Types.cpp)
iron_runtime_defaults(iron_manifest)
iron_optimize_for_speed(Archive.cpp Checksums.cpp Expression.cpp JsonTape.cpp Manifest.cpp
  ManifestJson.cpp)
target_compile_features(iron_manifest PUBLIC cxx_std_20)
target_include_directories(iron_manifest PUBLIC include ../include)
target_link_libraries(iron_manifest PRIVATE miniz::miniz nlohmann_json::nlohmann_json)
