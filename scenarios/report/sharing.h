// How much some flows got of the network, at what delay, and how evenly.
#pragma once

#include <fmsim/models/wire_time.h>

#include <algorithm>

#include "models/results.h"
#include "scenarios/results/completions.h"

namespace fmsim::scenarios {

/// Each figure is no_figure where no flow has it.
class Sharing {
public:
    /// `end` is the time that the run reached.
    void add(const models::FlowResult& flow, sim::Time end) {
        const sim::Time until = std::min(flow.finish, end);
        if (flow.start >= until) return;
        const double bits = 8 * static_cast<double>(flow.delivered_bytes);
        const double rate = bits / models::in_seconds(until - flow.start);
        ++flows_;
        bits_ += bits;
        rates_ += rate;
        squared_rates_ += rate * rate;
        first_start_ = std::min(first_start_, flow.start);
        last_end_ = std::max(last_end_, until);
        if (flow.mean_delay == sim::never) return;
        packets_ += static_cast<double>(flow.delivered_packets);
        delay_seconds_ += static_cast<double>(flow.delivered_packets) * models::in_seconds(flow.mean_delay);
    }

    /// Of payload, from the first start to the last end.
    double throughput_bps() const {
        return flows_ > 0 ? bits_ / models::in_seconds(last_end_ - first_start_) : no_figure;
    }
    /// One way, over all data packets that arrived.
    double mean_delay_ns() const { return packets_ > 0 ? 1e9 * delay_seconds_ / packets_ : no_figure; }
    /// Of each flow's throughput over its own time. It takes two to share.
    double jain_index() const {
        return flows_ > 1 && squared_rates_ > 0 ? rates_ * rates_ / (flows_ * squared_rates_) : no_figure;
    }

private:
    double flows_ = 0;
    double bits_ = 0;
    double rates_ = 0;
    double squared_rates_ = 0;
    double packets_ = 0;
    double delay_seconds_ = 0;
    sim::Time first_start_ = sim::never;
    sim::Time last_end_{};
};

}  // namespace fmsim::scenarios
