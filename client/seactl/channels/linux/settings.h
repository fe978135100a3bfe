/* settings.h: a channel's configuration. Its keys are the options of a session, and a few of its own. */
#pragma once

#include "base/error.h"
#include "base/map.h"

/* A later one beats an earlier one. */
enum sea_setting_source { SEA_FROM_PRESET, SEA_FROM_ENVIRONMENT, SEA_FROM_PROGRAM };

int sea_settings_put(struct sea_map *settings, enum sea_setting_source source, const char *key, const char *value,
                     struct sea_error *error);
/* From "key=value;key=value". */
int sea_settings_parse(struct sea_map *settings, const char *text, struct sea_error *error);
/* NULL if it is not set. */
const char *sea_setting(const struct sea_map *settings, const char *key);
/* Adds them as options of `seactl start`, each for the caller to free, to an stb_ds array. */
void sea_settings_as_options(const struct sea_map *settings, char ***words);
void sea_settings_release(struct sea_map *settings);
