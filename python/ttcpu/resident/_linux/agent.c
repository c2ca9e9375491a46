// The first process of Linux. It runs the host's commands, which come through two rings in memory: see link.py.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { RING_BYTES = 512 << 10, CHUNK_BYTES = 64 << 10, MOST_JOBS = 64, POLL_MILLISECONDS = 10, PAGE = 4096 };
enum { PERIPHERALS = 0x20010000, DOORBELL_WORD = 0x410 / 4 };
enum Kind { SET_TIME, START, INPUT, END_INPUT, SIGNAL, RESIZE, RUN_INIT, KICK, READY, STDOUT, STDERR, TAKEN, EXIT };

typedef struct {
    uint64_t fromhost, tohost;  // the firmware's console
    _Atomic uint32_t up_written, down_read;
    uint32_t finisher;  // the firmware's too
    _Alignas(64) _Atomic uint32_t down_written;
    _Atomic uint32_t up_read;
    _Alignas(PAGE) char down[RING_BYTES], up[RING_BYTES];
} Link;

typedef struct {
    uint32_t kind, job, bytes;
} Header;

typedef struct {
    uint16_t rows, columns;  // of a terminal; 0 for pipes
    uint32_t variables;      // so many of the strings are the environment, and the others the command
    char strings[];
} Start;

typedef struct {
    pid_t process;  // 0 if the job is free
    bool has_ended, has_terminal;
    int status;
    int streams[3];  // -1 once closed
    uint32_t input_done, input_bytes;
    char input[CHUNK_BYTES];
} Job;

static const struct {
    const char *type, *place;
} kMounts[] = {
    {"devtmpfs", "/dev"}, {"devpts", "/dev/pts"}, {"tmpfs", "/dev/shm"}, {"proc", "/proc"}, {"sysfs", "/sys"}};
enum { MOUNTS = sizeof kMounts / sizeof *kMounts };

static Link* shared;
static Job jobs[MOST_JOBS];
static int devices;  // /dev, even after another init has taken over

static void use_as_streams(const char* device) {
    const int file = openat(devices, device, O_RDWR | O_NOCTTY);
    if (file < 0) return;
    for (int stream = 0; stream < 3; ++stream) dup2(file, stream);
    if (file >= 3) close(file);
}

static const char* why_not(int error) {
    return error == ENOEXEC ? "it is neither a program for 64-bit RISC-V nor a script that starts with #!"
                            : strerror(error);
}

// The kernel then panics, and the host finds this line on the console.
static _Noreturn void fail(const char* what) {
    const int error = errno;
    use_as_streams("console");
    fprintf(stderr, "ttcpu agent: %s: %s\n", what, why_not(error));
    exit(1);
}

static void* map(uint64_t address, size_t bytes) {
    const int memory = open("/dev/mem", O_RDWR | O_CLOEXEC);
    void* const start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, address);
    if (start == MAP_FAILED) fail("cannot map /dev/mem, for which the kernel needs CONFIG_DEVMEM and CONFIG_DEVTMPFS");
    close(memory);
    return start;
}

static uint32_t padded(uint32_t bytes) { return (bytes + 3) & ~3u; }
static uint32_t room(void) { return RING_BYTES - (shared->up_written - shared->up_read); }

static uint32_t before_wrap(uint32_t at, uint32_t bytes) {
    return bytes < RING_BYTES - at % RING_BYTES ? bytes : RING_BYTES - at % RING_BYTES;
}

static void put(uint32_t at, const void* data, uint32_t bytes) {
    const uint32_t first = before_wrap(at, bytes);
    memcpy(shared->up + at % RING_BYTES, data, first);
    memcpy(shared->up, (const char*)data + first, bytes - first);
}

static void get(uint32_t at, void* data, uint32_t bytes) {
    const uint32_t first = before_wrap(at, bytes);
    memcpy(data, shared->down + at % RING_BYTES, first);
    memcpy((char*)data + first, shared->down, bytes - first);
}

static void tell(enum Kind kind, const Job* job, const void* data, uint32_t bytes) {
    const Header header = {kind, job - jobs, bytes};
    while (room() < sizeof header + padded(bytes)) poll(NULL, 0, POLL_MILLISECONDS);
    const uint32_t at = shared->up_written;
    put(at, &header, sizeof header);
    put(at + sizeof header, data, bytes);
    shared->up_written = at + sizeof header + padded(bytes);
}

static void close_stream(Job* job, int stream) {
    if (job->streams[stream] >= 0) close(job->streams[stream]);
    job->streams[stream] = -1;
}

static void finish(Job* job) {
    for (int stream = 0; stream < 3; ++stream) close_stream(job, stream);
    job->process = 0;
    tell(EXIT, job, &job->status, sizeof job->status);
}

