// The keys that several built-in programs have.
#pragma once

#include <fmsim/models/program.h>

#include <optional>

namespace fmsim::models {

/// `size`, which may be missing for an endless message.
class SizeKey {
public:
    static Key key() { return Key::optional("size", Unit::size, 1, max_flow_bytes); }
    explicit SizeKey(const Settings& settings) : bytes_(settings.count("size")) {}

    /// 0 for endless.
    std::uint64_t bytes(const Plan& plan) const;

private:
    std::uint64_t bytes_;
};

/// `stop`, or else the scenario's duration.
class StopKey {
public:
    static Key key() { return Key::optional("stop", Unit::time); }
    explicit StopKey(const Settings& settings);

    bool is_given() const { return stop_.has_value(); }
    /// From the entry's start.
    Time span(const Plan& plan) const;
    /// The same for a source, which a `stop` at its start would leave nothing to send.
    Time span_after_start(const Plan& plan) const;

private:
    std::optional<Time> stop_;
};

/// `hosts`: all, a number of them, or a list.
class HostsKey {
public:
    static Key key();
    explicit HostsKey(const Settings& settings) : value_(settings.value("hosts")) {}
    explicit HostsKey(Value value) : value_(std::move(value)) {}

    bool is_all() const { return value_.is_word; }
    bool is_list() const { return value_.is_list; }
    std::vector<NodeId> listed() const;
    /// The number, if it is one.
    std::optional<std::uint64_t> count(std::size_t available) const;
    /// The list, or the first so many rather than a sample, so that collectives that follow each other have the same.
    std::vector<NodeId> first_of(std::span<const NodeId> all) const;
    const Value& value() const { return value_; }

private:
    Value value_;
};

std::vector<NodeId> nodes_in(const Value& list);

}  // namespace fmsim::models
