add_executable(iron-opt iron-opt.cpp)
target_link_libraries(iron-opt PRIVATE IronCompiler MLIROptLib iron_tool_support)
