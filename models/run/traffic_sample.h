#pragma once

#include <functional>

#include "models/spec.h"

namespace fmsim::models {

/// A few of a spec's flows that stand for all, at a cost that is bounded and small beside the run's. The larger a flow,
/// the likelier it is among them.
class TrafficSample {
public:
    /// The flow's `id` is the number of its connection. `weight` is the number of flows that this one stands for.
    using Visit = std::function<void(const NumberedFlow& flow, double weight)>;

    /// `spec` must outlive the sample.
    explicit TrafficSample(const NetworkSpec& spec);

    /// What all flows together are expected to send, if each has the network's fastest rate to itself.
    double packets() const { return packets_; }
    void for_each(const Visit& visit) const;

private:
    template <class Consider>
    void for_each_candidate(Consider consider) const;
    void for_each_of_jobs(const Visit& visit) const;

    const NetworkSpec& spec_;
    BitRate fastest_;
    /// One block of consecutive flows in so many is looked at.
    std::uint64_t stride_;
    double packets_ = 0;
    /// Without those of jobs.
    double packets_of_flows_ = 0;
};

/// The packets that a flow is expected to send if it has `line_rate` to itself.
double expected_packets(const NetworkSpec& spec, const FlowSpec& flow, BitRate line_rate);

}  // namespace fmsim::models
