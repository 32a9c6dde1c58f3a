# iron_add_bundle(<name> <kernels.py or kernels.mlir>
#                 [OUTPUT <file>] [HEADER <file> [EMBED]] [TUNING <file>]
#                 [TARGETS <target>...] [OPTIONS <flag>...] [DEPENDS <file>...])
#
# Makes the target <name>, which keeps a bundle up to date. Linking it gives the runtime and the
# header. Its property IRON_BUNDLE is the bundle's path.

cmake_policy(VERSION 3.21...3.31)

function(iron_add_bundle name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "EMBED" "OUTPUT;HEADER;TUNING" "TARGETS;OPTIONS;DEPENDS")
  set(caller "iron_add_bundle(${name})")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${caller}: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
  elseif(arg_EMBED AND NOT arg_HEADER)
    message(FATAL_ERROR "${caller}: EMBED needs HEADER")
  endif()

  cmake_path(ABSOLUTE_PATH source NORMALIZE)
  set(bundle ${name}.vkpack)
  if(arg_OUTPUT)
    set(bundle "${arg_OUTPUT}")
  endif()
  cmake_path(ABSOLUTE_PATH bundle BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  cmake_path(GET bundle PARENT_PATH folders)
  set(outputs "${bundle}")
  set(inputs "${source}" ${arg_DEPENDS})
  set(flags -o "${bundle}" ${arg_OPTIONS})
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}")
  set(depfile)
  set(header_folder)

  foreach(target IN LISTS arg_TARGETS)
    if(target MATCHES "\\.json$")
      cmake_path(ABSOLUTE_PATH target NORMALIZE)
      list(APPEND inputs "${target}")
    endif()
    list(APPEND flags --target "${target}")
  endforeach()

  # iron-compile writes no depfile, and none can name what `iron tune` has yet to write.
  cmake_path(GET source PARENT_PATH source_folder)
  set(settings "$ENV{XDG_CONFIG_HOME}")
  if(NOT settings)
    set(settings "$ENV{HOME}/.config")
  endif()
  file(GLOB tunings CONFIGURE_DEPENDS
       "${source_folder}/*.tuning.json" "${settings}/iron/*.tuning.json")
  list(APPEND inputs ${tunings})
  if(arg_TUNING)
    cmake_path(ABSOLUTE_PATH arg_TUNING NORMALIZE)
    list(APPEND flags --tuning "${arg_TUNING}")
    list(APPEND inputs "${arg_TUNING}")
  endif()

  if(source MATCHES "\\.mlir$")
    if(arg_HEADER)
      message(FATAL_ERROR "${caller}: HEADER needs a Python source")
    elseif(NOT TARGET Iron::iron-compile)
      message(FATAL_ERROR "${caller}: this Iron is the runtime alone, and has no iron-compile")
    endif()
    set(command Iron::iron-compile)
    list(APPEND inputs Iron::iron-compile)
  else()
    find_program(IRON_COMMAND iron DOC "The iron command of the Python package iron-vulkan")
    if(NOT IRON_COMMAND)
      message(FATAL_ERROR "${caller}: the iron command is not on PATH. Install the Python package "
                          "iron-vulkan, or set IRON_COMMAND to the command's path.")
    endif()
    set(command "${IRON_COMMAND}" build)
    set(depfile DEPFILE "${stem}.d")
    list(APPEND flags --depfile "${stem}.d")

    if(arg_HEADER)
      cmake_path(ABSOLUTE_PATH arg_HEADER BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
      cmake_path(GET arg_HEADER PARENT_PATH header_folder)
      list(APPEND folders "${header_folder}")
      list(APPEND outputs "${arg_HEADER}")
      list(APPEND flags --header "${arg_HEADER}")
    endif()
    if(arg_EMBED)
      list(APPEND flags --embed)
    endif()
  endif()

  # Rewritten only when it changes, so an input that comes or goes is noticed whatever its age.
  file(CONFIGURE OUTPUT "${stem}.inputs" CONTENT "@command@\n@flags@\n@inputs@\n" @ONLY)
  add_custom_command(OUTPUT ${outputs}
    COMMAND "${CMAKE_COMMAND}" -E make_directory ${folders}
    COMMAND ${command} "${source}" ${flags}
    DEPENDS ${inputs} "${stem}.inputs" ${depfile}
    COMMENT "Building the Iron bundle ${name}"
    VERBATIM)
  add_library(${name} INTERFACE ${outputs})
  target_include_directories(${name} INTERFACE ${header_folder})
  target_link_libraries(${name} INTERFACE Iron::ironrt)
  set_target_properties(${name} PROPERTIES IRON_BUNDLE "${bundle}")
endfunction()
