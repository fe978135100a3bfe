/* stack_paths.h: the table stack_path, which names each stack by a hash that is the same on every host. */
#pragma once

#include "formats/export/parquet/part.h"

#define SEA_STACK_PATH_TABLE "stack_path"

struct sea_stack_paths;

struct sea_stack_paths *sea_stack_paths_open(struct sea_part *part);
/* For a stack's id in the session; 0 gives null. Adds its row, unless the session has given it one that day, and lists
 * it in shipped_stack with the first part that uses it. */
struct sea_value sea_stack_hash(struct sea_stack_paths *paths, int64_t id);
void sea_stack_paths_close(struct sea_stack_paths *paths);
