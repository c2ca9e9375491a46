// Streams and graphs, as the dispatcher runs them. The host has checked every index. _simulate.py is their twin.
#pragma once

#include "resident/books.h"

enum { RT_STEPS_IN_A_TURN = 64 };
enum { RT_NODE_WAITS, RT_NODE_RUNS, RT_NODE_IS_DONE };

static void rt_start_run(rt_word slot, rt_word tag) {
    struct rt_run* const run = &books->runs[slot];
    rt_zero(run, sizeof *run - sizeof run->progress + desk->programs[slot].node_count * sizeof(rt_word));
    rt_copy(run->registers, desk->programs[slot].registers, sizeof run->registers);
    run->is_active = run->has_news = 1;
    run->end.tag = tag;
    run->started_at = rt_ticks();
}

static void rt_end_run(struct rt_run* run, rt_word status, rt_word place) {
    if (run->end.status != 0) return;
    run->end.status = status;
    run->end.value = place;
}

/// A command of the run has ended. Its tag is its step or its node.
static void rt_hear(rt_word slot, const struct rt_event* event) {
    struct rt_run* const run = &books->runs[slot];
    --run->pending;
    run->has_news = 1;
    run->result = event->value;
    if (event->status != RT_DONE && (run->end.status == 0 || run->end.status == RT_DONE)) {
        const rt_word tag = run->end.tag;
        rt_copy(&run->end, event, sizeof *event);
        run->end.tag = tag;
        run->end.value = event->tag;
    }
    if (event->status != RT_DONE || !desk->programs[slot].is_graph) return;
    const rt_word target = rt_byte(desk->programs[slot].nodes[event->tag].fields, 2);
    if (target != RT_NO_REGISTER) run->registers[target] = event->value;
    run->progress[event->tag] = RT_NODE_IS_DONE;
}

static void rt_issue(rt_word slot, rt_word index, rt_word place) {
    struct rt_run* const run = &books->runs[slot];
    struct rt_command command;
    rt_copy(&command, &desk->programs[slot].commands[index], sizeof command);
    rt_word* word = (rt_word*)&command;
    for (rt_word named = command.tag; named != 0; named >>= 1, ++word)
        if ((named & 1) != 0) *word = run->registers[*word];
    command.tag = place;
    ++run->pending;
    rt_admit(&command, RT_PORTS + slot);
}

static inline rt_word rt_right_of(const struct rt_run* run, rt_word fields, rt_word constant) {
    return rt_byte(fields, 3) == RT_NO_REGISTER ? constant : run->registers[rt_byte(fields, 3)];
}

static void rt_calculate(struct rt_run* run, rt_word fields, rt_word constant, rt_word place) {
    const rt_word right = rt_right_of(run, fields, constant);
    rt_word value = run->registers[rt_byte(fields, 2)];
    switch (rt_byte(fields, 0)) {
        case RT_ADD: value += right; break;
        case RT_SUBTRACT: value -= right; break;
        case RT_MULTIPLY: value *= right; break;
        case RT_AND: value &= right; break;
        case RT_SHIFT_LEFT: value <<= right % 32; break;
        case RT_SHIFT_RIGHT: value >>= right % 32; break;
        case RT_LESS: value = value < right; break;
        case RT_MODULO:
            if (right == 0) {
                rt_end_run(run, RT_MODULO_ZERO, place);
                return;
            }
            value %= right;
            break;
        case RT_XORSHIFT:
            value ^= value << 13;
            value ^= value >> 17;
            value ^= value << 5;
            break;
        default: value = right;
    }
    run->registers[rt_byte(fields, 1)] = value;
}

