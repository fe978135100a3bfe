#include "formats/ftrace/linux/paths.h"

void sea_expect_paths(struct sea_map *calls, int32_t tid, const struct sea_call_paths *call)
{
    struct sea_call_paths *known = sea_map_find(calls, &tid, sizeof(tid));
    if (call)
        *(known ? known : (struct sea_call_paths *)sea_map_add(calls, &tid, sizeof(tid), sizeof(*call))) = *call;
    else if (known)
        sea_map_remove(calls, known);
}

void sea_store_path(struct sea_map *calls, struct sea_writer *writer, int32_t tid, uint64_t pointer,
                    struct sea_value text)
{
    struct sea_call_paths *call = sea_map_find(calls, &tid, sizeof(tid));
    /* A path of the kernel's own, such as that of a program's interpreter, has no pointer. */
    for (size_t i = 0; call && pointer && i < SEA_MAX_PATHS_PER_CALL; i++) {
        if (call->arguments[i].key && call->arguments[i].pointer == pointer) {
            sea_writer_add_annotation(
                writer, call->event_id,
                &(struct sea_annotation){ SEA_ANNOTATION_ARG, call->arguments[i].key, .value = text });
            call->arguments[i].key = 0;
        }
    }
}
