#pragma once

#include <ns3/flow-monitor.h>
#include <ns3/ipv4-flow-classifier.h>
#include <ns3/ipv6-flow-classifier.h>

#include <map>
#include <string>
#include <vector>

namespace fmsim::sim::adapters {

/// When a flow's first packet was sent: the number of the event, and then how many flows its rank had before.
using Births = std::map<ns3::FlowId, std::pair<std::uint64_t, std::uint64_t>>;

/// All that one FlowMonitor, its probes and its classifiers have counted.
struct FlowBooks {
    template <class Classifier>
    struct Flows {
        decltype(Classifier::m_flowMap) ids;
        decltype(Classifier::m_flowPktIdMap) packets;
        decltype(Classifier::m_flowDscpMap) dscp_counts;
    };

    void swap_with(ns3::FlowMonitor& monitor);
    std::string encode(const Births& births);
    /// Adds up every rank's encoded books, numbering the flows as one rank would. Throws if they do not add up.
    static FlowBooks total(const std::vector<std::string>& encoded, const ns3::FlowMonitor& monitor);

    Flows<ns3::Ipv4FlowClassifier> ipv4;
    Flows<ns3::Ipv6FlowClassifier> ipv6;
    ns3::FlowMonitor::FlowStatsContainer stats;
    ns3::FlowMonitor::TrackedPacketMap tracked;
    std::vector<ns3::FlowProbe::Stats> probes;
};

}  // namespace fmsim::sim::adapters
