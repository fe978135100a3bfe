/* signals.h: the timers' signal, which stays hidden from a program that uses libc.
 *
 * It is one that is ignored by default, so a program that resets it behind libc's back lives on. That is SIGURG, which
 * hardly any program uses. One that handles it gets it back, and shares SIGWINCH instead if it handles that too, as Go
 * does. SIGURG cannot be shared: Go sends it to threads, and would lose one that came while the timer's was pending. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct sea_signal_hooks {
    /* Returns false if the signal is not from the calling thread's timer. */
    bool (*on_signal)(const siginfo_t *info, const ucontext_t *context);
    /* The thread is about to block the signal in earnest. */
    void (*on_blocking)(void);
};

/* 0 while the program has left us none. */
int sea_signal_number(void);
/* False if the program has replaced the handler without libc. */
bool sea_signal_is_handled(void);

/* The caller serialises these four. */
void sea_signal_take(const struct sea_signal_hooks *given);
void sea_signal_give_back(void);
/* What sea_signal_number() would be after that sigaction(), which is of SIGURG or SIGWINCH. */
int sea_signal_number_after(int number, const struct sigaction *wanted);
int sea_signal_set_action(int number, const struct sigaction *wanted, struct sigaction *old);

/* SIG_IGN is hidden behind the handler. It can be put into effect for a while, during which timers' signals are lost.
 */
bool sea_signal_seems_ignored(void);
void sea_signal_reveal_action(void);
void sea_signal_hide_action(void);

/* A timer's signal that waited while it was blocked would end a ppoll() or come out of a signalfd. So a thread only
 * believes that it blocks SIGURG, until one comes that is not the timer's. */
bool sea_signal_seems_blocked(void);
/* For a thread that gets a timer. Returns the mask that it is to have in place of `mask`. */
uint64_t sea_signal_enter_thread(uint64_t mask, bool is_believed_blocked);
/* The same for a thread that ends. */
uint64_t sea_signal_leave_thread(uint64_t mask);
/* Changes the kernel's mask alone. Returns whether that had SIGURG before. */
bool sea_signal_block(bool blocks);
/* After the thread has changed or read its mask. `set` and `old` are the first 64 signals, or NULL. */
void sea_signal_note_mask(int how, const uint64_t *set, uint64_t *old);
