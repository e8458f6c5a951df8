#include "scenarios/load/transports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <span>

namespace fmsim::scenarios {
namespace {

using models::FlowKind;

struct Default {
    std::string_view name;
    std::string_view text;
};

constexpr Default tcp_defaults[] = {
    {"cc", "cubic"},          {"mss", "1460B"},      {"initial_cwnd", "10"}, {"min_rto", "200ms"},   {"sack", "true"},
    {"delayed_ack", "false"}, {"handshake", "true"}, {"window", "0B"},       {"max_timeouts", "15"},
};
constexpr Default rdma_defaults[] = {
    {"cc", "dcqcn"}, {"mtu", "1000B"}, {"window", "0B"}, {"timeout", "auto"}, {"max_timeouts", "15"},
};

FlowKind read_protocol(const Node& node) { return read_choice(node, {"tcp", "rdma"}) ? FlowKind::rdma : FlowKind::tcp; }

void read_plain_keys(Node& map, models::TransportSpec& transport) {
    constexpr std::uint64_t most_counted = 1'000'000;
    const bool is_tcp = transport.kind == FlowKind::tcp;
    if (const Node* payload = map.find(is_tcp ? "mss" : "mtu")) {
        transport.payload_bytes = static_cast<std::uint32_t>(read_size(*payload, 1, models::max_payload_bytes));
    }
    if (const Node* timeout = map.find(is_tcp ? "min_rto" : "timeout"))
        transport.min_rto = !is_tcp && is_auto(*timeout) ? Time{} : read_positive_time(*timeout);
    if (const Node* window = map.find("window")) transport.window_bytes = read_size(*window);
    if (const Node* timeouts = map.find("max_timeouts")) {
        transport.max_timeouts = static_cast<std::uint32_t>(read_count(*timeouts, 1, most_counted));
    }
    if (const Node* packets = map.find("initial_cwnd")) {
        transport.initial_cwnd = static_cast<std::uint32_t>(read_count(*packets, 1, most_counted));
    }
    if (const Node* sack = map.find("sack")) transport.sack = read_flag(*sack);
    if (const Node* delayed_ack = map.find("delayed_ack")) transport.delayed_ack = read_flag(*delayed_ack);
    if (const Node* handshake = map.find("handshake")) transport.handshake = read_flag(*handshake);
    if (transport.window_bytes != 0 && transport.window_bytes < transport.payload_bytes) {
        map.fail(fmt::format("has a window of {}, which does not hold one packet of {}",
                             format_size(transport.window_bytes), format_size(transport.payload_bytes)));
    }
}

}  // namespace

TransportReader::TransportReader(Node& defaults, const models::Registry& registry, models::NetworkSpec& spec)
    : registry_(registry),
      spec_(spec),
      default_protocol_(read_protocol(defaults.fill("protocol", "tcp"))),
      tcp_(read_defaults(defaults.fill_map("tcp"), FlowKind::tcp)),
      rdma_(read_defaults(defaults.fill_map("rdma"), FlowKind::rdma)) {}

FlowKind TransportReader::protocol_of(Node& entry) const {
    const Node* protocol = entry.find("protocol");
    return protocol ? read_protocol(*protocol) : default_protocol_;
}

std::uint32_t TransportReader::read(Node& entry, FlowKind protocol) {
    const models::TransportSpec transport = read_keys(entry, of(protocol));
    if (of(protocol).cc_is_default && !entry.find("cc")) {
        for (const std::string_view name : of(protocol).algorithms) {
            if (const Node* section = entry.find(name); section && name != transport.cc.name)
                idle_sections_.push_back(section);
        }
    }
    return intern(spec_.transports, transport);
}

void TransportReader::refuse_idle_parameters() const {
    std::vector<const Node*> idle = idle_sections_;
    for (const Protocol* protocol : {&tcp_, &rdma_}) {
        std::set<std::string_view> used;
        for (const models::TransportSpec& transport : spec_.transports) {
            if (transport.kind == protocol->transport.kind) used.insert(transport.cc.name);
        }
        if (!protocol->cc_is_default || used.empty()) continue;
        for (const Node* section : protocol->sections) {
            if (section->key != protocol->transport.cc.name && !used.contains(section->key)) idle.push_back(section);
        }
    }
    if (idle.empty()) return;
    idle.front()->fail(
        fmt::format("has no effect, as the default congestion control is another; write cc: {} beside "
                    "it, or name the one that you mean",
                    idle.front()->key));
}

TransportReader::Protocol TransportReader::read_defaults(Node& defaults, FlowKind kind) const {
    Protocol protocol{
        .defaults = &defaults, .transport = {.kind = kind, .cc = {}}, .cc_is_default = !defaults.find("cc")};
    const auto plain = kind == FlowKind::tcp ? std::span<const Default>(tcp_defaults) : rdma_defaults;
    for (const Default& entry : plain) defaults.fill(entry.name, entry.text);
    for (const models::CongestionControlType& type : registry_.congestion_controls()) {
        if (kind == FlowKind::tcp ? type.for_tcp : type.for_rdma) protocol.algorithms.push_back(type.name);
    }
    protocol.keys = names_of(plain) + protocol.algorithms;
    for (const std::string_view name : protocol.algorithms) {
        if (const Node* section = defaults.find(name)) protocol.sections.push_back(section);
    }
    // A plugin that was not loaded shows best as an unknown `cc`, rather than as the key of its parameters.
    read_algorithm(defaults.at("cc"), protocol);
    defaults.allow_keys(protocol.keys);
    protocol.transport = read_keys(defaults, protocol);
    return protocol;
}

models::TransportSpec TransportReader::read_keys(Node& map, const Protocol& protocol) const {
    models::TransportSpec transport = protocol.transport;
    read_plain_keys(map, transport);
    if (const Node* cc = map.find("cc")) {
        const models::ModelType& type = read_algorithm(*cc, protocol);
        if (type.name != transport.cc.name) transport.cc = read_model_section(*protocol.defaults, type);
    }
    // The parameters of an algorithm that is not in use are checked too: a variant or a sweep may choose it.
    for (const std::string_view name : protocol.algorithms) {
        Node* section = map.find(name);
        if (!section) continue;
        const models::ModelType& type = *models::Registry::find(registry_.congestion_controls(), name);
        models::ModelChoice model = read_model_section(*protocol.defaults, type);
        section->allow_keys(names_of(type.keys));
        read_model_keys(*section, type, model);
        check_model(*section, type, model);
        if (name == transport.cc.name) transport.cc = std::move(model);
    }
    return transport;
}

const models::ModelType& TransportReader::read_algorithm(const Node& cc, const Protocol& protocol) const {
    const auto& family = registry_.congestion_controls();
    if (models::Registry::find(family, cc.scalar()) && std::ranges::count(protocol.algorithms, cc.text) == 0) {
        cc.refuse(
            fmt::format("is not for {}; choose from {}", protocol.defaults->key, fmt::join(protocol.algorithms, ", ")));
    }
    return *models::Registry::find(family, protocol.algorithms[read_choice(cc, protocol.algorithms)]);
}

}  // namespace fmsim::scenarios
