# Keeps a conda environment's path out of `target` once it is installed. conda's default
# configuration of Clang would fix it in the binary's search path.
function(iron_forget_toolchain target)
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH toolchain)
  cmake_path(GET toolchain PARENT_PATH toolchain)
  set(sysroot ${toolchain}/x86_64-conda-linux-gnu/sysroot)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND EXISTS ${sysroot} AND NOT CMAKE_CROSSCOMPILING)
    target_link_options(${target} PRIVATE --no-default-config -L${toolchain}/lib
                        --sysroot=${sysroot})
    set_target_properties(${target} PROPERTIES BUILD_RPATH ${toolchain}/lib)
  endif()
endfunction()

# Links `target` to load on any recent Linux. The build tree and the packages share one binary:
# installing changes only its search path, to `installed_search_path`.
function(iron_link_portably target installed_search_path)
  iron_forget_toolchain(${target})
  # Nothing of this LLVM or libstdc++ may meet the copies that a driver loads.
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--exclude-libs,ALL,--as-needed)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${installed_search_path}")
endfunction()
