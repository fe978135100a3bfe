/* spec.h: one option's type and limits, by which its text is read into a field of a struct and checked. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sea_option_type {
    SEA_OPTION_COUNT,    /* uint32_t */
    SEA_OPTION_RATE,     /* uint32_t, which "off" makes 0; and second an int, which any value clears */
    SEA_OPTION_COUNT_64, /* uint64_t */
    SEA_OPTION_SIZE,     /* uint64_t */
    SEA_OPTION_DURATION, /* uint64_t */
    SEA_OPTION_SWITCH,   /* int */
    SEA_OPTION_OVERFLOW, /* int: 0 for drop and 1 for wait */
    /* The types from here on may be repeated. */
    SEA_OPTION_EXTENT, /* a uint64_t for a size, and a second one for a duration */
    SEA_OPTION_PIDS,   /* an stb_ds array of int32_t, and second its length as a size_t */
    SEA_OPTION_TEXTS,  /* an stb_ds array of strings, and second its length as a size_t */
};

/* A table of these ends with a row of zeros. */
struct sea_option_spec {
    const char *name, *value_name, *help;
    enum sea_option_type type;
    size_t offset, second_offset;
    uint64_t least, most; /* of a number, or of a list's items. A `most` of 0 is no limit. */

    /* For SEA_OPTION_TEXTS. */
    size_t most_item_bytes; /* 0 is no limit */
    const char *separators; /* at which one value is split into items */
    const char *implied;    /* the item, or the rate, that the option alone or "yes" stands for */
    int (*check_item)(const char *item, struct sea_error *error);

    const char *heading;   /* starts a group in --help */
    bool is_filter;        /* it chooses processes or domains */
    const char *only_on;   /* a SEA_SYSTEM_NAME */
    const char *elsewhere; /* the refusal on other systems */
};

/* In any letter case, and with _ for -. NULL if the table has no such option. */
const struct sea_option_spec *sea_option_find(const struct sea_option_spec *table, const char *name);
bool sea_option_works_here(const struct sea_option_spec *spec);
/* 1 for yes, true, on and 1; 0 for their opposites; -1 for any other text. */
int sea_parse_switch(const char *text);

/* In these, `target` is the struct with the option's field. Messages put `dashes` before the option's name. */
int sea_option_store(const struct sea_option_spec *spec, void *target, const char *text, const char *dashes,
                     struct sea_error *error);
bool sea_option_is_set(const struct sea_option_spec *spec, const void *target);
/* Holds a field that came from elsewhere, such as a request, to the limits of sea_option_store(). */
int sea_option_check(const struct sea_option_spec *spec, const void *target, struct sea_error *error);
/* Frees the lists that sea_option_store() made. */
void sea_options_release(const struct sea_option_spec *table, void *target);
