#include "sim/adapters/ns3/flow_books.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace fmsim::sim::adapters {
namespace {

using AddressBytes = std::array<std::uint8_t, 16>;
using Numbers = std::map<ns3::FlowId, ns3::FlowId>;

class Writer {
public:
    template <class Value>
    void put(const Value& value) {
        text.append(reinterpret_cast<const char*>(&value), sizeof(value));
    }
    template <class Number>
    void sum(const Number& number) {
        put(number);
    }
    void sum(const ns3::Time& time) { put(time.GetTimeStep()); }
    template <class Number>
    void sum(const std::vector<Number>& numbers) {
        put(numbers.size());
        for (const Number number : numbers) put(number);
    }
    void extremes(const ns3::Time& least, const ns3::Time& most) {
        sum(least);
        sum(most);
    }
    template <class Map, class Visit>
    void by_flow(Map& map, Visit visit) {
        put(map.size());
        for (auto& [id, value] : map) {
            put(id);
            visit(value);
        }
    }

    std::string text;
};

/// Reads what a Writer wrote, and adds it to what is there.
class Adder {
public:
    Adder(std::string_view text, const Numbers& numbers) : text_(text), numbers_(&numbers) {}

    template <class Value>
    Value take() {
        Value value;
        std::memcpy(static_cast<void*>(&value), text_.data(), sizeof(value));
        text_.remove_prefix(sizeof(value));
        return value;
    }
    ns3::FlowId take_flow() { return numbers_->at(take<ns3::FlowId>()); }
    template <class Number>
    void sum(Number& number) {
        number += take<Number>();
    }
    void sum(ns3::Time& time) { time += ns3::Time(take<std::int64_t>()); }
    template <class Number>
    void sum(std::vector<Number>& numbers) {
        const auto count = take<std::size_t>();
        numbers.resize(std::max(numbers.size(), count));
        for (std::size_t i = 0; i < count; ++i) sum(numbers[i]);
    }
    void extremes(ns3::Time& least, ns3::Time& most) {
        const ns3::Time other_least(take<std::int64_t>());
        least = is_new_flow_ ? other_least : std::min(least, other_least);
        most = std::max(most, ns3::Time(take<std::int64_t>()));
    }
    template <class Map, class Visit>
    void by_flow(Map& map, Visit visit) {
        for (auto left = take<std::size_t>(); left > 0; --left) {
            const auto [flow, is_new] = map.try_emplace(take_flow());
            is_new_flow_ = is_new;
            visit(flow->second);
        }
    }

private:
    std::string_view text_;
    const Numbers* numbers_;
    bool is_new_flow_ = false;
};

[[noreturn]] void refuse(const char* where) {
    throw std::runtime_error(std::string("FlowMonitor follows a flow that ") + where + " on two ranks");
}

/// Nearly every figure is a sum, the first and last times too: one rank sends a flow, one receives it, and the rest
/// hold 0.
template <class Archive>
void visit_figures(Archive& archive, FlowBooks& books) {
    const auto sum = [&](auto&... figures) { (archive.sum(figures), ...); };
    archive.by_flow(books.stats, [&](auto& flow) {
        const auto received_before = flow.rxPackets;
        sum(flow.timeFirstTxPacket, flow.timeFirstRxPacket, flow.timeLastTxPacket, flow.timeLastRxPacket, flow.delaySum,
            flow.jitterSum, flow.lastDelay, flow.txBytes, flow.rxBytes, flow.txPackets, flow.rxPackets,
            flow.lostPackets, flow.timesForwarded, flow.packetsDropped, flow.bytesDropped,
            flow.delayHistogram.m_histogram, flow.jitterHistogram.m_histogram, flow.packetSizeHistogram.m_histogram,
            flow.flowInterruptionsHistogram.m_histogram);
        // From ns-3.43.
        if constexpr (requires { flow.minDelay; }) archive.extremes(flow.minDelay, flow.maxDelay);
        if (received_before > 0 && flow.rxPackets > received_before) refuse("ends");
    });
    for (ns3::FlowProbe::Stats& probe : books.probes)
        archive.by_flow(probe, [&](ns3::FlowProbe::FlowStats& flow) {
            sum(flow.packetsDropped, flow.bytesDropped, flow.delayFromFirstProbeSum, flow.bytes, flow.packets);
        });
}

template <class Classifier>
void write_flows(Writer& writer, const FlowBooks::Flows<Classifier>& flows, const Births& births) {
    writer.put(flows.ids.size());
    for (const auto& [tuple, id] : flows.ids) {
        AddressBytes source{};
        AddressBytes destination{};
        tuple.sourceAddress.Serialize(source.data());
        tuple.destinationAddress.Serialize(destination.data());
        const auto put = [&](const auto&... values) { (writer.put(values), ...); };
        put(id, births.at(id), source, destination, tuple.protocol, tuple.sourcePort, tuple.destinationPort,
            flows.packets.at(id), flows.dscp_counts.at(id).size());
        for (const auto& [dscp, count] : flows.dscp_counts.at(id)) put(dscp, count);
    }
}

/// Stock ns-3 numbers each classifier's flows from 1, in the order of their first packets.
template <class Classifier>
void read_flows(std::vector<Adder>& ranks, FlowBooks::Flows<Classifier>& total, Numbers& numbers) {
    using Address = decltype(Classifier::FiveTuple::sourceAddress);
    using Dscp = typename decltype(total.dscp_counts)::mapped_type::key_type;
    FlowBooks::Flows<Classifier> all;
    std::map<std::pair<Births::mapped_type, ns3::FlowId>, typename Classifier::FiveTuple> by_birth;
    for (Adder& rank : ranks) {
        for (auto left = rank.take<std::size_t>(); left > 0; --left) {
            const auto id = rank.take<ns3::FlowId>();
            const auto birth = rank.take<Births::mapped_type>();
            const typename Classifier::FiveTuple tuple{Address::Deserialize(rank.take<AddressBytes>().data()),
                                                       Address::Deserialize(rank.take<AddressBytes>().data()),
                                                       rank.take<std::uint8_t>(), rank.take<std::uint16_t>(),
                                                       rank.take<std::uint16_t>()};
            if (all.ids.emplace(tuple, id).first->second != id) refuse("starts");
            by_birth[{birth, id}] = tuple;
            // All ranks know a flow that began before the run, and its sender has counted furthest.
            all.packets[id] = std::max(all.packets[id], rank.take<ns3::FlowPacketId>());
            for (auto kinds = rank.take<std::size_t>(); kinds > 0; --kinds) {
                auto& count = all.dscp_counts[id][rank.take<Dscp>()];
                count = std::max(count, rank.take<std::uint32_t>());
            }
        }
    }
    for (ns3::FlowId number = 0; const auto& [birth, tuple] : by_birth) {
        const ns3::FlowId id = birth.second;
        total.ids[tuple] = numbers[id] = ++number;
        total.packets[number] = all.packets[id];
        total.dscp_counts[number] = all.dscp_counts[id];
    }
}

template <class Classifier>
void swap_flows(FlowBooks::Flows<Classifier>& flows, ns3::FlowClassifier* any) {
    auto* classifier = dynamic_cast<Classifier*>(any);
    if (!classifier) return;
    flows.ids.swap(classifier->m_flowMap);
    flows.packets.swap(classifier->m_flowPktIdMap);
    flows.dscp_counts.swap(classifier->m_flowDscpMap);
}

/// As the monitor does when it first meets a flow.
void set_bin_widths(ns3::FlowMonitor::FlowStats& stats, const ns3::FlowMonitor& monitor) {
    stats.delayHistogram.m_binWidth = monitor.m_delayBinWidth;
    stats.jitterHistogram.m_binWidth = monitor.m_jitterBinWidth;
    stats.packetSizeHistogram.m_binWidth = monitor.m_packetSizeBinWidth;
    stats.flowInterruptionsHistogram.m_binWidth = monitor.m_flowInterruptionsBinWidth;
}

}  // namespace

