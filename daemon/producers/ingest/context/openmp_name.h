/* openmp_name.h: the names that LLVM's OpenMP gives to ITT's frames and marks, in the form of its waits' names. */
#pragma once

enum { SEA_OPENMP_NAME_BYTES = 256 };

/* Returns `text` for such a name, and any other as it is. */
const char *sea_openmp_name(const char *name, char text[static SEA_OPENMP_NAME_BYTES]);
