// Writes Chakra files for tests.
#pragma once

#include <map>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

namespace fmsim::test {

struct TraceNode {
    enum Type : std::uint8_t { metadata = 1, compute = 4, send, receive, collective };

    std::uint64_t id;
    Type type;
    std::map<std::string, std::int64_t> attributes = {};
    std::vector<std::uint64_t> data_deps = {};
    std::vector<std::uint64_t> ctrl_deps = {};
    std::uint64_t micros = 0;
    std::string pg_name = {};
    std::vector<bool> involved_dim = {};
    std::string input_values = {};
};

inline std::string framed(const std::string& message) {
    std::string bytes;
    protozero::add_varint_to_buffer(&bytes, message.size());
    return bytes + message;
}

inline std::string chakra_file(const std::vector<TraceNode>& nodes, const std::string& version = "0.0.4") {
    std::string metadata;
    protozero::pbf_writer(metadata).add_string(1, version);
    std::string bytes = framed(metadata);
    for (const TraceNode& node : nodes) {
        std::string message;
        protozero::pbf_writer writer(message);
        if (node.id) writer.add_uint64(1, node.id);
        writer.add_enum(3, node.type);
        writer.add_packed_uint64(4, node.ctrl_deps.begin(), node.ctrl_deps.end());
        writer.add_packed_uint64(5, node.data_deps.begin(), node.data_deps.end());
        if (node.micros) writer.add_uint64(7, node.micros);
        if (!node.input_values.empty()) protozero::pbf_writer(writer, 8).add_string(1, node.input_values);
        const auto add = [&](const std::string& name, auto write_value) {
            protozero::pbf_writer attribute(writer, 10);
            attribute.add_string(1, name);
            write_value(attribute);
        };
        for (const auto& named : node.attributes) {
            // Real writers differ in their types too.
            add(named.first, [&](protozero::pbf_writer& attribute) {
                node.id % 2 ? attribute.add_sint64(17, named.second) : attribute.add_int64(9, named.second);
            });
        }
        if (!node.pg_name.empty()) add("pg_name", [&](auto& attribute) { attribute.add_string(29, node.pg_name); });
        if (!node.involved_dim.empty()) {
            add("involved_dim", [&](auto& attribute) {
                protozero::pbf_writer list(attribute, 28);
                for (const bool is_involved : node.involved_dim) list.add_bool(1, is_involved);
            });
        }
        bytes += framed(message);
    }
    return bytes;
}

inline TraceNode collective_node(std::uint64_t id, std::int64_t comm_type, std::int64_t bytes,
                                 const std::string& pg_name = {}, const std::vector<std::uint64_t>& after = {}) {
    return {id, TraceNode::collective, {{"comm_type", comm_type}, {"comm_size", bytes}}, after, {}, 0, pg_name};
}

}  // namespace fmsim::test
