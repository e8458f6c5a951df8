// The programs that draw their end points, sizes or times at random.
#pragma once

#include "models/program/arrivals.h"

namespace fmsim::models {

/// Each host sends to one other, and receives from one other.
class Permutation : public Program<> {
public:
    static constexpr const char* name = "permutation";
    static std::vector<Key> keys() { return {SizeKey::key(), HostsKey::key()}; }
    explicit Permutation(const Settings& settings) : size_(settings), hosts_(settings) {}

    double count_messages(Plan& plan) const;
    void plan(Plan& plan) const;

private:
    Identity identity(Plan& plan) const;

    SizeKey size_;
    HostsKey hosts_;
};

/// Many hosts send to one at the same moment: once, or again and again.
class Incast : public Program<> {
public:
    static constexpr const char* name = "incast";
    static std::vector<Key> keys();
    explicit Incast(const Settings& settings);

    double count_messages(Plan& plan) const;
    void plan(Plan& plan) const;

private:
    struct Ends;
    class Messages;

    Identity identity(Plan& plan) const;
    std::size_t sender_count() const { return senders_.is_list ? senders_.items.size() : senders_.count(); }

    std::optional<Arrivals> arrivals_;
    SizeKey size_;
    HostsKey hosts_;
    Value to_, senders_;
};

/// Messages of random sizes between random hosts, at random times.
class RandomFlows : public Program<> {
public:
    static constexpr const char* name = "flows";
    static std::vector<Key> keys();
    explicit RandomFlows(const Settings& settings)
        : arrivals_(settings), hosts_(settings), sizes_(settings.value("sizes")) {}

    double count_messages(Plan& plan) const;
    void plan(Plan& plan) const;

private:
    Identity identity(Plan& plan) const;
    double mean_bytes() const { return sizes_.distribution ? sizes_.distribution->mean_bytes() : sizes_.number; }

    Arrivals arrivals_;
    HostsKey hosts_;
    Value sizes_;
};

}  // namespace fmsim::models
