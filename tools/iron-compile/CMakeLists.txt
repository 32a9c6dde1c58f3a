add_executable(iron-compile iron-compile.cpp)
target_link_libraries(iron-compile PRIVATE IronCompiler iron_tool_support)
