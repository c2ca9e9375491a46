// What the host, the dispatcher, the threads and the cores keep in each other's memory.
// _protocol.py reads the numbers and layouts from this file, so every member is a word or a struct, or a row of them.
#pragma once

#include <stdint.h>

typedef uint32_t rt_word;

enum {
    RT_MOST_CORES = 160,
    RT_CORE_WORDS = 5,  // of a set of cores
    RT_LONGEST_LINE = 16,
    RT_ARGUMENTS = 12,
    RT_LONG_ARGUMENTS = 256,
    RT_CHANNELS = 8,
    RT_COUNTERS = 11,  // the channels, credits, and the marks of a row's and of a column's broadcast
    RT_BODIES = 3,
    RT_PACKET = 32,
    RT_MAIL_RING = 8,
    RT_PORTS = 4,  // the host's, then each thread's
    RT_RING = 64,
    RT_MOST_PENDING = 16,  // commands of one thread, stream or graph
    RT_RUNS = 8,
    RT_JOBS = 240,  // RT_RING for the host, and RT_MOST_PENDING for each thread and run: it cannot fill
    RT_MOST_OVERTAKES = 1024,
    RT_REGISTERS = 16,
    RT_NO_REGISTER = 16,
    RT_STEPS = 512,
    RT_NODES = 256,
    RT_PREDECESSORS = 4,
    RT_THREAD_WORDS = 48,
    RT_CALL_WORDS = 64,
    RT_HARTS = 4,
    RT_MOST_BANKS = 8,
};

// Handlers. 0 does nothing, and the program's own start at 1.
enum { RT_MOST_HANDLERS = 239, RT_RUN = 253, RT_RESET = 254, RT_HANDLER_MASK = 255 };
enum { RT_ANYWHERE = 256, RT_BY_REFERENCE = 512 };
enum { RT_GO = 1, RT_LEAVE = 2 };

/// How a command or a run ended.
enum {
    RT_DONE = 1,
    RT_FAILED = 2,
    RT_UNRECEIVED = 3,
    RT_LATE = 4,
    RT_CORES_STUCK = 5,
    RT_NO_SUCH_CORES = 6,
    RT_TOO_MANY_STEPS = 7,
    RT_MODULO_ZERO = 8,
    RT_TOO_MANY_RUNS = 9,
    RT_POSTED = 10,  // not an end
};

/// Why a body left early: a wait, or from RT_USER on a mistake.
enum {
    RT_PAGES = 1,
    RT_ROOM = 2,
    RT_READS = 3,
    RT_WRITES = 4,
    RT_ARRIVALS = 5,
    RT_CREDIT = 6,
    RT_MARKS = 7,
    RT_BLOCK = 8,
    RT_MESSAGES = 9,
    RT_RECEIVER = 10,
    RT_FLOWS = 11,
    RT_CONDITION = 12,
    RT_USER = 13,
    RT_STRADDLES = 14,
    RT_NO_SUCH_RANK = 15,
    RT_NO_SUCH_SLOT = 16,
    RT_NO_SUCH_CHANNEL = 17,
    RT_MESSAGES_LOST = 18,
    RT_SETTLED_TWICE = 19,
    RT_NO_ROUTING = 20,
    RT_ROUTING_LEFT = 21,
    RT_NO_SUCH_HANDLER = 22,
    RT_BAD_PATTERN = 23,
};

/// Why a hart of a thread stopped, beside RT_USER.
enum {
    RT_RETURNED = 32,
    RT_STUCK = 33,
    RT_COMMAND_FAILED = 34,
    RT_NOT_MAIN = 35,
    RT_NO_SUCH_HART = 36,
    RT_HART_IS_BUSY = 37,
    RT_TOO_MANY_WORDS = 38,
    RT_TOO_MANY_ARGUMENTS = 39,
    RT_LONG_CALL = 40,
    RT_NO_SUCH_TICKET = 41,
    RT_PUSH_TO_SELF = 42,
    RT_PUSH_OF_PARTS = 43,
    RT_PUSH_PAST_END = 44,
};

