#include "scenarios/import/schedule/chakra_file.h"

#include <fmt/format.h>

#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "scenarios/import/limits.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

// The numbers of the fields, from et_def.proto.
namespace metadata_field {
constexpr std::uint32_t version = 1, attr = 2;
}
namespace node_field {
constexpr std::uint32_t id = 1, name = 2, type = 3, ctrl_deps = 4, data_deps = 5, duration_micros = 7, inputs = 8,
                        attr = 10, attr_of_older_schema = 11;
}
namespace attribute_field {
constexpr std::uint32_t name = 1, comment = 2, double_val = 3, float_val = 5, int32_val = 7, int64_val = 9,
                        uint32_val = 11, uint64_val = 13, sint32_val = 15, sint64_val = 17, fixed32_val = 19,
                        fixed64_val = 21, sfixed32_val = 23, sfixed64_val = 25, bool_val = 27, bool_list = 28,
                        string_val = 29;
}

constexpr std::string_view make_again = "only schema 0.0.4 is read, so convert the trace again with today's Chakra";

/// protozero leaves it to its caller to check this.
pbf_reader& as(Wire wire, pbf_reader& field) {
    if (field.wire_type() != wire)
        throw std::invalid_argument(fmt::format("field {} is not encoded as schema 0.0.4 has it", field.tag()));
    return field;
}

std::uint64_t varint(pbf_reader& field) { return as(Wire::varint, field).get_uint64(); }

std::string_view text(pbf_reader& field) {
    const protozero::data_view view = as(Wire::length_delimited, field).get_view();
    return {view.data(), view.size()};
}

pbf_reader reader_of(std::string_view message) { return {message.data(), message.size()}; }

/// A repeated field may be packed or not.
template <class T>
void append(pbf_reader& field, std::vector<T>& values) {
    if (field.wire_type() == Wire::varint) return values.push_back(static_cast<T>(field.get_uint64()));
    for (const std::uint64_t value : as(Wire::length_delimited, field).get_packed_uint64()) {
        if (values.size() == max_schedule_dependencies)
            throw std::invalid_argument(fmt::format("a list is longer than the limit of {}", values.size()));
        values.push_back(static_cast<T>(value));
    }
}

class Attribute {
public:
    explicit Attribute(std::string_view message) {
        for (pbf_reader field = reader_of(message); field.next();) {
            if (field.tag() == attribute_field::name) {
                name = text(field);
                continue;
            }
            if (field.tag() != attribute_field::comment) value_ = field;
            field.skip();
        }
    }

    std::string_view name;

    /// Writers differ in the types that they choose. A negative number wraps.
    std::uint64_t integer() const {
        pbf_reader field = value_;
        switch (field.tag()) {
            case attribute_field::int32_val:
                return static_cast<std::uint64_t>(std::int64_t{as(Wire::varint, field).get_int32()});
            case attribute_field::int64_val:
            case attribute_field::uint32_val:
            case attribute_field::uint64_val:
            case attribute_field::bool_val:
                return varint(field);
            case attribute_field::sint32_val:
            case attribute_field::sint64_val:
                return static_cast<std::uint64_t>(as(Wire::varint, field).get_sint64());
            case attribute_field::fixed32_val:
                return as(Wire::fixed32, field).get_fixed32();
            case attribute_field::sfixed32_val:
                return static_cast<std::uint64_t>(std::int64_t{as(Wire::fixed32, field).get_sfixed32()});
            case attribute_field::fixed64_val:
            case attribute_field::sfixed64_val:
                return as(Wire::fixed64, field).get_fixed64();
            case attribute_field::double_val:
                return rounded(as(Wire::fixed64, field).get_double());
            case attribute_field::float_val:
                return rounded(static_cast<double>(as(Wire::fixed32, field).get_float()));
            default:
                refuse("is not a number");
        }
    }

    std::uint64_t count() const {
        const std::uint64_t value = integer();
        if (static_cast<std::int64_t>(value) < 0) refuse(fmt::format("is {}", static_cast<std::int64_t>(value)));
        return value;
    }

    bool is_string() const { return value_.tag() == attribute_field::string_val; }
    std::string_view string() const {
        pbf_reader field = value_;
        return is_string() ? text(field) : "";
    }

    std::vector<bool> flags() const {
        if (value_.tag() != attribute_field::bool_list) return {integer() != 0};
        std::vector<bool> values;
        pbf_reader field = value_;
        for (pbf_reader list = reader_of(text(field)); list.next(1);) append(list, values);
        return values;
    }

private:
    std::uint64_t rounded(double value) const {
        if (!(std::abs(value) < 0x1p63)) refuse("is out of range");
        return static_cast<std::uint64_t>(std::llround(value));
    }

    [[noreturn]] void refuse(std::string_view predicate) const {
        throw std::invalid_argument(fmt::format("the attribute {} {}", in_quotes(name), predicate));
    }

    pbf_reader value_;
};

