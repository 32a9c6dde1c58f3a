add_library(iron_npy STATIC Npy.cpp)
target_include_directories(iron_npy PUBLIC .)
target_link_libraries(iron_npy PUBLIC iron_manifest)

add_executable(iron-run iron-run.cpp)
target_link_libraries(iron-run PRIVATE iron_npy iron_tool_support ironrt)
