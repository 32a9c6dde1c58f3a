# Installs the tools, with the libraries that they need and a system may lack.

include(GNUInstallDirs)
find_package(libdeflate REQUIRED CONFIG)
find_package(SPIRV-Tools REQUIRED CONFIG)

# conda-forge has these only as shared libraries. The arguments are install()'s.
function(iron_install_shared_libraries)
  foreach(library libdeflate::libdeflate_shared SPIRV-Tools-shared)
    install(FILES $<TARGET_FILE:${library}> RENAME $<TARGET_SONAME_FILE_NAME:${library}> ${ARGN})
  endforeach()
endfunction()

# In a folder of their own, so that they hide no other copy.
iron_install_shared_libraries(DESTINATION ${CMAKE_INSTALL_LIBDIR}/iron)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
foreach(tool iron-compile iron-opt iron-run)
  iron_link_portably(${tool} "$ORIGIN/${bin_to_lib}/iron;$ORIGIN/${bin_to_lib}")
  install(TARGETS ${tool} EXPORT Iron)
endforeach()
