#include "host/driver/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "host/driver/libc.h"

namespace ttcpu::driver {
namespace {

constexpr char kNodeFormat[sizeof Node::format] = "ttcpu node 1\n";

// All of PCI is hidden, as a real card can be reset or removed through it. UMD warns a card's users of a reset
// through the sockets in the last.
constexpr std::string_view kHidden[] = {
    "/dev/tenstorrent",       "/proc/driver/tenstorrent",      "/sys/bus/pci",
    "/sys/class/tenstorrent", "/sys/kernel/debug/tenstorrent", "/sys/module/tenstorrent",
    "/tmp/tt_umd_listeners"};

/// Empty for a path that stays as it is.
std::string redirected(const char* path) {
    if (path == nullptr || path[0] != '/') return {};
    const auto is_in_path = [&](const char* word) { return std::strstr(path, word) != nullptr; };
    if (!is_in_path("tenstorrent") && !is_in_path("pci") && !is_in_path("tt_umd")) return {};
    const std::string plain = std::filesystem::path(path + std::strspn(path, "/") - 1).lexically_normal();
    const auto is_within = [&](std::string_view folder) {
        return plain.starts_with(folder) && (plain.size() == folder.size() || plain[folder.size()] == '/');
    };
    if (!std::ranges::any_of(kHidden, is_within)) return {};
    return (*root_folder() != 0 ? root_folder() : "/nonexistent") + plain;
}

bool names_node(std::string_view path) {
    const size_t number = path.find_last_not_of("0123456789") + 1;
    return number < path.size() && path.substr(0, number).ends_with("/dev/tenstorrent/");
}

/// A node is a plain file, but programs expect a device: Python, for one, maps no more of a file than its size.
template <class Mode>
void show_as_device(Mode& mode) {
    mode = (mode & ~S_IFMT) | S_IFCHR;
}

// Every function that takes a path has at most five arguments, and all are passed in integer registers.
using PathFunction = u64(u64, u64, u64, u64, u64);
using Arguments = std::array<u64, 5>;

/// What follows the path among a function's arguments.
enum class Then : u8 { kOther, kStat, kStatx, kOpenFlags, kStreamMode };

u64 refuse_writing(u64 failure) {
    errno = EACCES;
    return failure;
}

/// The folder is shared with other processes and later runs, so nothing in it is ever opened for writing.
template <size_t kPath, Then kThen = Then::kOther>
u64 call_redirected(PathFunction* function, Arguments arguments) {
    const std::string other = redirected(std::bit_cast<const char*>(arguments[kPath]));
    if (other.empty()) return std::apply(function, arguments);
    arguments[kPath] = std::bit_cast<u64>(other.c_str());
    const bool is_node = names_node(other);
    u64& next = arguments[kPath + 1];
    if constexpr (kThen == Then::kOpenFlags) {
        constexpr u64 kWrites = O_ACCMODE | O_CREAT | O_TRUNC;
        if ((next & kWrites) != 0 && !is_node) return refuse_writing(u64(-1));
        next &= ~kWrites;
    } else if constexpr (kThen == Then::kStreamMode) {
        if (std::strpbrk(std::bit_cast<const char*>(next), "wa+") != nullptr) {
            if (!is_node) return refuse_writing(0);
            next = std::bit_cast<u64>(&"re"[0]);
        }
    }
    const u64 result = std::apply(function, arguments);
    if (!is_node || int(result) != 0) return result;
    if constexpr (kThen == Then::kStat) show_as_device(std::bit_cast<struct stat*>(next)->st_mode);
    if constexpr (kThen == Then::kStatx) show_as_device(std::bit_cast<struct statx*>(arguments[4])->stx_mode);
    return result;
}

bool status_of(int descriptor, struct stat* status) { return syscall(SYS_fstat, descriptor, status) == 0; }

/// Each process has a card of its own, so it must not wait for others' locks on theirs, nor hold a real card's.
int open_private_memory(const std::string& name, int flags) {
    struct Memories {
        std::mutex mutex;
        std::map<std::string, int> by_name;
    };
    static Memories& memories = *new Memories;
    const std::scoped_lock lock(memories.mutex);
    const bool exists = memories.by_name.contains(name);
    if (exists ? (flags & O_EXCL) != 0 : (flags & O_CREAT) == 0) {
        errno = exists ? EEXIST : ENOENT;
        return -1;
    }
    if (!exists) {
        const int made = memfd_create(name.c_str(), MFD_CLOEXEC);
        if (made < 0) return made;
        memories.by_name[name] = made;
    }
    // Opened anew, as copies of a descriptor would share one flock.
    return open(("/proc/self/fd/" + std::to_string(memories.by_name[name])).c_str(), O_RDWR | O_CLOEXEC);
}

}  // namespace

const char* root_folder() {
    static const char* const folder = [] {
        const char* const named = std::getenv("TTCPU_DRIVER_ROOT");  // NOLINT(concurrency-mt-unsafe): read once
        return strdup(named != nullptr ? named : "");
    }();
    return folder;
}

std::optional<Node> node_of(int descriptor) {
    struct stat status{};
    Node node{};
    const bool is_node = status_of(descriptor, &status) && S_ISREG(status.st_mode) && status.st_size == sizeof node &&
                         pread(descriptor, &node, sizeof node, 0) == sizeof node &&
                         std::ranges::equal(node.format, kNodeFormat);
    return is_node ? std::optional(node) : std::nullopt;
}

int describe(int descriptor, struct stat* status) TTCPU_IN_PLACE_OF(fstat);
int describe(int descriptor, struct stat* status) {
    if (!status_of(descriptor, status)) return -1;
    if (status->st_size == sizeof(Node) && node_of(descriptor)) show_as_device(status->st_mode);
    return 0;
}
decltype(describe) describe64 TTCPU_IN_PLACE_OF(fstat64) __attribute__((alias("fstat")));

#define TTCPU_REDIRECT(name, ...)                                                                    \
    PathFunction redirect_##name TTCPU_IN_PLACE_OF(name);                                            \
    u64 redirect_##name(u64 a, u64 b, u64 c, u64 d, u64 e) {                                         \
        return call_redirected<__VA_ARGS__>(TTCPU_ORIGINAL_AS(PathFunction, name), {a, b, c, d, e}); \
    }
