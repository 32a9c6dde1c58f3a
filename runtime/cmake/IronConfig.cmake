# What find_package(Iron) reads: Iron::ironrt, any tools that were installed, and iron_add_bundle.

include("${CMAKE_CURRENT_LIST_DIR}/IronTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/IronAddBundle.cmake")