static void resize(const Job* job, const Start* start) {
    ioctl(job->streams[1], TIOCSWINSZ, &(struct winsize){.ws_row = start->rows, .ws_col = start->columns});
}

static void connect_terminal(Job* job, const Start* start, posix_spawn_file_actions_t* actions) {
    job->streams[1] = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (job->streams[1] < 0 || unlockpt(job->streams[1]) != 0)
        fail("cannot open a terminal, for which the kernel needs CONFIG_UNIX98_PTYS");
    job->streams[0] = fcntl(job->streams[1], F_DUPFD_CLOEXEC, 0);
    resize(job, start);
    posix_spawn_file_actions_addopen(actions, 0, ptsname(job->streams[1]), O_RDWR, 0);
    for (int stream = 1; stream < 3; ++stream) posix_spawn_file_actions_adddup2(actions, 0, stream);
}

static void connect_pipes(Job* job, int far_ends[3], posix_spawn_file_actions_t* actions) {
    for (int stream = 0; stream < 3; ++stream) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) fail("cannot make a pipe");
        job->streams[stream] = ends[stream == 0];
        far_ends[stream] = ends[stream != 0];
        fcntl(job->streams[stream], F_SETFL, O_NONBLOCK);
        posix_spawn_file_actions_adddup2(actions, far_ends[stream], stream);
    }
}

// With a shell's statuses.
static void refuse(Job* job, const char* program, int error) {
    const bool lacks_interpreter = error == ENOENT && strchr(program, '/') != NULL && access(program, F_OK) == 0;
    const char* const cause =
        lacks_interpreter ? "its interpreter is missing (or its #! line ends in CR LF)" : why_not(error);
    char text[PAGE];
    tell(STDERR, job, text, snprintf(text, sizeof text, "ttcpu: Linux cannot run %.1000s: %s\n", program, cause));
    job->status = error == ENOENT ? 127 : 126;
    finish(job);
}

static void start_job(Job* job, Start* start, uint32_t bytes) {
    char** const command = calloc(bytes, sizeof(char*));
    uint32_t count = 0;
    clearenv();
    for (char* word = start->strings; word < (char*)start + bytes; word += strlen(word) + 1, ++count) {
        if (count < start->variables) {
            putenv(word);
        } else {
            command[count - start->variables] = word;
        }
    }
    job->has_terminal = start->rows != 0;
    job->has_ended = false;
    job->input_done = job->input_bytes = 0;
    job->streams[2] = -1;

    int far_ends[3] = {-1, -1, -1};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (job->has_terminal) {
        connect_terminal(job, start, &actions);
    } else {
        connect_pipes(job, far_ends, &actions);
    }
    posix_spawnattr_t attributes;  // with no signal blocked
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawnp(&job->process, command[0], &actions, &attributes, command, environ);
    if (error != 0) refuse(job, command[0], error);
    posix_spawn_file_actions_destroy(&actions);
    for (int stream = 0; stream < 3; ++stream) close(far_ends[stream]);
    free(command);
}

// The initrd's own init becomes process 1, and finds nothing mounted. A child goes on serving the host.
static void run_init(void) {
    for (int n = MOUNTS - 1; n >= 0; --n) umount2(kMounts[n].place, MNT_DETACH);
    if (chdir("/") != 0 || fork() == 0) return;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    use_as_streams("console");
    execv("/init", (char*[]){"/init", NULL});
    fail("cannot run the initrd's /init");
}

// Linux polls the console ever more rarely, down to once in two seconds, but at once when it is opened.
static void kick_console(void) { close(openat(devices, "hvc0", O_RDONLY | O_NOCTTY | O_NONBLOCK)); }

static void obey(Header header, void* data) {
    Job* const job = &jobs[header.job % MOST_JOBS];
    switch (header.kind) {
        case SET_TIME: clock_settime(CLOCK_REALTIME, data); return;
        case START: start_job(job, data, header.bytes); return;
        case RUN_INIT: run_init(); return;
        case KICK: kick_console(); return;
    }
    if (job->process == 0) return;  // the host has yet to hear of its end
    switch (header.kind) {
        case INPUT:
            memcpy(job->input, data, header.bytes);
            job->input_done = 0;
            job->input_bytes = header.bytes;
            break;
        case END_INPUT: close_stream(job, 0); break;
        case SIGNAL: kill(-job->process, *(int*)data); break;
        case RESIZE: resize(job, data); break;
    }
}

static void hear_host(void) {
    static _Alignas(8) char data[RING_BYTES];
    while (shared->down_read != shared->down_written) {
        Header header;
        get(shared->down_read, &header, sizeof header);
        get(shared->down_read + sizeof header, data, header.bytes);
        shared->down_read += sizeof header + padded(header.bytes);
        obey(header, data);
    }
}

