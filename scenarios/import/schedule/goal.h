// What GOAL's text and binary forms share.
#pragma once

#include "scenarios/import/schedule/builder.h"

namespace fmsim::scenarios {

struct GoalOperation {
    /// As the binary form numbers them.
    enum class Verb : std::uint8_t { send = 1, recv = 2, calc = 3 };
    /// What -1 becomes.
    static constexpr std::uint32_t wildcard = UINT32_MAX;

    Verb verb{};
    std::uint32_t peer = 0;
    std::uint64_t size = 0;  ///< Bytes or nanoseconds.
    std::uint32_t tag = 0;
    std::uint8_t cpu = 0;
    std::uint8_t nic = 0;
};

class GoalWriter {
public:
    /// These two throw a std::invalid_argument with the cause, to which the reader adds the place.
    GoalWriter(ScheduleBuilder& builder, std::uint64_t ranks);
    std::uint32_t add(const GoalOperation& goal, std::string_view label, std::uint64_t place);

    void finish(const std::string& file);

private:
    ScheduleBuilder& builder_;
    std::uint8_t highest_nic_ = 0;
};

}  // namespace fmsim::scenarios
