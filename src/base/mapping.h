// Zeroed memory that costs nothing until it is touched.
#pragma once

#include "base/types.h"

namespace ttcpu {

class Mapping {
public:
    enum class Use : u8 { kScattered, kDense, kCode };  // dense memory asks for huge pages

    Mapping(size_t bytes, Use use);
    ~Mapping();
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;

    [[nodiscard]] u8* data() const { return data_; }
    [[nodiscard]] size_t size() const { return size_; }

    /// Gives the pages back; they read as zero again.
    void clear() { clear(0, size_); }
    void clear(size_t start, size_t bytes);

private:
    u8* data_;
    size_t size_;
};

}  // namespace ttcpu
