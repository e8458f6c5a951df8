// One rank's file of a Chakra trace, in schema 0.0.4: protobuf messages, each behind its length.
#pragma once

#include "scenarios/import/schedule/schedule.h"

namespace fmsim::scenarios {

struct ChakraNode {
    enum class Type : std::uint8_t { invalid, metadata, load, store, compute, send, receive, collective };

    std::uint64_t id = 0;
    std::string_view name;
    Type type = Type::invalid;
    std::vector<std::uint64_t> ctrl_deps;
    std::vector<std::uint64_t> data_deps;
    std::uint64_t duration_micros = 0;
    std::string_view input_values;

    // The attributes.
    std::optional<std::uint64_t> comm_type, comm_size, comm_src, comm_dst;
    std::uint64_t comm_tag = 0;
    std::uint64_t num_ops = 0;
    std::uint64_t tensor_size = 0;
    bool is_cpu_op = false;
    std::string pg_name;
    std::vector<bool> involved_dim;
};

struct ChakraFile {
    std::vector<ChakraNode> nodes;  ///< In the file's order.
    /// It has attributes that only the converter of PyTorch's traces writes.
    bool is_from_pytorch = false;
    /// What a converter made it from.
    std::string_view input_file;
};

/// The bytes must be unpacked, and outlive the result.
ChakraFile read_chakra_file(const ScheduleFile& file);

}  // namespace fmsim::scenarios
