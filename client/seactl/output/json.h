/* json.h: the output of --json. */
#pragma once

#include <jansson.h>

#define SEA_JSON_OPTION(target) \
    { \
        "json", NULL, "print JSON", .flag = (target) \
    }

/* Any bytes as a string; null for NULL. */
json_t *sea_json_from(const char *text);
/* Prints the value and releases it. */
void sea_json_print(json_t *value);
