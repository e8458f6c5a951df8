#pragma once

#include <memory>
#include <optional>

#include "models/core/configured.h"

namespace fmsim::models {

/// A transport and its congestion control, with their settings applied. Throws std::invalid_argument if they refuse.
struct ConfiguredTransport {
    ConfiguredTransport(const Registry& registry, const TransportSpec& spec);

    const TransportType& type;
    std::optional<Configured<CongestionControlType>> control;
    std::unique_ptr<AnyTransport> model;
};

/// With its traits filled in. A `cc` without a name stands for the transport's default.
TransportSpec transport_spec(const Registry& registry, ModelChoice model, ModelChoice cc = {},
                             std::uint8_t traffic_class = 0);

}  // namespace fmsim::models
