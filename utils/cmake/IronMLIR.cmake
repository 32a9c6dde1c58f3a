# Finds MLIR, and defines IronHeaders for the targets that compile against it.

find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# MLIR's imported targets link all of libLLVM.so. Iron needs two small archives of it, and must
# share a process with the other LLVM that a driver such as lavapipe loads.
set(llvm_support ${LLVM_LIBRARY_DIR}/libLLVMSupport.a ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a
                 dl pthread)
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "^MLIR")
foreach(target ${imported})
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  if(links AND "LLVM" IN_LIST links)
    list(REMOVE_ITEM links LLVM)
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${links};${llvm_support}")
  endif()
endforeach()

add_library(IronHeaders INTERFACE)
target_include_directories(IronHeaders INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(IronHeaders SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/include
                           ${MLIR_INCLUDE_DIRS})