#define TTCPU_REDIRECT_WITH_64(name, ...) TTCPU_REDIRECT(name, __VA_ARGS__) TTCPU_REDIRECT(name##64, __VA_ARGS__)

TTCPU_REDIRECT_WITH_64(open, 0, Then::kOpenFlags)
TTCPU_REDIRECT_WITH_64(openat, 1, Then::kOpenFlags)
TTCPU_REDIRECT_WITH_64(fopen, 0, Then::kStreamMode)
TTCPU_REDIRECT_WITH_64(stat, 0, Then::kStat)
TTCPU_REDIRECT_WITH_64(lstat, 0, Then::kStat)
TTCPU_REDIRECT_WITH_64(fstatat, 1, Then::kStat)
TTCPU_REDIRECT_WITH_64(__xstat, 1, Then::kStat)
TTCPU_REDIRECT_WITH_64(__lxstat, 1, Then::kStat)
TTCPU_REDIRECT_WITH_64(__fxstatat, 2, Then::kStat)
TTCPU_REDIRECT_WITH_64(glob, 0)
TTCPU_REDIRECT_WITH_64(scandir, 0)
TTCPU_REDIRECT(__open_2, 0, Then::kOpenFlags)
TTCPU_REDIRECT(__open64_2, 0, Then::kOpenFlags)
TTCPU_REDIRECT(__openat_2, 1, Then::kOpenFlags)
TTCPU_REDIRECT(__openat64_2, 1, Then::kOpenFlags)
TTCPU_REDIRECT(opendir, 0)
TTCPU_REDIRECT(statx, 1, Then::kStatx)
TTCPU_REDIRECT(access, 0)
TTCPU_REDIRECT(eaccess, 0)
TTCPU_REDIRECT(euidaccess, 0)
TTCPU_REDIRECT(faccessat, 1)
TTCPU_REDIRECT(chdir, 0)
TTCPU_REDIRECT(readlink, 0)
TTCPU_REDIRECT(realpath, 0)
TTCPU_REDIRECT(__realpath_chk, 0)
TTCPU_REDIRECT(getxattr, 0)
TTCPU_REDIRECT(lgetxattr, 0)

int open_shared_memory(const char* name, int flags, mode_t mode) TTCPU_IN_PLACE_OF(shm_open);
int open_shared_memory(const char* name, int flags, mode_t mode) {
    const std::string_view bare = name + std::strspn(name, "/");
    if (bare.starts_with("TT_UMD_LOCK.") || bare.starts_with("tt_device_"))
        return open_private_memory(std::string(bare), flags);
    return TTCPU_ORIGINAL(shm_open)(name, flags, mode);
}

}  // namespace ttcpu::driver
