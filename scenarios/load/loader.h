#pragma once

#include <optional>

#include "scenarios/load/entry.h"
#include "scenarios/load/links.h"
#include "scenarios/load/transports.h"

namespace fmsim::scenarios {

/// Reads a scenario. What it read that with stays, for the actions of a driver.
class Loader {
public:
    struct Text {
        std::string file;  ///< For messages.
        std::string bytes;
        std::string default_name;
        Readers readers = {};
        std::vector<Override> overrides = {};

        static Text of(const std::filesystem::path& file, InputFile content, std::span<const Override> overrides);
    };
    enum class Flows : std::uint8_t { counted, made };

    /// Scenario::resolved gets all but its inputs.
    Loader(const Text& text, Inputs files, const models::Registry& models, Flows flows);
    Loader(const Loader&) = delete;

    TrafficContext& traffic_context();

    const models::Registry& registry;
    Inputs inputs;
    Scenario scenario;
    Graph graph{scenario};
    /// Both are set.
    std::optional<LinkReader> links;
    std::optional<TransportReader> transports;

private:
    Node root_;
    Migration migration_{root_};
    std::optional<TrafficContext> traffic_context_;
};

}  // namespace fmsim::scenarios
