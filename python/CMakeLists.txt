# The `iron` package: importable from BUILD/python, and installed as the component `wheel`.

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # Or pybind11 probes for it.
find_package(pybind11 REQUIRED CONFIG)

set(package ${CMAKE_CURRENT_BINARY_DIR}/iron)

# Links to the sources, so that an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB old_entries ${package}/*)
foreach(entry ${old_entries})
  if(IS_SYMLINK ${entry} AND NOT EXISTS ${entry})
    file(REMOVE ${entry})
  endif()
endforeach()
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/iron
     iron/*.py iron/*/__init__.py)
list(TRANSFORM entries REPLACE "/__init__.py$" "")
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/iron/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
configure_file(iron.in ${PROJECT_BINARY_DIR}/bin/iron @ONLY)

add_custom_target(iron-wheel-contents)

# Puts `target` in the wheel's iron/ folder.
function(iron_ship target)
  iron_link_portably(${target} "$ORIGIN/lib")
  install(TARGETS ${target} DESTINATION iron COMPONENT wheel EXCLUDE_FROM_ALL)
  add_dependencies(iron-wheel-contents ${target})
endfunction()

function(iron_add_module name prefix library)
  file(GLOB sources CONFIGURE_DEPENDS bindings/${prefix}*.cpp)
  pybind11_add_module(${name} NO_EXTRAS ${sources})
  target_link_libraries(${name} PRIVATE ${library})
  # Bindings are templates that are slow to optimise and do little work.
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  iron_ship(${name})
endfunction()

iron_add_module(_ironrt Runtime ironrt_static)
iron_add_module(_compiler Compiler IronCompiler)

# The build tree's iron-run links libironrt and the environment's libstdc++; the wheel's cannot.
add_executable(iron-run-standalone EXCLUDE_FROM_ALL
               ${PROJECT_SOURCE_DIR}/tools/iron-run/iron-run.cpp)
target_link_libraries(iron-run-standalone PRIVATE iron_npy iron_tool_support ironrt_static)
set_target_properties(iron-run-standalone PROPERTIES
  OUTPUT_NAME iron-run RUNTIME_OUTPUT_DIRECTORY ${package})
iron_ship(iron-run-standalone)

iron_install_shared_libraries(DESTINATION iron/lib COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES ${IRON_MINIZIP_LIBRARY} DESTINATION iron/lib COMPONENT wheel EXCLUDE_FROM_ALL)