void FlowBooks::swap_with(ns3::FlowMonitor& monitor) {
    for (const auto& classifier : monitor.m_classifiers) {
        swap_flows(ipv4, ns3::PeekPointer(classifier));
        swap_flows(ipv6, ns3::PeekPointer(classifier));
    }
    stats.swap(monitor.m_flowStats);
    tracked.swap(monitor.m_trackedPackets);
    probes.resize(monitor.m_flowProbes.size());
    for (std::size_t i = 0; i < probes.size(); ++i) probes[i].swap(monitor.m_flowProbes[i]->m_stats);
}

std::string FlowBooks::encode(const Births& births) {
    Writer writer;
    write_flows(writer, ipv4, births);
    write_flows(writer, ipv6, births);
    visit_figures(writer, *this);
    writer.put(tracked.size());
    for (const auto& [key, packet] : tracked) {
        writer.put(key.first);
        writer.put(key.second);
        writer.sum(packet.firstSeenTime);
        writer.sum(packet.lastSeenTime);
        writer.sum(packet.timesForwarded);
    }
    return writer.text;
}

FlowBooks FlowBooks::total(const std::vector<std::string>& encoded, const ns3::FlowMonitor& monitor) {
    Numbers numbers;
    std::vector<Adder> ranks;
    for (const std::string& text : encoded) ranks.emplace_back(text, numbers);

    FlowBooks books;
    books.probes.resize(monitor.m_flowProbes.size());
    read_flows(ranks, books.ipv4, numbers);
    read_flows(ranks, books.ipv6, numbers);
    for (Adder& rank : ranks) {
        visit_figures(rank, books);
        for (auto left = rank.take<std::size_t>(); left > 0; --left) {
            const ns3::FlowId flow = rank.take_flow();
            auto& packet = books.tracked[{flow, rank.take<ns3::FlowPacketId>()}];
            rank.sum(packet.firstSeenTime);
            rank.sum(packet.lastSeenTime);
            rank.sum(packet.timesForwarded);
        }
    }
    for (auto& [id, flow] : books.stats) set_bin_widths(flow, monitor);
    return books;
}

}  // namespace fmsim::sim::adapters
