find_package(GTest CONFIG REQUIRED)
find_program(IRON_GLSLANG glslang REQUIRED)

# Hand-written shaders, so that the runtime is tested apart from the compiler.
set(modules)
foreach(shader addressed axpy echo fragment lanes linear pick swap16 visit)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${shader}.comp)
  add_custom_command(OUTPUT modules/${shader}.spv DEPENDS ${source}
    COMMAND ${IRON_GLSLANG} --quiet --target-env vulkan1.1 ${source} -o modules/${shader}.spv)
  list(APPEND modules modules/${shader}.spv)
endforeach()
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)
configure_file(shaders/manifest.json manifest.json COPYONLY)
# Zipped by CMake, which also shows that another tool's archive loads.
add_custom_command(OUTPUT test.vkpack DEPENDS ${modules} ${CMAKE_CURRENT_BINARY_DIR}/manifest.json
  COMMAND ${CMAKE_COMMAND} -E tar cf test.vkpack --format=zip manifest.json modules)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(iron-runtime-tests ${sources} test.vkpack)
target_include_directories(iron-runtime-tests PRIVATE .)
target_compile_definitions(iron-runtime-tests PRIVATE
  TEST_BUNDLE="${CMAKE_CURRENT_BINARY_DIR}/test.vkpack"
  IRON_CHECKOUT="${CMAKE_CURRENT_SOURCE_DIR}/../.."
  IRON_COMPILE="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/iron-compile"
  IRON_LIBRARY="$<TARGET_FILE:ironrt>"
  IRON_RUN="$<TARGET_FILE:iron-run>"
  IRON_STREAMING_EXAMPLE="$<TARGET_FILE:iron-example-stream-weights>"
  IRON_EXAMPLE="$<TARGET_FILE:iron-example-launch>")
# GoogleTest's macros are slow to optimise, for no gain.
target_compile_options(iron-runtime-tests PRIVATE -O0)
target_link_libraries(iron-runtime-tests PRIVATE
  ironrt_static ironrt_private iron_npy GTest::gtest_main GTest::gtest)
target_link_libraries(iron-runtime-tests PRIVATE iron_bundle_writer iron_minizip)
add_dependencies(iron-runtime-tests iron-run iron-example-launch iron-example-stream-weights)
