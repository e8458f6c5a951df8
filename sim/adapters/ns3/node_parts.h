#pragma once

#include <ns3/event-impl.h>
#include <ns3/object.h>

#include <unordered_map>

#include "sim/adapters/bytes.h"
#include "sim/adapters/ns3/event_queue.h"
#include "sim/adapters/ns3/placement.h"

namespace fmsim::sim::adapters {

/// The objects that make up each node: its protocols, devices, queues and applications. It outlasts a simulation, as
/// programs read statistics after Simulator::Destroy.
class NodeParts {
public:
    static NodeParts& get();

    /// `rank` is negative in the witness, which runs no node.
    void place(Placement placement, int rank);
    /// Finds the parts that exist now, and has the MemoryWatch watch them.
    void survey();
    /// At the end of a simulation.
    void release();

    const Placement& placement() const { return placement_; }
    bool is_local(Owner node) const { return placement_.rank_of[node] == rank_; }
    /// every_rank for an object that is no part of one rank's nodes.
    Owner owner_of(const void* object) const;
    /// ns-3's models schedule events without a context while main sets them up. Such an event belongs to the node whose
    /// part it calls. One that the program made is main's.
    Owner owner_of_event(const ns3::EventImpl& event);
    /// The parts' attributes and the state of all interfaces, which must be the same on every rank.
    void describe_attributes(Digest& digest) const;
    static void describe_interfaces(Digest& digest);

private:
    struct Part {
        Owner owner;
        ns3::Ptr<ns3::Object> object;
    };
    class Surveyor;

    Placement placement_;
    int rank_ = 0;
    std::unordered_map<const void*, Part> parts_;
    std::vector<const ns3::Object*> plain_parts_;  ///< Those whose attributes can be read at any time.
    Owner first_with_lte_ = every_rank;
};

}  // namespace fmsim::sim::adapters
