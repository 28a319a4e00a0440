# Builds a CMake project against assay: cmake --toolchain "$(assay sdk)/toolchain.cmake"
foreach(language C OBJC ASM)
    set(CMAKE_${language}_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/assay-cc")
endforeach()
foreach(language CXX OBJCXX)
    set(CMAKE_${language}_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/assay-c++")
endforeach()

# For find_library(… Metal), find_path(… Metal/Metal.h) and find_program(… xcrun).
list(APPEND CMAKE_LIBRARY_PATH "${CMAKE_CURRENT_LIST_DIR}/frameworks")
list(APPEND CMAKE_INCLUDE_PATH "${CMAKE_CURRENT_LIST_DIR}/include")
list(APPEND CMAKE_PROGRAM_PATH "${CMAKE_CURRENT_LIST_DIR}/bin")
set(ENV{PATH} "${CMAKE_CURRENT_LIST_DIR}/bin:$ENV{PATH}")
set_property(GLOBAL PROPERTY RULE_LAUNCH_CUSTOM "\"${CMAKE_CURRENT_LIST_DIR}/bin/assay-env\"")
