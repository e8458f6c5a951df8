#include "scenarios/import/schedule/goal.h"

#include <fmt/format.h>

#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

/// LogGOPSim's.
constexpr std::uint64_t default_eager_limit = 65535;
constexpr std::int64_t picoseconds_per_ns = 1000;

}  // namespace

GoalWriter::GoalWriter(ScheduleBuilder& builder, std::uint64_t ranks) : builder_(builder) {
    if (ranks == 0) throw std::invalid_argument("the schedule has no ranks");
    if (ranks > max_schedule_ranks)
        throw std::invalid_argument(fmt::format("{} ranks are more than the limit of {}", ranks, max_schedule_ranks));
    builder.schedule.ranks = static_cast<std::uint32_t>(ranks);
}

std::uint32_t GoalWriter::add(const GoalOperation& goal, std::string_view label, std::uint64_t place) {
    Operation operation{.processor = goal.cpu, .place = place};
    if (goal.verb == GoalOperation::Verb::calc) {
        if (goal.size > static_cast<std::uint64_t>(sim::max_time.count() / picoseconds_per_ns))
            throw std::invalid_argument(fmt::format("a calc of {} ns is past the limit of 53 days", goal.size));
        operation.time = Time(static_cast<std::int64_t>(goal.size) * picoseconds_per_ns);
        return builder_.add_compute(operation, label);
    }
    const bool is_send = goal.verb == GoalOperation::Verb::send;
    const bool is_any_rank = goal.peer == GoalOperation::wildcard;
    if (is_any_rank && is_send) throw std::invalid_argument("a send goes to -1, which only a recv can name");
    if (!is_any_rank && goal.peer >= builder_.schedule.ranks) {
        throw std::invalid_argument(
            fmt::format("there is no rank {}; the last is {}", goal.peer, builder_.schedule.ranks - 1));
    }
    if (goal.size > max_size_bytes)
        throw std::invalid_argument(fmt::format("{} bytes are more than the limit of {}", goal.size, max_size_bytes));
    highest_nic_ = std::max(highest_nic_, goal.nic);
    operation.peer = is_any_rank ? Operation::any_rank : goal.peer;
    operation.tag = goal.tag;
    operation.bytes = goal.size;
    if (is_send) {
        operation.kind = Operation::Kind::send;
        if (goal.size > builder_.options.eager_limit.value_or(default_eager_limit))
            operation.mode = Operation::Mode::rendezvous;
    } else {
        operation.kind = Operation::Kind::receive;
        operation.processor = Operation::no_processor;
        if (goal.tag == GoalOperation::wildcard) operation.tag = Operation::any_tag;
    }
    return builder_.add(operation, label);
}

void GoalWriter::finish(const std::string& file) {
    if (highest_nic_ == 0) return;
    builder_.warnings.push_back(
        located({file}, fmt::format("a rank has up to {} nics, which all share its one host; give that host's link "
                                    "the sum of their rates",
                                    highest_nic_ + 1)));
}

}  // namespace fmsim::scenarios
