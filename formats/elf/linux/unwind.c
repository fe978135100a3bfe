#include "formats/elf/linux/unwind.h"

#include "formats/elf/linux/expression.h"

#include <dwarf.h>

/* In AArch64's struct rt_sigframe, x0 to x30, sp and pc follow the siginfo, the ucontext's head and a fault address. */
enum { SIGFRAME_REGISTERS_AT = 128 + 176 + 8 };

enum { CACHE_LINE_BYTES = 64, PREFETCHED_BYTES = 2048 };

enum step { FAILED, RETURNED, INTERRUPTED /* so the pc is not a return address */, FINISHED };

static enum step step_by_offsets(struct sea_thread_state *state, const struct sea_rule *rule)
{
    uint64_t cfa = state->registers[rule->cfa_register] + (uint64_t)(int64_t)rule->cfa_offset;
    for (size_t i = 0; i < rule->saved_count; i++) {
        uint64_t slot = cfa + (uint64_t)(int64_t)rule->saved_at[i];
        /* In an epilogue, a slot below the stack pointer has been popped into its register already. */
        if (!sea_read_stack(state, slot, &state->registers[rule->saved[i]]) && slot >= state->stack_address)
            return FAILED;
    }
    state->registers[sea_sp_register(state->machine)] = cfa;
    state->pc = state->registers[rule->return_register];
    return RETURNED;
}

static enum step step_by_expressions(struct sea_thread_state *state, const struct sea_rule *rule)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    uint64_t cfa, value;
    if (dwarf_frame_cfa(rule->frame, &ops, &count) < 0 || !sea_evaluate(ops, count, state, 0, &cfa))
        return FAILED;
    struct sea_thread_state caller = *state;
    caller.registers[sea_sp_register(state->machine)] = cfa;
    for (int number = 0; number < SEA_REGISTER_COUNT; number++) {
        if (dwarf_frame_register(rule->frame, number, room, &ops, &count) < 0 || !count)
            continue;
        bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;
        if (sea_evaluate(ops, count, state, cfa, &value) && (is_value || sea_read_stack(state, value, &value)))
            caller.registers[number] = value;
        else if (number == rule->return_register)
            return FAILED;
    }
    caller.pc = caller.registers[rule->return_register];
    *state = caller;
    bool is_signal;
    dwarf_frame_info(rule->frame, NULL, NULL, &is_signal);
    return is_signal ? INTERRUPTED : RETURNED;
}

static enum step step_over_sigframe(struct sea_thread_state *state)
{
    uint64_t at = state->registers[sea_sp_register(state->machine)] + SIGFRAME_REGISTERS_AT;
    for (size_t i = 0; i <= SEA_REGISTER_COUNT; i++)
        if (!sea_read_stack(state, at + 8 * i, i < SEA_REGISTER_COUNT ? &state->registers[i] : &state->pc))
            return FAILED;
    return INTERRUPTED;
}

static enum step step_by_frame_pointer(struct sea_thread_state *state, bool follows_chain)
{
    uint64_t *sp = &state->registers[sea_sp_register(state->machine)], word = sea_word_bytes(state->machine);
    uint64_t *fp = &state->registers[sea_fp_register(state->machine)], record = *fp;
    if (!record) /* which ends a chain, as a goroutine's, but may be any value in code that keeps no chain */
        return follows_chain ? FINISHED : FAILED;
    if (record < *sp || record % word || !sea_read_stack(state, record + word, &state->pc) ||
        !sea_read_stack(state, record, fp))
        return FAILED;
    *sp = record + 2 * word;
    return RETURNED;
}

static enum step step(struct sea_thread_state *state, const struct sea_rule *rule, bool follows_chain)
{
    switch ((enum sea_rule_kind)rule->kind) {
    case SEA_RULE_OFFSETS:
        return step_by_offsets(state, rule);
    case SEA_RULE_GENERAL:
        return step_by_expressions(state, rule);
    case SEA_RULE_SIGRETURN:
        return step_over_sigframe(state);
    case SEA_RULE_OUTERMOST:
        return FINISHED;
    case SEA_RULE_NONE:
        break;
    }
    return step_by_frame_pointer(state, follows_chain);
}

/* An AArch64 frame record need not be at the top of its frame, so after a step by frame pointer the stack pointer is
 * only a lower bound. A caller that keeps a frame record too gives the true one. */
static void recover_sp(struct sea_thread_state *state, const struct sea_rule *rule)
{
    unsigned sp = sea_sp_register(state->machine), fp = sea_fp_register(state->machine);
    if (state->machine != EM_AARCH64 || rule->kind != SEA_RULE_OFFSETS || rule->cfa_register != sp)
        return;
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i] == fp)
            state->registers[sp] = state->registers[fp] - (uint64_t)((int64_t)rule->saved_at[i] + rule->cfa_offset);
}

size_t sea_unwind(struct sea_thread_state *state, sea_locate_code *locate, void *context, struct sea_code_frame *frames,
                  size_t capacity, bool *is_cut)
{
    static const struct sea_rule no_rule = { SEA_RULE_NONE };
    const uint64_t *sp = &state->registers[sea_sp_register(state->machine)];
    enum step last = INTERRUPTED;
    bool follows_chain = false;
    size_t count = 0;
    /* Another core has written the copy, and each step needs what the one before has read. */
    for (size_t at = 0; at < state->stack_bytes && at < PREFETCHED_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch(state->stack + at);
    while (count < capacity && (last == RETURNED || last == INTERRUPTED)) {
        uint64_t pc = state->pc, old_sp = *sp;
        struct sea_code_frame *frame = &frames[count];
        struct sea_cfi *cfi = NULL;
        *frame = (struct sea_code_frame){ pc, SEA_IN_NOTHING, (uint32_t)(old_sp - state->stack_address) };
        /* A return address outside all code is a wrong guess, and is not reported. */
        if (!locate(context, pc - (last == RETURNED), frame, &cfi) && count)
            break;
        count++;
        const struct sea_rule *rule = cfi ? sea_cfi_rule(cfi, frame->address) : &no_rule;
        if (follows_chain)
            recover_sp(state, rule);
        last = step(state, rule, follows_chain);
        follows_chain = rule->kind == SEA_RULE_NONE;
        if (state->machine == EM_AARCH64) /* pointer authentication signs return addresses in their top bits */
            state->pc &= (UINT64_C(1) << 48) - 1;
        if (last == RETURNED && !state->pc && !follows_chain)
            last = FINISHED;
        else if (last == RETURNED && (*sp < old_sp || (*sp == old_sp && state->pc == pc)))
            last = FAILED;
    }
    *is_cut = last != FINISHED;
    return count;
}
