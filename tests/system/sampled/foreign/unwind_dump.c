/* Reads what dump.c writes on AArch64, and prints its functions, by the libraries that an importer would use. */
#include "formats/elf/linux/symbolizer.h"
#include "formats/perf/linux/processes.h"
#include "proto/timer.h"

#include <fcntl.h>
#include <stdio.h>

static char paths[64][4096];

static void add_file(void *context, uint32_t file, int32_t pid, const struct sea_perf_mapping *mapping)
{
    snprintf(paths[file], sizeof(paths[file]), "%s", mapping->path);
}

static int open_file(void *context, uint32_t file)
{
    return open(paths[file], O_RDONLY);
}

int main(void)
{
    static struct sea_timer_slot slot;
    static char maps[1 << 16];
    if (fread(&slot, sizeof(slot), 1, stdin) != 1 || !fread(maps, 1, sizeof(maps) - 1, stdin))
        return 1;
    struct sea_processes processes = { &(struct sea_process_hooks){ add_file, open_file } };
    sea_processes_read_maps(&processes, 1, maps);
    struct sea_thread_state state = { EM_AARCH64, slot.pc, .stack_address = slot.registers[31], slot.data, slot.bytes };
    memcpy(state.registers, slot.registers, sizeof(slot.registers));
    struct sea_code_frame frames[32];
    bool is_cut;
    size_t count = sea_processes_unwind(&processes, 1, &state, frames, 32, &is_cut);
    for (size_t i = 0; i < count; i++) {
        struct sea_symbolizer *symbolizer = sea_symbolizer_open(open_file(NULL, frames[i].file), true, NULL);
        struct sea_code_description code;
        sea_symbolizer_describe(symbolizer, frames[i].address, &code);
        puts(code.places[0].function ? code.places[0].function : "?");
        sea_symbolizer_close(symbolizer);
    }
    puts(is_cut ? "cut" : "whole");
    sea_processes_release(&processes);
    return 0;
}
