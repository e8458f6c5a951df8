#include "fm/gm/port.h"

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>

namespace fmsim::fm::gm {

void check(gm_status_t status, const char* action) {
    if (status != GM_SUCCESS) throw std::runtime_error(fmt::format("cannot {}: {}", action, gm_strerror(status)));
}

Port::Port() {
    check(gm_init(), "start GM");
    // NICs differ in their number of ports and in what they answer for one that is taken, so all are tried.
    gm_status_t first_failure = GM_SUCCESS;
    for (unsigned id = 2; id <= UINT8_MAX; ++id) {
        if (id == 3) continue;  // Reserved, like 0 and 1.
        const gm_status_t status = gm_open(&port_, 0, id, "fmsim", static_cast<gm_api_version>(GM_API_VERSION));
        if (status == GM_SUCCESS) return;
        if (first_failure == GM_SUCCESS) first_failure = status;
    }
    gm_finalize();
    check(first_failure, "open a GM port");
}

Port::~Port() {
    for (void* block : memory_) gm_dma_free(port_, block);
    gm_close(port_);
    gm_finalize();
}

std::byte* Port::allocate(std::size_t bytes) {
    void* block = gm_dma_malloc(port_, bytes);
    if (!block) throw std::runtime_error(fmt::format("GM cannot pin {} more bytes of memory", bytes));
    memory_.push_back(block);
    return static_cast<std::byte*>(block);
}

}  // namespace fmsim::fm::gm
