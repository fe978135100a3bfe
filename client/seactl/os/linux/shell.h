/* shell.h: text as one word of a POSIX shell. */
#pragma once

/* The caller frees it. */
char *sea_shell_word(const char *text);
