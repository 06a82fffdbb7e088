/* Arm's MPS2 board with a Cortex-M4F (AN386), as QEMU emulates it. Output and files go through semihosting. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

/* With `-icount shift=0`, QEMU's SysTick advances once in this many instructions. On a chip it counts cycles. */
#define BOARD_INSTRUCTIONS_A_TICK 40

void board_start_timer(void);

/* Ticks since board_start_timer, up to 2^24. */
uint32_t board_ticks(void);

#endif
