add_executable(iron-example-launch 08_ship_to_c.c)
set_target_properties(iron-example-launch PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(iron-example-launch PRIVATE ironrt)

# Unlike the runtime, this one calls Vulkan itself.
find_library(IRON_VULKAN_LOADER vulkan REQUIRED)
add_executable(iron-example-embed 09_embed_in_vulkan.c)
set_target_properties(iron-example-embed PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(iron-example-embed PRIVATE ironrt Vulkan::Headers ${IRON_VULKAN_LOADER})

add_executable(iron-example-stream-weights 10_stream_weights.c)
set_target_properties(iron-example-stream-weights PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(iron-example-stream-weights PRIVATE ironrt)

add_executable(iron-example-decode models/decode.c)
set_target_properties(iron-example-decode PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(iron-example-decode PRIVATE ironrt)

if(TARGET IronCompiler)
  add_executable(iron-example-graph-compiler graph_compiler.cpp)
  # MLIR's templates are slow to optimise.
  target_compile_options(iron-example-graph-compiler PRIVATE -O0)
  target_link_libraries(iron-example-graph-compiler PRIVATE IronCompiler ironrt)
endif()
