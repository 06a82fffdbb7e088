/* From reset to main. A vendor's start-up code and linker script replace this file and board.ld. */
#include "board.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define SYSTICK_MASK 0xFFFFFFu

extern char data_source[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
void initialise_monitor_handles(void);
int main(void);

void reset(void) {
    COPROCESSOR_ACCESS |= 0xFu << 20; /* The FPU is off after a reset. */
    __asm__ volatile("dsb\n isb" ::: "memory");
    memcpy(data_start, data_source, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    initialise_monitor_handles();
    int status = main();
    fflush(NULL);
    _Exit(status);
}

static void fault(void) { _Exit(99); }

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[6])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault}};

void board_start_timer(void) {
    SYSTICK_RELOAD = SYSTICK_MASK;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = 5; /* On, from the CPU's clock, with no interrupt. */
}

uint32_t board_ticks(void) { return -SYSTICK_VALUE & SYSTICK_MASK; }
