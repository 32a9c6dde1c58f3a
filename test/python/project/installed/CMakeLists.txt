# An application of the installed package. test_install.py copies it out of the tree.
cmake_minimum_required(VERSION 3.21)
project(Application C)

find_package(Iron 0.1 REQUIRED)

iron_add_bundle(kernels kernels.py HEADER generated/kernels.h EMBED TARGETS vulkan lavapipe)
add_executable(application main.c)
target_link_libraries(application PRIVATE kernels)

iron_add_bundle(from_mlir linear.mlir OUTPUT bundles/linear.vkpack TARGETS floor)
