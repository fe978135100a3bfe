/* files.h: a CTF folder's streams, in packets: one of the programs' events, one of names and gaps, and one for each
 * CPU. */
#pragma once

#include "formats/export/ctf/private.h"

enum { SEA_CTF_PACKET_BYTES = 64 << 10 };
enum { SEA_CTF_EVENT_STREAM, SEA_CTF_FACT_STREAM, SEA_CTF_FIRST_CPU_STREAM };

struct sea_ctf_files {
    const char *folder;
    int64_t shift; /* is added to every time */
    struct sea_ctf_stream {
        char *packet; /* empty between packets */
        int64_t first_ts, last_ts;
    } * streams;
    int failure; /* an errno */
};

struct sea_ctf_owner {
    int32_t pid, tid;
};

/* Whether a file is part of a trace that Seatrace wrote. */
bool sea_is_ctf_file(const char *folder, const char *name);

/* Makes that stream, and all before it. */
size_t sea_ctf_stream_of_cpu(struct sea_ctf_files *files, uint16_t cpu);
/* Writes out their last packets and frees them. Returns whether any CPU had events. */
bool sea_ctf_close_streams(struct sea_ctf_files *files);
/* Empties the array. */
void sea_ctf_append_to(struct sea_ctf_files *files, const char *name, char **bytes);

void sea_ctf_begin_packet(struct sea_ctf_files *files, size_t index, int64_t ts); /* for the function below */

/* An event has the low bits of its time, so a long silence needs a new packet, which has them all. */
SEA_HOT char **sea_ctf_open_event(struct sea_ctf_files *files, size_t index, enum sea_ctf_event id, int64_t ts,
                                  struct sea_ctf_owner owner)
{
    struct sea_ctf_stream *stream = &files->streams[index];
    ts = SEA_MAX(ts + files->shift, stream->last_ts);
    if (!arrlen(stream->packet) || arrlenu(stream->packet) >= SEA_CTF_PACKET_BYTES || ts - stream->last_ts > INT32_MAX)
        sea_ctf_begin_packet(files, index, ts);
    stream->last_ts = ts;
    uint8_t *at = sea_append_begin(&stream->packet, 1 + sizeof(uint32_t) + sizeof(owner));
    *at = (uint8_t)id;
    memcpy(at + 1, &(uint32_t){ (uint32_t)ts }, sizeof(uint32_t));
    memcpy(at + 1 + sizeof(uint32_t), &owner, sizeof(owner));
    return &stream->packet;
}
