// The programs of the entries whose kind is a transport's name.
#pragma once

#include <fmsim/models/wire_time.h>

#include "models/program/common_keys.h"

namespace fmsim::models {

class BetweenTwoNodes : public Program<> {
public:
    explicit BetweenTwoNodes(const Settings& settings)
        : from_(static_cast<NodeId>(settings.count("from"))), to_(static_cast<NodeId>(settings.count("to"))) {}

protected:
    static std::vector<Key> keys_with(Key last) {
        return {Key::required("from", Unit::node), Key::required("to", Unit::node), std::move(last)};
    }

    NodeId from_, to_;
};

class SingleTransfer : public BetweenTwoNodes {
public:
    static constexpr const char* name = "transfer";
    static std::vector<Key> keys() { return keys_with(SizeKey::key()); }
    explicit SingleTransfer(const Settings& settings) : BetweenTwoNodes(settings), size_(settings) {}

    double count_messages(Plan& plan) const {
        size_.bytes(plan);
        plan.require_path(from_, to_);
        return 1;
    }
    void plan(Plan& plan) const { plan.add(from_, to_, size_.bytes(plan), plan.start()); }

private:
    SizeKey size_;
};

/// Whole packets, for as long as one begins before `stop`.
class SingleStream : public BetweenTwoNodes {
public:
    static constexpr const char* name = "stream";
    static std::vector<Key> keys() { return keys_with(StopKey::key()); }
    explicit SingleStream(const Settings& settings) : BetweenTwoNodes(settings), stop_(settings) {}

    double count_messages(Plan& plan) const {
        bytes(plan);
        plan.require_path(from_, to_);
        return 1;
    }
    void plan(Plan& plan) const { plan.add(from_, to_, bytes(plan), plan.start()); }

private:
    std::uint64_t bytes(const Plan& plan) const {
        const Time span = stop_.span(plan);
        if (stop_.is_given() && span == Time{}) throw KeyError("stop", "should be after the start");
        const std::uint64_t size = plan.transport().payload_bytes;
        const sim::Uint128 per_packet = sim::Uint128{size} * picobits_per_byte;
        const sim::Uint128 packets =
            (sim::Uint128(span.count()) * plan.transport().stream_rate.bits_per_second + per_packet - 1) / per_packet;
        if (packets * size > max_flow_bytes)
            throw std::invalid_argument("sends more than the limit of " + std::to_string(max_flow_bytes) + " bytes");
        return static_cast<std::uint64_t>(packets * size);
    }

    StopKey stop_;
};

}  // namespace fmsim::models
