# The static library `frwr`. In a firmware project:
#
#     add_subdirectory(path/to/this/folder frwr)
#     target_link_libraries(firmware PRIVATE frwr)
cmake_minimum_required(VERSION 3.13)
project(frwr LANGUAGES C)

# Every exported model comes with this library, and a program needs it once.
if(TARGET frwr)
    return()
endif()

option(FRWR_FLOAT32 "Work in single precision. An exported copy has its precision in frwr_config.h." OFF)
set(FRWR_MAX_FEATURES "" CACHE STRING "The most features of any model; 64 if empty. Lower it to save stack.")
set(FRWR_MAX_ACTIONS "" CACHE STRING "The most actions of any selector; 256 if empty. Lower it to save stack.")

file(GLOB sources CONFIGURE_DEPENDS frwr_*.c)
add_library(frwr STATIC ${sources})
target_include_directories(frwr PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(frwr PUBLIC c_std_99)
if(FRWR_FLOAT32)
    target_compile_definitions(frwr PUBLIC FRWR_FLOAT32)
endif()
foreach(limit FRWR_MAX_FEATURES FRWR_MAX_ACTIONS)
    if(${limit})
        target_compile_definitions(frwr PUBLIC ${limit}=${${limit}})
    endif()
endforeach()
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    # The library tests for NaN, whatever the rest of the firmware is built with, and never reads errno.
    target_compile_options(frwr PRIVATE -fno-fast-math -fno-math-errno -ffunction-sections -Wno-psabi)
    target_link_libraries(frwr PUBLIC m)
endif()
