/* rare_paths.h: finds the call paths that a tree of samples can best do without. Deep recursion gives a long run of a
 * program millions of paths, nearly all of one sample. */
#pragma once

#include "storage/read/reader.h"

struct sea_path_weights;

struct sea_path_weights *sea_path_weights_new(struct sea_reader *reader);
void sea_path_weights_free(struct sea_path_weights *weights); /* accepts NULL */

/* Give it every stack, as an stb_ds array of symbols with the innermost first, and then set the limit. */
void sea_path_weights_add(struct sea_path_weights *weights, const uint32_t *symbols, int64_t ns);
void sea_path_weights_limit(struct sea_path_weights *weights, size_t paths);

/* How many of the stack's outer frames make a path that is heavy enough. Paths with equal names get equal answers. */
size_t sea_common_frames(struct sea_path_weights *weights, const uint32_t *symbols);
