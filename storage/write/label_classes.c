#include "storage/write/label_classes.h"

void sea_set_label_class(struct sea_class_page **pages, uint32_t label, uint16_t class)
{
    while (arrlenu(*pages) <= label / SEA_LABELS_PER_PAGE)
        arrput(*pages, ((struct sea_class_page){ NULL, class }));
    struct sea_class_page *page = &(*pages)[label / SEA_LABELS_PER_PAGE];
    if (!page->classes && class != page->first) {
        page->classes = sea_zalloc(SEA_LABELS_PER_PAGE * sizeof(class));
        for (size_t i = 0; i < SEA_LABELS_PER_PAGE; i++)
            page->classes[i] = page->first;
    }
    if (page->classes)
        page->classes[label % SEA_LABELS_PER_PAGE] = class;
}

void sea_free_label_classes(struct sea_class_page *pages)
{
    SEA_EACH(page, pages)
        free(page->classes);
    arrfree(pages);
}
