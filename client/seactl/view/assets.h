/* assets.h: the files of client/viewer, which the build puts into the program. */
#pragma once

#include <string.h>

struct sea_asset {
    const char *name, *text;
};
extern const struct sea_asset sea_assets[]; /* ends with zeros */

/* NULL if there is none of that name. */
static inline const char *sea_asset_text(const char *name)
{
    const struct sea_asset *asset = sea_assets;
    while (asset->name && strcmp(asset->name, name) != 0)
        asset++;
    return asset->text;
}
