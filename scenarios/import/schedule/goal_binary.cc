// GOAL as LogGOPSim's txt2bin writes it: packed, in the writer's byte order, with a table of where each rank lies.
#include <fmt/format.h>

#include "scenarios/import/schedule/formats.h"
#include "scenarios/import/schedule/goal.h"

namespace fmsim::scenarios {
namespace {

constexpr std::uint64_t intact = 4223;
/// LogGOPSim counts dependencies down in the file itself, and marks it so.
constexpr std::uint64_t spoilt = 2342;
constexpr std::size_t magic_bytes = 8, table_row_bytes = 16, node_bytes = 39, index_bytes = 4;

std::uint64_t decode(std::string_view bytes, bool is_big_endian) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i)
        value = value << 8 | static_cast<unsigned char>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
    return value;
}

/// Reads a part of the file in order.
class Cursor {
public:
    Cursor(const ScheduleFile& file, std::size_t start, std::size_t end)
        : file_(file), position_(start), end_(end), last_(start) {}

    std::size_t position() const { return position_; }
    std::size_t left() const { return end_ - position_; }

    /// Passes over `count` items, and returns a cursor for them.
    Cursor part(std::uint64_t count, std::size_t item_bytes, std::string_view what) {
        last_ = position_;
        if (count > left() / item_bytes)
            refuse(fmt::format("the {} ends within {}", end_ == file_.bytes.size() ? "file" : "rank's data", what));
        position_ += count * item_bytes;
        return {file_, last_, position_};
    }

    template <class T>
    T take(std::string_view what = "a node") {
        const std::size_t start = part(1, sizeof(T), what).position();
        return static_cast<T>(decode(file_.bytes.substr(start, sizeof(T)), file_.bytes[0] == 0));
    }

    /// At what was read last.
    [[noreturn]] void refuse(std::string_view cause) const {
        throw InputError({file_.path}, fmt::format("at byte {}: {}", last_, cause));
    }

private:
    const ScheduleFile& file_;
    std::size_t position_;
    std::size_t end_;
    std::size_t last_;
};

void read_successors(Cursor& node, Cursor array, OperationGraph::Edge edge, std::uint32_t nodes,
                     ScheduleBuilder& builder) {
    const auto count = node.take<std::uint32_t>(), first = node.take<std::uint32_t>();
    if (count == 0) return;
    // Lists that overlap could make a small file a huge graph.
    const std::uint64_t start = std::max<std::uint64_t>(first, builder.graph().dependencies.size());
    if (start + count > array.left() / index_bytes) node.refuse("a node's successors lie past the end of their list");
    array.part(first, index_bytes, "the successors");
    for (std::uint32_t i = 0; i < count; ++i) {
        edge.after = array.take<std::uint32_t>();
        if (edge.after >= nodes)
            array.refuse(
                fmt::format("a successor is node {}, but the rank has {}", edge.after, counted(nodes, "node")));
        builder.add_dependency(edge);
    }
}

void read_rank(Cursor data, GoalWriter& writer, ScheduleBuilder& builder) {
    const auto count = data.take<std::uint32_t>("a rank's header");
    data.part(data.take<std::uint32_t>("a rank's header"), index_bytes, "a rank's roots");
    Cursor nodes = data.part(count, node_bytes, "a rank's nodes");
    Cursor again = nodes;
    for (std::uint32_t index = 0; index < count; ++index) {
        Cursor node = nodes.part(1, node_bytes, "a node");
        node.take<std::uint32_t>();
        const auto type = node.take<std::uint8_t>();
        if (type < 1 || type > 3)
            node.refuse(
                fmt::format("a node has the type {}, not 1 (send), 2 (recv) or 3 (calc); if LogGOPSim2 wrote "
                            "the file, give the text that it was made from",
                            type));
        try {
            writer.add({GoalOperation::Verb{type}, node.take<std::uint32_t>(), node.take<std::uint64_t>(),
                        node.take<std::uint32_t>(), node.take<std::uint8_t>(), node.take<std::uint8_t>()},
                       {}, index);
        } catch (const std::invalid_argument& error) {
            nodes.refuse(error.what());
        }
        for (const bool is_on_start : {false, true})
            read_successors(node, data, {index, 0, is_on_start}, count, builder);
    }
    builder.end_graph();
    for (const Operation& operation : builder.graph().operations) {
        if (const auto stated = again.part(1, node_bytes, "a node").take<std::uint32_t>();
            stated != operation.dependencies) {
            again.refuse(fmt::format("node {} counts its dependencies as {}, but is a successor of {}", operation.place,
                                     stated, operation.dependencies));
        }
    }
}

}  // namespace

bool is_goal_binary(std::string_view bytes) {
    if (bytes.size() < magic_bytes) return false;
    const std::uint64_t magic = decode(bytes.substr(0, magic_bytes), bytes[0] == 0);
    return magic == intact || magic == spoilt;
}

void read_goal_binary(const ScheduleFile& file, ScheduleBuilder& builder) {
    Cursor header(file, 0, file.bytes.size());
    if (header.take<std::uint64_t>() == spoilt)
        header.refuse("a run of LogGOPSim has used up this file's dependencies; make it again with txt2bin");
    builder.schedule.places_are_lines = false;
    try {
        GoalWriter writer(builder, header.take<std::uint32_t>("its header"));
        header.take<std::uint16_t>("its header");  // The highest cpu and nic.
        Cursor table = header.part(builder.schedule.ranks, table_row_bytes, "the table of ranks");
        std::uint64_t earliest = header.position() - magic_bytes;
        for (std::uint32_t rank = 0; rank < builder.schedule.ranks; ++rank) {
            const auto start = table.take<std::uint64_t>(), end = table.take<std::uint64_t>();
            if (end > file.bytes.size() - magic_bytes)
                table.refuse(fmt::format("rank {} reaches past the file's end at byte {}", rank, file.bytes.size()));
            if (start < earliest || end < start)
                table.refuse(fmt::format("rank {} overlaps what comes before it, or ends before it starts", rank));
            earliest = end;
            builder.begin_graph(file.path);
            read_rank({file, start + magic_bytes, end + magic_bytes}, writer, builder);
        }
        writer.finish(file.path);
    } catch (const std::invalid_argument& error) {
        header.refuse(error.what());
    }
}

}  // namespace fmsim::scenarios
