/* parser.h: the state of reading JSON, which parser.c changes token by token as stream.c feeds them. */
#pragma once

#include "formats/import/json/json.h"

#include <yajl/yajl_parse.h>

enum { SEA_JSON_MAX_DEPTH = 256, SEA_JSON_MAX_KEY_BYTES = 1024 };

/* What an open object or array is. */
enum sea_json_role {
    SEA_ROLE_OUTSIDE,
    SEA_ROLE_TOP,
    SEA_ROLE_METADATA,
    SEA_ROLE_EVENTS,
    SEA_ROLE_SAMPLES, /* objects like events, or a profile's numbers */
    SEA_ROLE_EVENT,
    SEA_ROLE_ID2,
    SEA_ROLE_STACK,
    SEA_ROLE_SKIPPED,
    /* Within these, a value is known by its path. */
    SEA_ROLE_ARGS,
    SEA_ROLE_FRAMES,
    SEA_ROLE_PROFILE,
};

struct sea_json_parser {
    struct sea_json_import json;
    struct sea_json_level {
        enum sea_json_role role;
        uint32_t path_bytes, elements;
        bool is_array;
    } levels[SEA_JSON_MAX_DEPTH + 1];
    unsigned depth, events_depth;
    enum sea_json_member member;
    char path[SEA_JSON_MAX_KEY_BYTES + 1]; /* of an argument, or the key of a fact */
    size_t path_bytes;
    bool has_events, awaits_value;
    const char *refusal;
    struct sea_error failure;

    yajl_handle handle;
    yajl_callbacks callbacks;
    struct sea_bytes block;
    uint64_t block_offset, token_end, repaired_at, found_at; /* in the input */
};

extern const yajl_callbacks sea_json_callbacks;
/* SEA_MEMBER_COUNT for one that is not read. */
enum sea_json_member sea_json_member_named(const unsigned char *key, size_t bytes);

/* Returns -1 with `failure` set. The caller frees the handle. */
int sea_json_parse(struct sea_json_parser *parser, struct sea_input *input);
