/* The state that each thread is in, in a session that has not stored it yet. */
#include "storage/read/reader_private.h"

#include "base/memory.h"
#include "storage/format/decode/decode.h"

static int keep(void *context, const struct sea_open_state *state)
{
    struct sea_map *states = context;
    uint32_t track = sea_track_of(state->id);
    if (state->id > 0)
        *(struct sea_open_state *)sea_map_find_or_add(states, &track, sizeof(track), sizeof(*state)) = *state;
    return SQLITE_OK;
}

void sea_reader_add_open_states(struct sea_reader *reader)
{
    /* Damage here costs only these states. */
    sea_each_open_state(reader->db, keep, &reader->open_states);
}

void sea_reader_drop_open_states(struct sea_reader *reader)
{
    sea_map_clear(&reader->open_states);
}

const struct sea_map *sea_reader_open_states(const struct sea_reader *reader)
{
    return &reader->open_states;
}

const struct sea_open_state *sea_reader_open_state_before(const struct sea_reader *reader, int64_t id)
{
    uint32_t track = sea_track_of(id);
    const struct sea_open_state *state = sea_map_find(&reader->open_states, &track, sizeof(track));
    return state && state->id <= id ? state : NULL;
}

int sea_reader_load_open_state(const struct sea_reader *reader, const struct sea_open_state *state,
                               struct sea_batch *batch, struct sea_error *error)
{
    struct sea_packer *packer = sea_packer_new();
    int rc = sea_chunk_decode(&(struct sea_chunk_header){ state->id, 0, 0, 1 }, sea_pack_open_state(packer, state),
                              batch, error);
    sea_packer_free(packer);
    return rc < 0 ? sea_reader_damaged(reader, error->text, error) : 1;
}