/// False if the step must wait.
static int rt_take_step(rt_word slot) {
    struct rt_run* const run = &books->runs[slot];
    const rt_word place = run->next, fields = desk->programs[slot].steps[place].fields;
    const rt_word constant = desk->programs[slot].steps[place].constant, operation = rt_byte(fields, 0);
    const rt_word right = rt_right_of(run, fields, constant);
    rt_word next = place + 1;
    if (operation == RT_JUMP_IF || operation == RT_JUMP_UNLESS) {
        if ((rt_right_of(run, fields, 1) != 0) == (operation == RT_JUMP_IF)) next = constant;
    } else if (operation == RT_ISSUE) {
        if (run->pending == RT_MOST_PENDING) return 0;
        rt_issue(slot, constant, place);
    } else if (operation == RT_WAIT) {
        if (run->pending > right) return 0;
    } else if (operation == RT_RESULT || operation == RT_TIME) {
        run->registers[rt_byte(fields, 1)] = operation == RT_RESULT ? run->result : rt_ticks() - run->started_at;
    } else if (operation == RT_POST) {
        const struct rt_event event = {run->end.tag, RT_POSTED, right, 0, 0, 0, 0, 0};
        if (!rt_post(0, &event)) return 0;
    } else if (operation == RT_HALT) {
        rt_end_run(run, RT_DONE, place);
    } else {
        rt_calculate(run, fields, constant, place);
    }
    run->next = next;
    return 1;
}

/// These two return whether they could go on at once.
static int rt_run_stream(rt_word slot) {
    struct rt_run* const run = &books->runs[slot];
    const rt_word limit = desk->programs[slot].limit;
    for (rt_word turn = 0; turn < RT_STEPS_IN_A_TURN; ++turn, ++run->spent) {
        if (run->spent == limit) rt_end_run(run, RT_TOO_MANY_STEPS, run->next);
        if (run->end.status != 0 || !rt_take_step(slot)) return 0;
    }
    return 1;
}

static int rt_is_ready(const struct rt_run* run, const volatile struct rt_node* node) {
    for (rt_word n = rt_byte(node->fields, 0); n-- != 0;)
        if (run->progress[rt_byte(node->predecessors, n)] != RT_NODE_IS_DONE) return 0;
    return 1;
}

/// A node comes after its predecessors, so one sweep finds all that are ready.
static int rt_run_graph(rt_word slot) {
    struct rt_run* const run = &books->runs[slot];
    const volatile struct rt_program* const program = &desk->programs[slot];
    const rt_word count = program->node_count;
    if (!run->has_news) return 0;
    for (rt_word n = run->next; n < count && run->end.status == 0; ++n) {
        const volatile struct rt_node* const node = &program->nodes[n];
        if (run->progress[n] != RT_NODE_WAITS || !rt_is_ready(run, node)) continue;
        const rt_word guard = rt_byte(node->fields, 1);
        if (guard != RT_NO_REGISTER && run->registers[guard] == 0) {
            run->progress[n] = RT_NODE_IS_DONE;
        } else if (rt_byte(node->fields, 3) == 0) {
            for (rt_word step = node->start; step < node->end && run->end.status == 0; ++step)
                rt_calculate(run, program->steps[step].fields, program->steps[step].constant, n);
            run->progress[n] = RT_NODE_IS_DONE;
        } else if (run->pending < RT_MOST_PENDING) {
            rt_issue(slot, node->start, n);
            run->progress[n] = RT_NODE_RUNS;
        }
    }
    while (run->next < count && run->progress[run->next] == RT_NODE_IS_DONE) ++run->next;
    run->has_news = run->next == count && run->end.status == 0;
    if (!run->has_news) return 0;
    if (program->again == RT_NO_REGISTER || run->registers[program->again] == 0) rt_end_run(run, RT_DONE, 0);
    if (++run->spent == program->limit) rt_end_run(run, RT_TOO_MANY_RUNS, 0);
    rt_zero(run->progress, count * sizeof(rt_word));
    run->next = 0;
    return 1;
}

static int rt_run_programs(void) {
    int has_more = 0;
    for (rt_word slot = 0; slot < RT_RUNS; ++slot) {
        struct rt_run* const run = &books->runs[slot];
        if (!run->is_active) continue;
        if (run->end.status == 0) has_more |= desk->programs[slot].is_graph ? rt_run_graph(slot) : rt_run_stream(slot);
        if (run->end.status == 0 || run->pending != 0) continue;
        rt_copy(desk->programs[slot].registers, run->registers, sizeof run->registers);
        run->end.ticks = rt_ticks() - run->started_at;
        run->is_active = !rt_post(0, &run->end);
    }
    return has_more;
}
