#pragma once

#include <gm.h>

#include <cstddef>
#include <vector>

namespace fmsim::fm::gm {

/// Throws std::runtime_error unless `status`, the outcome of `action`, is GM_SUCCESS.
void check(gm_status_t status, const char* action);

/// The first free port of this machine's first NIC, and the DMA memory that goes with it.
class Port {
public:
    /// Throws std::runtime_error if none opens.
    Port();
    Port(const Port&) = delete;
    ~Port();

    gm_port* get() const { return port_; }
    /// Freed when the port closes.
    std::byte* allocate(std::size_t bytes);

private:
    gm_port* port_ = nullptr;
    std::vector<void*> memory_;
};

}  // namespace fmsim::fm::gm
