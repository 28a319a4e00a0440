# The toolchain of `assay exec --as-mac`. CMake sets itself up for Linux, and each project then hears of macOS.
include("${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake")
set(CMAKE_LINK_LIBRARY_USING_FRAMEWORK "-framework <LIBRARY>")
set(CMAKE_LINK_LIBRARY_USING_FRAMEWORK_SUPPORTED TRUE)
if(NOT CMAKE_PROJECT_INCLUDE MATCHES "mac-project.cmake$")
    set(ASSAY_PROJECT_INCLUDE "${CMAKE_PROJECT_INCLUDE}")
    set(CMAKE_PROJECT_INCLUDE "${CMAKE_CURRENT_LIST_DIR}/mac-project.cmake")
endif()
