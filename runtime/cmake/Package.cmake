# Installs the runtime and its headers, with the files for find_package(Iron) and pkg-config, and
# sets up CPack. Any other target in the export set `Iron` is found with them.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

iron_forget_toolchain(ironrt)
install(TARGETS ironrt EXPORT Iron INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/../include/iron TYPE INCLUDE)

# A conda environment's minizip is not where an application will run, so the package carries it.
get_filename_component(minizip_folder "${IRON_MINIZIP_LIBRARY}" DIRECTORY)
if(NOT IRON_ZLIB_SOURCE AND EXISTS ${minizip_folder}/../conda-meta)
  install(FILES ${IRON_MINIZIP_LIBRARY} DESTINATION ${CMAKE_INSTALL_LIBDIR}/iron)
  set_target_properties(ironrt PROPERTIES INSTALL_RPATH "$ORIGIN/iron;$ORIGIN")
endif()

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Iron)
install(EXPORT Iron NAMESPACE Iron:: FILE IronTargets.cmake DESTINATION ${config_folder})
write_basic_package_version_file(package/IronConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/IronConfig.cmake
              ${CMAKE_CURRENT_LIST_DIR}/IronAddBundle.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/package/IronConfigVersion.cmake
        DESTINATION ${config_folder})

# Relative to the .pc file, so that the package can be moved.
file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/iron.pc.in package/iron.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/package/iron.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

string(TOLOWER "${PROJECT_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Launches Iron's GPU kernels on any Vulkan device")
if(WIN32)
  set(CPACK_GENERATOR ZIP)
else()
  set(CPACK_GENERATOR TGZ)
endif()
set(CPACK_STRIP_FILES ON)
include(CPack)
