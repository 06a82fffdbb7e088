# Firmware for a Cortex-M4F, run under QEMU. From the repository's root:
#
#     python examples/firmware/export_models.py build/firmware/models
#     cmake -S examples/firmware -B build/firmware
#     cmake --build build/firmware --target run
cmake_minimum_required(VERSION 3.13)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS_INIT "-O2 -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware LANGUAGES C)
add_compile_options(-Wall -Wextra -Wdouble-promotion)

set(models "${CMAKE_BINARY_DIR}/models")
set(FRWR_MAX_FEATURES 2 CACHE STRING "")
set(FRWR_MAX_ACTIONS 8 CACHE STRING "")
add_subdirectory("${models}" frwr)

add_executable(firmware main.c board.c
    "${models}/shoe.c" "${models}/shoe-selftest.c" "${models}/swing.c" "${models}/swing-selftest.c")
target_link_libraries(firmware PRIVATE frwr)
target_link_options(firmware PRIVATE
    "-T${CMAKE_CURRENT_SOURCE_DIR}/board.ld" -nostartfiles --specs=nano.specs --specs=rdimon.specs -Wl,--gc-sections)

add_custom_target(run USES_TERMINAL DEPENDS firmware COMMAND
    qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none -nic none
    -semihosting-config enable=on,target=native -kernel $<TARGET_FILE:firmware>)