enum {
    RT_SET = 0,
    RT_ADD = 1,
    RT_SUBTRACT = 2,
    RT_MULTIPLY = 3,
    RT_AND = 4,
    RT_SHIFT_LEFT = 5,
    RT_SHIFT_RIGHT = 6,
    RT_MODULO = 7,
    RT_XORSHIFT = 8,
    RT_LESS = 9,
    RT_JUMP_IF = 10,
    RT_JUMP_UNLESS = 11,
    RT_ISSUE = 12,
    RT_WAIT = 13,
    RT_RESULT = 14,
    RT_TIME = 15,
    RT_POST = 16,
    RT_HALT = 17,
};

/// A NoC write's two addresses must be equal modulo 16, and --check knows one writer for each 16 bytes. So a word
/// that travels, or is polled, has 16 bytes to itself.
struct rt_cell {
    rt_word value;
    rt_word second;
    rt_word unused[2];
};

struct rt_command {
    rt_word handler;  // and flags
    rt_word first;
    rt_word count;
    rt_word tag;  // the submitter's; in a template, a bit for each word that names a register; on a core, the sequence
    rt_word arguments[RT_ARGUMENTS];
};

/// An address in a tile, low word first.
struct rt_spot {
    rt_word x;
    rt_word y;
    rt_word address[2];
};

struct rt_grid {
    rt_word cores;
    rt_word width;
    rt_word core_address;  // of each core's rt_core
    rt_word unused;
    rt_word x[RT_LONGEST_LINE];
    rt_word y[RT_LONGEST_LINE];
};

struct rt_fault {
    rt_word sequence;
    rt_word cause;
    rt_word detail;
    rt_word line;
};

struct rt_core {
    struct rt_command command;
    rt_word long_arguments[RT_LONG_ARGUMENTS];
    struct rt_cell go;
    struct rt_cell one;
    struct rt_cell reports;  // at a group's first core: the sum of its cores' reports, and of their results
    struct rt_cell answer;
    struct rt_cell valid[2];
    struct rt_cell started;
    struct rt_cell finished[5];  // the reader, the writer, then unpack, math and pack
    struct rt_fault faults[RT_BODIES];
    struct rt_grid grid;
    rt_word counters[RT_COUNTERS];
    rt_word counted[RT_COUNTERS];
    rt_word results[RT_BODIES];
    rt_word balances[RT_BODIES];  // increments sent less increments awaited
    rt_word stop_address;
    rt_word index;
    rt_word wait_cycles[2];
    struct rt_spot dispatchers_answer;
    struct rt_spot dispatchers_bell;
    rt_word arguments_address;
    rt_word mail_address;
    rt_word queues_address;
    rt_word most_live;
    rt_word message_bytes;
};

/// What one core tells another in a routed run. Each count only rises.
struct rt_news {
    rt_word sent;
    rt_word freed;
    rt_word created;  // these two go to the first core alone
    rt_word consumed;
};

/// Messages follow it: those that are leaving, the packet in hand, then a ring for each sender.
struct rt_mail {
    struct rt_cell bell;
    struct rt_cell over;
    struct rt_cell unused[2];
    struct rt_news heard[RT_MOST_CORES];
    struct rt_news told[RT_MOST_CORES];
    rt_word written[RT_MOST_CORES];
    rt_word untold[RT_MOST_CORES];
};

struct rt_event {
    rt_word tag;
    rt_word status;
    rt_word value;  // the result; in a run that failed, the step or the node
    rt_word ticks;
    rt_word handler;
    rt_word first;
    rt_word count;
    rt_word sequence;
};

