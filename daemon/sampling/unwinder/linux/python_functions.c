#include "daemon/sampling/unwinder/linux/python_functions.h"

#include "base/map.h"
#include "base/memory.h"
#include "daemon/sampling/unwinder/linux/protocol.h"
#include "daemon/sampling/unwinder/python/linux/interpreter.h"

enum { NEW_BETWEEN_TRIMS = SEA_MAX_PYTHON_FUNCTIONS / 8 };

static struct sea_map numbers;
static bool is_kept[SEA_MAX_PYTHON_FUNCTIONS + 1]; /* by number */
static uint32_t last_number;

static uint32_t next_number(void)
{
    while (last_number < SEA_MAX_PYTHON_FUNCTIONS && is_kept[++last_number])
        continue;
    return last_number;
}

/* The last number has no name. It stands for the rest, should one batch have so many. */
uint32_t sea_python_function_number(const void *key, size_t bytes, bool *is_new)
{
    const uint32_t *known = sea_map_find(&numbers, key, bytes);
    uint32_t number = known ? *known : next_number();
    if ((*is_new = !known && number < SEA_MAX_PYTHON_FUNCTIONS))
        *(uint32_t *)sea_map_add(&numbers, key, bytes, sizeof(number)) = number;
    return number;
}

void sea_python_functions_keep(const struct sea_code_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i].file == SEA_IN_PYTHON)
            is_kept[frames[i].address] = true;
}

void sea_python_functions_trim(void (*keep_all)(void))
{
    if (sea_map_count(&numbers) < NEW_BETWEEN_TRIMS && last_number < SEA_MAX_PYTHON_FUNCTIONS)
        return;
    memset(is_kept, 0, sizeof(is_kept));
    if (keep_all)
        keep_all();
    sea_map_clear(&numbers);
    last_number = 0;
    sea_python_forget_functions();
}
