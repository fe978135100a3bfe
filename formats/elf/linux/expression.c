#include "formats/elf/linux/expression.h"

#include <dwarf.h>

enum { MAX_DEPTH = 16 };

static bool read_register(const struct sea_thread_state *state, uint64_t number, uint64_t offset, uint64_t *value)
{
    bool is_pc = number == (state->machine == EM_AARCH64 ? 32 : state->machine == EM_X86_64 ? 16 : 8);
    if (!is_pc && number >= SEA_REGISTER_COUNT)
        return false;
    *value = (is_pc ? state->pc : state->registers[number]) + offset;
    return true;
}

/* For the operations that push a value and take none. */
static bool produce(const Dwarf_Op *op, const struct sea_thread_state *state, uint64_t cfa, uint64_t *value)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return read_register(state, op->atom - (unsigned)DW_OP_breg0, op->number, value);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return read_register(state, op->number, op->atom == DW_OP_bregx ? op->number2 : 0, value);
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *value = op->atom - (unsigned)DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *value = op->number;
    else if (op->atom == DW_OP_call_frame_cfa)
        *value = cfa;
    else
        return false;
    return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        return *left += right, true;
    case DW_OP_minus:
        return *left -= right, true;
    case DW_OP_mul:
        return *left *= right, true;
    case DW_OP_and:
        return *left &= right, true;
    case DW_OP_or:
        return *left |= right, true;
    case DW_OP_shl:
        return *left <<= right & 63, true;
    case DW_OP_shr:
        return *left >>= right & 63, true;
    case DW_OP_ge:
        return *left = (int64_t)*left >= (int64_t)right, true;
    case DW_OP_lt:
        return *left = (int64_t)*left < (int64_t)right, true;
    default:
        return false;
    }
}

bool sea_evaluate(const Dwarf_Op *ops, size_t count, const struct sea_thread_state *state, uint64_t cfa,
                  uint64_t *result)
{
    uint64_t stack[MAX_DEPTH];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (depth < MAX_DEPTH && produce(op, state, cfa, &stack[depth])) {
            depth++;
            continue;
        }
        if (!depth)
            return false;
        uint64_t *top = &stack[depth - 1];
        if (op->atom == DW_OP_plus_uconst)
            *top += op->number;
        else if (op->atom == DW_OP_drop || (depth > 1 && combine(op->atom, top - 1, *top)))
            depth--;
        else if (op->atom == DW_OP_deref ? !sea_read_stack(state, *top, top) : op->atom != DW_OP_stack_value)
            return false;
    }
    if (depth)
        *result = stack[depth - 1];
    return depth > 0;
}
