/* next.h: the function that a preloaded adapter stands in front of. */
#pragma once

/* What the code at `caller` would have called by that name. Unlike RTLD_NEXT, it also finds a library that was opened
 * with RTLD_LOCAL, as Python's extensions are. NULL if no other library has it. */
void *sea_find_next(const char *name, const void *caller);
/* A symbol of the library that has `address`, or of one that it needs. */
void *sea_find_beside(const char *name, const void *address);
/* Ends the program as the loader would have, as only the adapter has the function that it called. */
_Noreturn void sea_fail_to_find(const char *name);
