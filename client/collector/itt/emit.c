#include "client/collector/itt/emit.h"

void sea_emit(struct sea_record *record, struct sea_when when, const void *caller)
{
    sea_emit_inline(record, when, caller);
}
