/* interpreter.h: CPython 3.11 to 3.14 as seen from outside: its file, and the frames and code objects in the memory of
 * a running process. Anything that is read may be torn or stale, and is checked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the ELF file with the evaluation loop says. */
struct sea_interpreter {
    const struct sea_python_layout *layout; /* NULL for a version that we cannot read */
    struct {
        uint64_t start, end;
    } loop[2]; /* file offsets of the loop, and of the part that the compiler has moved out as cold */
};

/* False unless the file is CPython's. Borrows `fd`. */
bool sea_interpreter_inspect(int fd, struct sea_interpreter *out);

struct sea_python_code {
    uint64_t address, first_instruction, end;
    uint64_t identity[3]; /* changes if another code object takes its place */
    int64_t checked_at;
    uint32_t function; /* from the namer */
    bool is_transient; /* a module's body, which is freed once it has run */
};

/* Returns a number other than 0 for the function. */
typedef uint32_t sea_python_namer(const char *name, const char *file, uint32_t line);

struct sea_python_memory {
    int fd; /* /proc/PID/mem */
    const struct sea_python_layout *layout;
    sea_python_namer *name;
    /* The rest starts zeroed. */
    uint64_t code_type, numbering;
    struct sea_python_code *codes; /* an stb_ds array, by address */
};

struct sea_python_frame {
    uint64_t address, code;
    /* Only the outermost frame that one call of the loop runs has this: an address in that call's native frame. */
    uint64_t entry;
};

/* What was read before this is read afresh. */
void sea_python_forget_pages(int64_t now);
/* The namer is asked again for each function. */
void sea_python_forget_functions(void);
void sea_python_memory_release(struct sea_python_memory *memory);

/* Replaces an stb_ds array with the thread's frames as they are now, from the innermost. Empty if they make no sense.
 */
void sea_python_read_frames(struct sea_python_memory *memory, uint64_t thread_state, struct sea_python_frame **frames);

/* Each result is valid until the next call here. NULL if there is no such code object. */
const struct sea_python_code *sea_python_code_at(struct sea_python_memory *memory, uint64_t address);
/* The one with that instruction. Unless it `searches`, only among those that have been seen. */
const struct sea_python_code *sea_python_code_around(struct sea_python_memory *memory, uint64_t instruction,
                                                     bool searches);
