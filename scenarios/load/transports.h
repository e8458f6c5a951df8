// The keys of TCP and RDMA, under `defaults` and in traffic entries.
#pragma once

#include "scenarios/load/values.h"

namespace fmsim::scenarios {

/// Reads protocol keys, and keeps the spec's table of transports.
class TransportReader {
public:
    /// Takes `protocol`, `tcp` and `rdma` from `defaults`.
    TransportReader(Node& defaults, const models::Registry& registry, models::NetworkSpec& spec);

    /// An entry's `protocol`, or else the default one.
    models::FlowKind protocol_of(Node& entry) const;
    /// The keys that an entry of this protocol may override.
    const Words& keys(models::FlowKind protocol) const { return of(protocol).keys; }
    /// The transport of an entry. The caller refuses unknown keys.
    std::uint32_t read(Node& entry, models::FlowKind protocol);
    const models::TransportSpec& default_transport() const { return of(default_protocol_).transport; }
    /// After the last entry: refuses the parameters of an algorithm that nothing uses because `cc` was forgotten.
    void refuse_idle_parameters() const;

private:
    struct Protocol {
        Node* defaults = nullptr;
        Words keys;
        Words algorithms;
        models::TransportSpec transport;
        bool cc_is_default = false;
        /// The algorithms' parameters that the user wrote under `defaults`.
        std::vector<const Node*> sections;
    };

    Protocol read_defaults(Node& defaults, models::FlowKind kind) const;
    models::TransportSpec read_keys(Node& map, const Protocol& protocol) const;
    const models::ModelType& read_algorithm(const Node& cc, const Protocol& protocol) const;
    const Protocol& of(models::FlowKind kind) const { return kind == models::FlowKind::tcp ? tcp_ : rdma_; }

    const models::Registry& registry_;
    models::NetworkSpec& spec_;
    models::FlowKind default_protocol_;
    Protocol tcp_;
    Protocol rdma_;
    std::vector<const Node*> idle_sections_;
};

}  // namespace fmsim::scenarios
