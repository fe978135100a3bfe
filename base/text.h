/* text.h: making any bytes safe to show, and reading what people type. Callers free the copies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* For a terminal or a line of output: control characters and invalid UTF-8 become \t, \n, \r or \xNN. */
char *sea_text_printable(const char *text);
/* As sea_text_printable(), with backslashes doubled, so that a program can undo it. */
char *sea_text_escaped(const char *text, size_t bytes);
/* Valid UTF-8, with U+FFFD for each byte that was not. */
char *sea_text_valid(const char *text);
/* Columns that printable text takes on a terminal. */
size_t sea_text_width(const char *text);

/* How many of the first bytes are printable ASCII, but for quotes and backslashes: those that no format escapes. */
size_t sea_text_plain_bytes(const char *text, size_t bytes);

/* Appends the inside of a JSON string to an stb_ds array. Invalid bytes become the text \xNN, and so stay apart. */
void sea_text_append_json(char **array, const char *text, size_t bytes);

/* Appends valid UTF-8 to an stb_ds array, with the text \xNN for each byte that was not. */
void sea_text_append_valid(char **array, const char *text, size_t bytes);

/* Cuts the white space off both ends, in place. */
char *sea_trim(char *text);
bool sea_has_suffix(const char *text, const char *suffix); /* in any letter case */

/* Either may be NULL. */
static inline bool sea_texts_are_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}
