#pragma once

#include "models/program/common_keys.h"
#include "models/program/on_off_keys.h"

namespace fmsim::models {

struct OnOffHost {
    /// At the sender, the burst that is being written, and how much of it has been. At the receiver, those that have
    /// arrived.
    std::uint64_t burst = 0;
    std::uint64_t written_bytes = 0;
    /// The hosts' times are later by this than planned, as the entry was `after` another.
    Time late_by = sim::never;
};

/// An application that writes to a connection at a constant rate while it is on, a packet's payload at a time. What the
/// transport cannot carry yet waits, into the off period if need be. Each on period is one message.
class OnOff : public Program<OnOffHost> {
public:
    static constexpr const char* name = "onoff";
    static constexpr bool has_job = true;
    static std::vector<Key> keys();
    explicit OnOff(const Settings& settings);

    double count_messages(Plan& plan) const;
    void plan(Plan& plan);

    void on_start(Host& state, ProgramContext& host) const;
    void on_timer(Host& state, std::uint64_t, ProgramContext& host) const;
    void on_chunk(Host& state, const Arrival& arrival, ProgramContext& host) const;
    std::vector<Wait> waits(const Host& state, NodeId host) const;

private:
    class Bursts;

    NodeId from_, to_;
    BitRate rate_;
    StopKey stop_;
    OnOffKeys on_off_;
    Time start_{};
    std::uint32_t payload_bytes_ = 0;
    std::shared_ptr<const Bursts> bursts_;
};

}  // namespace fmsim::models