/// One submitter's two rings.
struct rt_port {
    struct rt_cell submitted;
    struct rt_cell posted;
    struct rt_cell read;
    struct rt_cell unused;
    struct rt_command commands[RT_RING];
    struct rt_event events[RT_RING];
};

struct rt_step {
    rt_word fields;  // from the lowest byte: operation, target, left, right (RT_NO_REGISTER for the constant)
    rt_word constant;
};

struct rt_node {
    rt_word fields;        // from the lowest byte: predecessors, guard, result, whether it has a command
    rt_word predecessors;  // a byte each
    rt_word start;         // its command, or its steps
    rt_word end;
};

struct rt_program {
    rt_word registers[RT_REGISTERS];
    rt_word is_graph;
    rt_word node_count;
    rt_word again;
    rt_word limit;  // of a stream's steps, or a graph's runs
    struct rt_step steps[RT_STEPS];
    struct rt_node nodes[RT_NODES];
    struct rt_command commands[RT_NODES];
};

/// The part of the dispatcher's memory that others reach. Whoever writes there rings the bell afterwards.
struct rt_desk {
    struct rt_cell bell;
    struct rt_cell wanted;  // the number of the launch that may have commands, or 0
    struct rt_cell serving;
    struct rt_cell deadline;  // in ticks, low word first
    struct rt_grid grid;
    struct rt_cell answers[RT_MOST_CORES];  // status and result, by a group's first core
    struct rt_port ports[RT_PORTS];
    struct rt_program programs[RT_RUNS];
};

struct rt_job {
    struct rt_command command;
    struct rt_event event;
    rt_word cores[RT_CORE_WORDS];
    rt_word owner;  // a port, or RT_PORTS and a run
    rt_word overtaken;
    rt_word is_told;
    rt_word issued_at[2];
    rt_word unused[2];
};

struct rt_list {
    rt_word size;
    rt_word jobs[RT_JOBS];
};

struct rt_run {
    rt_word is_active;
    rt_word has_news;
    rt_word registers[RT_REGISTERS];
    rt_word next;   // a stream's step, or a graph's first unfinished node
    rt_word spent;  // steps or runs
    rt_word pending;
    rt_word result;
    rt_word started_at;
    struct rt_event end;  // its status is 0 until the run must end
    rt_word progress[RT_NODES];
};

/// The dispatcher's own. It starts as zeros, and outlives a launch.
struct rt_books {
    struct rt_job jobs[RT_JOBS];
    struct rt_cell go;
    struct rt_list spare;
    struct rt_list held;
    struct rt_list running;
    struct rt_list ended;
    struct rt_run runs[RT_RUNS];
    rt_word taken[RT_PORTS];
    rt_word busy[RT_CORE_WORDS];
    rt_word stuck[RT_CORE_WORDS];
    rt_word jobs_made;
    rt_word sequence;
    rt_word has_changed;
    rt_word last_ticks;
    rt_word laps;
};

struct rt_stop {
    rt_word cause;  // 0 while the hart runs
    rt_word detail;
    rt_word place[2];
};

struct rt_call {
    rt_word argument[RT_CALL_WORDS];
    rt_word function;
    rt_word number;
};

/// One for each cluster of a thread. A region's word is its offset in its bank, plus RT_MOST_BANKS times its cluster,
/// plus its bank; the line before it has its size.
struct rt_thread {
    struct rt_stop stops[RT_HARTS];
    struct rt_call call;
    rt_word arguments[RT_THREAD_WORDS];
    rt_word words[RT_THREAD_WORDS];
    rt_word served[RT_PORTS];  // by rank: the last call that each has finished
    struct rt_event failure;
    struct rt_spot desk;
    struct rt_spot peers[RT_PORTS];
    struct rt_spot banks[RT_MOST_BANKS];
    rt_word bank_count;
    rt_word word_count;
    rt_word ticks;
    rt_word cluster;
    rt_word rank;
    rt_word size;
    rt_word port;
    rt_word cores;
    rt_word deadline[2];
};
