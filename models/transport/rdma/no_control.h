#pragma once

#include <fmsim/models/congestion_control.h>

namespace fmsim::models {

/// RoCE at the line rate, held back only by pause frames and by its `window`.
struct NoControl : CongestionControl {
    static constexpr const char* name = "none";
    static constexpr bool for_tcp = false;
    static constexpr bool for_rdma = true;
};

}  // namespace fmsim::models
