/* label_classes.h: a small number for each label. A program that makes names without end mostly makes them alike, and a
 * page of labels that are alike takes no memory. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

enum { SEA_LABELS_PER_PAGE = 4096 };

/* An stb_ds array of these, by a label's upper bits. */
struct sea_class_page {
    uint16_t *classes; /* NULL while all have the first's */
    uint16_t first;
};

void sea_set_label_class(struct sea_class_page **pages, uint32_t label, uint16_t class);
void sea_free_label_classes(struct sea_class_page *pages);

SEA_HOT uint16_t sea_label_class(const struct sea_class_page *pages, uint32_t label)
{
    if (label / SEA_LABELS_PER_PAGE >= arrlenu(pages))
        return 0;
    const struct sea_class_page *page = &pages[label / SEA_LABELS_PER_PAGE];
    return page->classes ? page->classes[label % SEA_LABELS_PER_PAGE] : page->first;
}
