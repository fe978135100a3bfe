/* path_probe.h: the kprobe that gives system calls' paths before Linux 6.19. Its definition is the kernel's one list of
 * probes, so all daemons share it; it records only in the instances that enable it. Both functions block. */
#pragma once

#include <tracefs.h>

/* Returns the text of its format file, which the caller frees, or NULL if there can be no probe. */
char *sea_enable_path_probe(struct tracefs_instance *instance);
/* Removes the definition, if there is one. The kernel refuses while any instance has it enabled. */
void sea_drop_path_probe(void);