static void hear_signals(int signals) {
    struct signalfd_siginfo heard;
    while (read(signals, &heard, sizeof heard) > 0) {
        const bool is_shutdown = heard.ssi_signo != SIGCHLD && heard.ssi_signo != SIGPIPE;  // as BusyBox asks for it
        if (is_shutdown && getpid() == 1) reboot(RB_POWER_OFF);
    }
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (Job* job = jobs; job < jobs + MOST_JOBS; ++job) {
            if (job->process != ended || job->has_ended) continue;
            job->has_ended = true;
            job->status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
        }
    }
}

// Input that nobody will read is not taken, so that the host sends no more.
static void feed(Job* job) {
    if (job->streams[0] < 0 || job->input_done == job->input_bytes) return;
    const ssize_t bytes = write(job->streams[0], job->input + job->input_done, job->input_bytes - job->input_done);
    if (bytes < 0 && errno != EAGAIN) close_stream(job, 0);
    if (bytes > 0 && (job->input_done += bytes) == job->input_bytes) tell(TAKEN, job, "", 0);
}

static bool has_room(void) { return room() >= 2 * CHUNK_BYTES; }

// Pipes are read to their end, even if a child in the background keeps them open. A terminal ends with its shell.
static void drain(Job* job, int stream) {
    static char chunk[CHUNK_BYTES];
    while (job->streams[stream] >= 0 && has_room()) {
        const ssize_t bytes = read(job->streams[stream], chunk, sizeof chunk);
        if (bytes > 0) {
            tell(stream == 1 ? STDOUT : STDERR, job, chunk, bytes);
        } else if (bytes == 0 || errno != EAGAIN || (job->has_terminal && job->has_ended)) {
            close_stream(job, stream);
        }
        if (!job->has_ended || bytes <= 0) return;
    }
}

static _Noreturn void serve(void) {
    volatile uint32_t* const doorbell = (uint32_t*)map(PERIPHERALS, PAGE) + DOORBELL_WORD;
    const int interrupt = open("/dev/uio0", O_RDWR | O_CLOEXEC | O_NONBLOCK);  // a kernel without UIO is polled
    sigset_t wanted;
    sigemptyset(&wanted);
    for (const int* n = (const int[]){SIGCHLD, SIGPIPE, SIGUSR1, SIGUSR2, SIGTERM, 0}; *n != 0; ++n)
        sigaddset(&wanted, *n);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    const int signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0) fail("the kernel needs CONFIG_SIGNALFD");

    use_as_streams("null");  // the kernel polls a console for as long as it is open
    tell(READY, jobs, "", 0);
    for (;;) {
        uint32_t count;
        if (read(interrupt, &count, sizeof count) > 0) {
            *doorbell = 0;
            __asm__ volatile("fence iorw, iorw" ::: "memory");
            if (write(interrupt, &(uint32_t){1}, sizeof count) < 0) fail("cannot enable the host's interrupt");
        }
        hear_host();
        hear_signals(signals);

        struct pollfd waits[2 + 3 * MOST_JOBS] = {{interrupt, POLLIN, 0}, {signals, POLLIN, 0}};
        struct pollfd* end = waits + 2;
        bool is_held_up = false;
        for (Job* job = jobs; job < jobs + MOST_JOBS; ++job) {
            if (job->process == 0) continue;
            feed(job);
            if (job->input_done != job->input_bytes) *end++ = (struct pollfd){job->streams[0], POLLOUT, 0};
            for (int stream = 1; stream < 3; ++stream) {
                const bool had_room = has_room();
                drain(job, stream);
                if (had_room && has_room()) {
                    *end++ = (struct pollfd){job->streams[stream], POLLIN, 0};
                } else {
                    is_held_up = true;
                }
            }
            if (job->has_ended && job->streams[1] < 0 && job->streams[2] < 0) finish(job);
        }
        poll(waits, end - waits, interrupt < 0 || is_held_up ? POLL_MILLISECONDS : -1);
    }
}

// The last argument is the address of the link. With none, as under another emulator, the console gets a shell.
int main(int count, char** arguments) {
    for (int n = 0; n < MOUNTS; ++n) {
        mkdir(kMounts[n].place, 0755);
        mount(kMounts[n].type, kMounts[n].place, kMounts[n].type, 0, NULL);
    }
    devices = open("/dev", O_PATH | O_CLOEXEC);
    if (chdir("/root") != 0) fail("cannot enter /root");
    if (count < 2) {
        execv("/bin/sh", (char*[]){"sh", NULL});
        fail("cannot run /bin/sh");
    }
    shared = map(strtoull(arguments[count - 1], NULL, 16), sizeof(Link));
    serve();
}
