/* kernel.h: the requests that concern the whole system. Each returns a descriptor or a negative errno. */
#pragma once

int sea_open_exit_notices(void);
/* The descriptor of these two is of no use. */
int sea_add_path_probe(void);
int sea_remove_path_probe(void);
