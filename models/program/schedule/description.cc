#include "models/program/schedule/description.h"

#include <fmt/format.h>

namespace fmsim::models {
namespace {

std::string peer_and_tag(const Operation& operation) {
    return fmt::format("{} with {}",
                       operation.peer == Operation::any_rank ? "any rank" : fmt::format("rank {}", operation.peer),
                       operation.tag == Operation::any_tag ? "any tag" : fmt::format("tag {}", operation.tag));
}

std::string purpose_of(const Operation& operation, const ImportedSchedule& schedule) {
    switch (operation.kind) {
        case Operation::Kind::send:
            return "send to " + peer_and_tag(operation);
        case Operation::Kind::receive:
            return "receive from " + peer_and_tag(operation);
        case Operation::Kind::collective:
            return std::string(name_of(schedule.collectives.at(operation.number).kind));
        default:
            return "computation";
    }
}

}  // namespace

std::string ImportedSchedule::describe(RankOperation at) const {
    const OperationGraph& graph = graph_of(at.rank);
    const Operation& operation = (*this)[at];
    const std::uint32_t first = at.operation == 0 ? 0 : graph.operations[at.operation - 1].name_end;
    const std::string name = graph.names.substr(first, operation.name_end - first);
    return fmt::format("rank {}'s {} ({}{}{} {})", at.rank, purpose_of(operation, *this), name,
                       name.empty() ? "" : ", ", places_are_lines ? "line" : "node", operation.place);
}

}  // namespace fmsim::models
