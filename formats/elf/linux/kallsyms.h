/* kallsyms.h: the kernel's functions, from text in the form of /proc/kallsyms. */
#pragma once

#include "base/cursor.h"
#include "formats/elf/description.h"

struct sea_kallsyms;

/* Takes `fd`. NULL if it has no addresses, which the kernel hides from most users. */
struct sea_kallsyms *sea_kallsyms_read(int fd);
void sea_kallsyms_free(struct sea_kallsyms *kallsyms); /* accepts NULL */

/* `function_offset` is from the kernel's first function, so it does not give away where the kernel was loaded. */
void sea_kallsyms_describe(const struct sea_kallsyms *kallsyms, uint64_t address, struct sea_code_description *out);

/* Appends to an stb_ds array the functions of the kernel's own text, with no addresses. False if its end is unknown. */
bool sea_kallsyms_pack(const struct sea_kallsyms *kallsyms, char **bytes);
/* Takes any bytes that are aligned for a word. False if they do not cover that offset from the first function. */
bool sea_kallsyms_describe_packed(struct sea_bytes packed_untrusted, uint64_t offset, struct sea_code_description *out);
