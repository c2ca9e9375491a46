#include "api/compute/cb_api.h"
#include "api/compute/compute_kernel_api.h"
#include "api/debug/dprint.h"
#include "api/debug/dprint_pages.h"

void kernel_main() {
    cb_wait_front(0, 1);
    UNPACK(tt::compute::common::print_full_tile(0, 0, true));
    cb_pop_front(0, 1);
}
