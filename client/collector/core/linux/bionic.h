/* bionic.h: what Android's C library lacks. A build for Android includes this before every file. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>

const char *getprogname(void);
#define program_invocation_short_name getprogname()

#define secure_getenv(name) (getauxval(AT_SECURE) ? NULL : getenv(name))

/* bionic cannot cancel a thread. */
#define pthread_setcancelstate(state, old) ((void)0)
