add_executable(iron-example-launch 02_launch.c)
set_target_properties(iron-example-launch PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(iron-example-launch PRIVATE ironrt)
