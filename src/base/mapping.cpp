#include "base/mapping.h"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "base/fault.h"

namespace ttcpu {

Mapping::Mapping(size_t bytes, Use use) : size_(bytes) {
    const int protection = PROT_READ | PROT_WRITE | (use == Use::kCode ? PROT_EXEC : 0);
    void* const start = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        fail(FaultKind::kHostResource, "cannot reserve {} MiB of address space: {}.", bytes >> 20,
             std::generic_category().message(errno));
    data_ = static_cast<u8*>(start);
    madvise(start, bytes, use == Use::kScattered ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    // TT-Metal forks to run its compiler. The child has no use for the card, and copying page tables is slow.
    madvise(start, bytes, MADV_DONTFORK);
}

Mapping::~Mapping() { munmap(data_, size_); }

void Mapping::clear(size_t start, size_t bytes) { madvise(data_ + start, bytes, MADV_DONTNEED); }

}  // namespace ttcpu
