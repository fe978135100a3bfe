/* ompt.h: what the OMPT tool needs to hear from the wrappers, and to tell the collector. */
#pragma once

#include "client/adapters/common/adapter.h"

/* GCC's code runs on a runtime that has OMPT. */
void sea_omp_note_gcc(void);
/* LLVM's runtime reports a test that fails as a wait that never ends. */
extern SEA_THREAD_LOCAL bool sea_omp_is_testing_lock;
/* Whether the address is in the runtime that OMPT traces. The collector then leaves that runtime's ITT unbound. */
SEA_EXPORT bool sea_openmp_is_traced(const void *address);
