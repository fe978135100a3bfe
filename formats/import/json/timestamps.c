/* Times in Chrome JSON, and what the file says of their clock. */
#include "formats/import/json/json.h"

#include <math.h>
#include <stdio.h>

/* Not through a double, which has too few digits for nanoseconds since boot. */
bool sea_json_parse_microseconds(const char *text, int64_t *ns)
{
    const char *at = text + (*text == '-');
    int64_t value = 0;
    if (!is_digit(*at))
        return false;
    for (; is_digit(*at) && value < INT64_MAX / 20000; at++)
        value = value * 10 + (*at - '0');
    if (*at == '.')
        at++;
    else if (*at)
        value = -1;
    for (int decimals = 0; value >= 0 && decimals < 3; decimals++)
        value = value * 10 + (is_digit(*at) ? *at++ - '0' : 0);
    bool rounds_up = *at >= '5';
    while (is_digit(*at))
        at++;
    if (value >= 0 && !*at) {
        *ns = *text == '-' ? -value - rounds_up : value + rounds_up;
        return true;
    }
    char *end;
    long double real = strtold(text, &end) * 1000;
    if (*end || !(fabsl(real) < 0x1p62L))
        return false;
    *ns = llroundl(real);
    return true;
}

bool sea_json_read_time(struct sea_json_import *json, int64_t *ts)
{
    return sea_json_parse_microseconds(TEXT(ts), ts) && sea_buffer_rebase(json->buffer, ts);
}

void sea_json_take_fact(struct sea_json_import *json, const char *key, const char *text)
{
    struct sea_import_buffer *buffer = json->buffer;
    struct sea_input_clock *clock = &buffer->clock;
    int64_t number = strtoll(text, NULL, 10);
    if (strcmp(key, "seatrace") == 0) {
        json->is_own = true;
    } else if (strcmp(key, "start_ns") == 0 && !buffer->items) {
        buffer->base_ns = buffer->start_ts = sea_clamp_time(number);
        buffer->end_ts = SEA_MAX(buffer->end_ts, buffer->start_ts);
        buffer->has_base = true;
    } else if (strcmp(key, "end_ns") == 0) {
        buffer->end_ts = SEA_MAX(buffer->end_ts, sea_clamp_time(number));
    } else if ((strcmp(key, "start_wall_ns") == 0 || strcmp(key, "baseTimeNanoseconds") == 0) &&
               number > SEA_MAX_TIME) {
        sea_clock_relate(clock, SEA_WALL, number, buffer->base_ns);
    } else if (strcmp(key, "clock") == 0) {
        sea_clock_set_name(clock, text);
    } else if (strcmp(key, "clock-domain") == 0 && strcmp(text, "LINUX_CLOCK_MONOTONIC") == 0 && !buffer->base_ns) {
        sea_clock_set_name(clock, "CLOCK_MONOTONIC");
    } else if (strcmp(key, "boot_id") == 0) {
        snprintf(clock->boot_id, sizeof(clock->boot_id), "%s", text);
    } else if (strcmp(key, "host") == 0 || strcmp(key, "host_name") == 0) {
        snprintf(clock->host, sizeof(clock->host), "%s", text);
    }
}
