/* warnings.h: what a session lacks, in the sentences that every reader repeats. Each list is an stb_ds array for
 * sea_free_texts(). A selection, which may be NULL, leaves out the warnings about other times and threads. */
#pragma once

#include "analysis/selection.h"

/* What a result is made of. Lost samples do not concern slices, nor does folding concern samples. */
enum sea_subject { SEA_OF_ALL, SEA_OF_SLICES, SEA_OF_SAMPLES };

/* Whether the recording ended before anyone asked it to. */
bool sea_is_cut_short(const struct sea_summary *summary);

/* An early end, lost events with advice for each cause, and gaps in the clock. The gravest comes first. */
char **sea_loss_warnings(struct sea_reader *reader, const struct sea_selection *selection);
/* All of those, and then what else bends a result: waits for the daemon, eviction, folding, and still recording. */
char **sea_session_warnings(struct sea_reader *reader, const struct sea_selection *selection, enum sea_subject subject);
