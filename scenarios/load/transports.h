// The keys of transports, under `defaults` and in traffic entries.
#pragma once

#include <map>

#include "scenarios/load/model_keys.h"

namespace fmsim::scenarios {

/// Reads those keys, and keeps the spec's table of transports.
class TransportReader {
public:
    /// The names that may stand under `defaults`.
    static Words sections(const models::Registry& registry);

    /// Takes `protocol` and each transport's section from `defaults`.
    TransportReader(Node& defaults, const models::Registry& registry, models::NetworkSpec& spec);

    /// An entry's `protocol`, or else the default one.
    const models::TransportType& protocol_of(Node& entry) const;
    /// The keys that an entry of this protocol may override.
    const Words& keys(const models::TransportType& type) { return protocol(type).keys; }
    /// The transport of an entry. The caller refuses unknown keys.
    std::uint32_t read(Node& entry, const models::TransportType& type);
    const models::TransportSpec& default_transport() { return protocol(default_protocol_).transport; }
    /// After the last entry: refuses the parameters of an algorithm that nothing uses because `cc` was forgotten.
    void refuse_idle_parameters() const;

private:
    struct Protocol {
        const models::TransportType& type;
        /// Null for a stream.
        Node* defaults = nullptr;
        Words keys;
        Words algorithms;
        models::TransportSpec transport;
        bool cc_is_default = false;
        /// The algorithms' parameters that the user wrote under `defaults`.
        std::vector<const Node*> sections;
    };

    const models::TransportType& read_protocol(const Node& name) const;
    /// Reads its defaults, and writes them out, when it is first asked for.
    const Protocol& protocol(const models::TransportType& type);
    void read_defaults(Protocol& protocol) const;
    models::TransportSpec read_keys(Node& map, const Protocol& protocol) const;
    const models::CongestionControlType& read_algorithm(const Node& cc, const Protocol& protocol) const;

    Node& defaults_;
    const models::Registry& registry_;
    models::NetworkSpec& spec_;
    const models::TransportType& default_protocol_;
    std::map<std::string_view, Protocol> protocols_;
    std::vector<const Node*> idle_sections_;
};

}  // namespace fmsim::scenarios