void read_metadata(std::string_view message, ChakraFile& file) {
    for (pbf_reader field = reader_of(message); field.next();) {
        if (field.tag() == metadata_field::version) {
            const std::string_view version = text(field);
            if (version == "0.0.1" || version == "0.0.2" || version == "0.0.3")
                throw std::invalid_argument(fmt::format("the schema is {}; {}", version, make_again));
        } else if (field.tag() == metadata_field::attr) {
            const Attribute attribute(text(field));
            file.is_from_pytorch |= attribute.name == "pid" || attribute.name == "start_ts";
            if (attribute.name == "input_file") file.input_file = attribute.string();
        } else {
            field.skip();
        }
    }
}

/// The metadata has no numbers, and every node that does anything has a type.
bool is_node(std::string_view message) {
    for (pbf_reader field = reader_of(message); field.next(); field.skip()) {
        if (field.wire_type() == Wire::varint) return true;
    }
    return false;
}

void read_attribute(const Attribute& attribute, ChakraNode& node, ChakraFile& file) {
    const std::string_view name = attribute.name;
    if (name == "comm_type") node.comm_type = attribute.integer();
    if (name == "comm_size") node.comm_size = attribute.count();
    if (name == "comm_src") node.comm_src = attribute.integer();
    if (name == "comm_dst") node.comm_dst = attribute.integer();
    if (name == "comm_tag") node.comm_tag = attribute.integer();
    if (name == "num_ops") node.num_ops = attribute.count();
    if (name == "tensor_size") node.tensor_size = attribute.count();
    if (name == "is_cpu_op") node.is_cpu_op = attribute.integer() != 0;
    if (name == "involved_dim") node.involved_dim = attribute.flags();
    if (name == "pg_name")
        node.pg_name = attribute.is_string() ? std::string(attribute.string()) : std::to_string(attribute.integer());
    file.is_from_pytorch |= name == "rf_id" || name == "fw_parent" || name == "op_schema";
}

ChakraNode read_node(std::string_view message, ChakraFile& file) {
    if (message.empty()) throw std::invalid_argument("a node is empty");
    ChakraNode node;
    for (pbf_reader field = reader_of(message); field.next();) {
        switch (field.tag()) {
            case node_field::id:
                node.id = varint(field);
                break;
            case node_field::name:
                node.name = text(field);
                break;
            case node_field::type: {
                const std::uint64_t type = varint(field);
                if (type > static_cast<std::uint64_t>(ChakraNode::Type::collective))
                    throw std::invalid_argument(fmt::format("node {} has the unknown type {}", node.id, type));
                node.type = static_cast<ChakraNode::Type>(type);
                break;
            }
            case node_field::ctrl_deps:
                append(field, node.ctrl_deps);
                break;
            case node_field::data_deps:
                append(field, node.data_deps);
                break;
            case node_field::duration_micros:
                node.duration_micros = varint(field);
                break;
            case node_field::inputs:
                // Early writers put other things here, and only a list of groups is of any use.
                if (const std::string_view inputs = text(field); contains(inputs, "\"pg_name\"")) {
                    for (pbf_reader info = reader_of(inputs); info.next(1);) node.input_values = text(info);
                }
                break;
            case node_field::attr:
                read_attribute(Attribute(text(field)), node, file);
                break;
            case node_field::attr_of_older_schema:
                throw std::invalid_argument(fmt::format("node {} is in schema 0.0.3; {}", node.id, make_again));
            default:
                field.skip();
        }
    }
    return node;
}

bool is_json(std::string_view bytes) {
    const std::string_view start = bytes.substr(0, 64);
    return (start.starts_with('{') || start.starts_with('[')) && contains(start, "\"") &&
           std::ranges::all_of(start, [](char c) { return c >= ' ' || is_blank(c); });
}

}  // namespace

ChakraFile read_chakra_file(const ScheduleFile& file) {
    if (file.bytes.empty()) throw InputError({file.path}, "the file is empty");
    if (is_json(file.bytes))
        throw InputError({file.path, 1},
                         "the file is JSON; chakra_converter makes the protobuf form that is read here");
    ChakraFile content;
    const char *const begin = file.bytes.data(), *const end = begin + file.bytes.size();
    for (const char* next = begin; next != end;) {
        const std::ptrdiff_t offset = next - begin;
        const auto refuse = [&](std::string_view cause) {
            throw InputError({file.path}, fmt::format("in the message at byte {}: {}", offset, cause));
        };
        try {
            const std::uint64_t length = protozero::decode_varint(&next, end);
            if (length > static_cast<std::uint64_t>(end - next))
                refuse(fmt::format("it has {}, but the file ends after {}", counted(length, "byte"), end - next));
            const std::string_view message(next, length);
            next += length;
            if (offset > 0) {
                if (content.nodes.size() == max_schedule_operations)
                    refuse_too_many({file.path}, "operations", max_schedule_operations);
                content.nodes.push_back(read_node(message, content));
            } else if (is_node(message)) {
                refuse(fmt::format("the file has no metadata, like those of 2023; {}", make_again));
            } else {
                read_metadata(message, content);
            }
        } catch (const protozero::end_of_buffer_exception&) {
            refuse("a field is cut short");
        } catch (const protozero::exception&) {
            refuse("it is not valid protobuf");
        } catch (const std::invalid_argument& error) {
            refuse(error.what());
        }
    }
    return content;
}

}  // namespace fmsim::scenarios
