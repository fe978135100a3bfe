/* Reading a request's parameters, and sending its answer. */
#include "client/seactl/view/view.h"

#include <errno.h>

const char *sea_request_text(struct sea_request *request, const char *key)
{
    return evhttp_find_header(&request->query, key);
}

/* Moves `*text` past the number. */
static bool parse_int(const char **text, int64_t least, int64_t most, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(*text, &end, 10);
    bool is_good = end != *text && !errno && *value >= least && *value <= most;
    *text = end;
    return is_good;
}

int64_t sea_request_int(struct sea_request *request, const char *key, int64_t least, int64_t most)
{
    const char *text = sea_request_text(request, key);
    int64_t value;
    if (text && parse_int(&text, least, most, &value) && !*text)
        return value;
    request->bad_parameter = key;
    return least;
}

int64_t sea_request_time(struct sea_request *request, const char *key)
{
    int64_t ts = request->view->origin + sea_request_int(request, key, -4 * SEA_MAX_TIME, 4 * SEA_MAX_TIME);
    return ts < -SEA_MAX_TIME ? -SEA_MAX_TIME : SEA_MIN(ts, SEA_MAX_TIME);
}

struct sea_window sea_request_window(struct sea_request *request)
{
    if (!sea_request_text(request, "from") && !sea_request_text(request, "to"))
        return SEA_ALL_TIME;
    struct sea_window window = { sea_request_time(request, "from"), sea_request_time(request, "to") };
    if (window.from > window.to && !request->bad_parameter)
        request->bad_parameter = "to";
    return window;
}

uint32_t *sea_request_tracks(struct sea_request *request, size_t most)
{
    uint32_t *tracks = NULL;
    for (const char *text = sea_request_text(request, "tracks"); text && *text; text += *text == ',') {
        int64_t track;
        if (arrlenu(tracks) == most || !parse_int(&text, 0, UINT32_MAX, &track)) {
            request->bad_parameter = "tracks";
            break;
        }
        arrput(tracks, (uint32_t)track);
    }
    if (tracks)
        qsort(tracks, arrlenu(tracks), sizeof(*tracks), sea_compare_ids);
    return tracks;
}

bool sea_request_is_refused(struct sea_request *request)
{
    if (!request->bad_parameter)
        return false;
    char *message = sea_asprintf("the parameter '%s' is missing or out of range", request->bad_parameter);
    sea_reply_error(request->http, HTTP_BADREQUEST, message);
    free(message);
    return true;
}

void sea_reply_begin(struct evhttp_request *http, const char *content_type)
{
    const char *const headers[][2] = {
        { "Content-Type", content_type },
        { "Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
          "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'" },
        { "Cross-Origin-Opener-Policy", "same-origin" },
        { "Cross-Origin-Resource-Policy", "same-origin" },
        { "X-Content-Type-Options", "nosniff" },
        { "Referrer-Policy", "no-referrer" },
        { "Cache-Control", "no-store" },
    };
    for (size_t i = 0; i < SEA_COUNT(headers); i++)
        evhttp_add_header(evhttp_request_get_output_headers(http), headers[i][0], headers[i][1]);
}

void sea_reply(struct evhttp_request *http, int status, const char *content_type, const char *body, size_t bytes)
{
    sea_reply_begin(http, content_type);
    evbuffer_add(evhttp_request_get_output_buffer(http), body, bytes);
    evhttp_send_reply(http, status, NULL, NULL);
}

void sea_reply_error(struct evhttp_request *http, int status, const char *message)
{
    sea_reply(http, status, "text/plain; charset=utf-8", message, strlen(message));
}

void sea_reply_json(struct evhttp_request *http, char *json)
{
    sea_reply(http, HTTP_OK, "application/json", json, arrlenu(json));
    arrfree(json);
}

void sea_json_give_texts(char **out, const char *key, char **texts)
{
    sea_json_open(out, key, '[');
    SEA_EACH(text, texts)
        sea_json_add(out, NULL, *text);
    sea_json_close(out, ']');
    sea_free_texts(texts);
}

void sea_json_add_cut(char **out, const char *text, size_t most)
{
    size_t bytes = strnlen(text, most);
    bool is_cut = text[bytes];
    while (bytes && (text[bytes] & 0xc0) == 0x80)
        bytes--;
    sea_json_open(out, NULL, '"');
    sea_text_append_json(out, text, bytes);
    sea_append_text(out, is_cut ? "\\u2026\"" : "\"");
}
