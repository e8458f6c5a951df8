#pragma once

#include "models/connection/connections.h"

namespace fmsim::models {

/// Does what the spec says that its driver did, but for the changes of links, which Schedule makes. Like those, an
/// action comes between the kernel's steps, before the events of its time.
class Actions {
public:
    /// Takes what was done before the present as done, and its effects on nodes as saved with them.
    Actions(RankContext& rank, Forwarding& forwarding, Connections& connections);

    /// After the driver has added to the spec.
    void follow_spec();

    Time next() const { return next_; }
    /// Once the kernel has reached that time.
    void apply();

private:
    /// Returns the extent before it.
    Extent admit_next_addition();
    Time find_next() const;

    RankContext& rank_;
    Forwarding& forwarding_;
    Connections& connections_;
    const DriveSpec& drive_;
    /// How many of each have been prepared for,
    std::size_t additions_known_ = 0, changes_known_ = 0;
    /// and how many done.
    std::size_t additions_ = 0, holds_ = 0;
    FlowId transfers_ = 0;
    Time next_ = sim::never;
};

}  // namespace fmsim::models
