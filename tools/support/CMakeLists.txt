add_library(iron_tool_support STATIC Outputs.cpp)
target_include_directories(iron_tool_support PUBLIC .)
target_link_libraries(iron_tool_support PUBLIC iron_manifest)
