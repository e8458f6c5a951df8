// The programs of the entries whose kind is a transport's name.
#pragma once

#include "models/program/common_keys.h"
#include "models/program/on_off_keys.h"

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

/// Whole packets, for as long as one begins before `stop`: all the time, or in on periods.
class SingleStream : public BetweenTwoNodes {
public:
    static constexpr const char* name = "stream";
    static std::vector<Key> keys();
    explicit SingleStream(const Settings& settings)
        : BetweenTwoNodes(settings), stop_(settings), on_off_(OnOffKeys::of(settings)) {}

    double count_messages(Plan& plan) const;
    void plan(Plan& plan) const;

private:
    StopKey stop_;
    std::optional<OnOffKeys> on_off_;
};

}  // namespace fmsim::models
