// What ns3_reference.py asks for. Times are picoseconds, rates bits per second, and nodes are numbered.
#pragma once

#include "ns3/core-module.h"
#include "ns3/network-module.h"

#include <istream>
#include <string>
#include <vector>

namespace ns3::reference {

constexpr uint32_t first_port = 1024;  // flow i is received on port 1024 + i
constexpr uint32_t max_flows = 49152 - first_port;

struct QueueSpec {
    std::string kind;
    QueueSize limit;
    QueueSize ecn_threshold;  // droptail; 0 for none
    bool ecn;                 // red and codel: mark instead of dropping
    double min_threshold, max_threshold, max_probability, weight;
    uint32_t mean_packet_bytes;
    int64_t target, interval;
};

struct LinkSpec {
    uint32_t ends[2];
    uint64_t rate;
    int64_t delay;
    QueueSpec queue;
};

struct FlowSpec {
    bool tcp;
    uint32_t from, to;
    int64_t start;
    uint64_t size;  // cbr: of one packet; tcp: of the transfer, 0 for endless
    uint64_t rate, packets;
    std::string congestion_control;
    uint32_t mss, initial_cwnd, window;
    int64_t min_rto;
    bool sack, delayed_ack;
};

struct Plan {
    int64_t duration;  // 0: until all traffic has ended
    std::vector<bool> forwards;
    std::vector<LinkSpec> links;
    std::vector<FlowSpec> flows;
};

inline Plan read_plan(std::istream& in) {
    Plan plan;
    size_t nodes, links, flows;
    in >> plan.duration >> nodes >> links >> flows;
    NS_ABORT_MSG_IF(!in || flows > max_flows, "no plan, or too many flows");
    for (size_t i = 0; i < nodes; ++i) {
        bool forwards;
        in >> forwards;
        plan.forwards.push_back(forwards);
    }
    plan.links.resize(links);
    for (LinkSpec& l : plan.links) {
        QueueSpec& q = l.queue;
        in >> l.ends[0] >> l.ends[1] >> l.rate >> l.delay >> q.kind >> q.limit >> q.ecn_threshold >> q.ecn >>
            q.min_threshold >> q.max_threshold >> q.max_probability >> q.weight >> q.mean_packet_bytes >> q.target >>
            q.interval;
    }
    plan.flows.resize(flows);
    for (FlowSpec& f : plan.flows) {
        in >> f.tcp >> f.from >> f.to >> f.start >> f.size;
        if (f.tcp) {
            in >> f.congestion_control >> f.mss >> f.initial_cwnd >> f.window >> f.min_rto >> f.sack >> f.delayed_ack;
        } else {
            in >> f.rate >> f.packets;
        }
    }
    NS_ABORT_MSG_IF(!in, "the plan is malformed");
    return plan;
}

}  // namespace ns3::reference
