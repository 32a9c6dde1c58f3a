file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(IronCompiler STATIC ${sources})
add_dependencies(IronCompiler IronGenerated)
target_precompile_headers(IronCompiler PRIVATE Precompiled.h)
# The compiler spends its time inside MLIR, so optimising its own code harder only slows the build.
target_compile_options(IronCompiler PRIVATE -O1 "SHELL:-Xclang -fno-pch-timestamp")

find_package(SPIRV-Tools REQUIRED CONFIG)
target_link_libraries(IronCompiler
  PUBLIC IronHeaders iron_bundle_writer
         MLIRArithDialect MLIRMathDialect MLIRSCFDialect MLIRVectorDialect
         MLIRSPIRVDialect MLIRParser MLIRPass MLIRTransforms
  PRIVATE MLIRSPIRVSerialization SPIRV-Tools-shared nlohmann_json::nlohmann_json
          ${CMAKE_DL_LIBS})
