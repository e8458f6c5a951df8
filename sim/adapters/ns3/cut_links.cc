#include "sim/adapters/ns3/cut_links.h"

#include <ns3/node-list.h>
#include <ns3/node.h>
#include <ns3/point-to-point-channel.h>

#include "sim/adapters/ns3/flow_monitors.h"
#include "sim/adapters/ns3/simulator.h"
#include "sim/adapters/ns3/type_names.h"
#include "sim/adapters/ns3/virtual_calls.h"

namespace fmsim::sim::adapters {
namespace {

/// Followed by the names of new types, and then the packet.
struct Header {
    EventKey arrival;
    flow_monitors::Record record;
    std::uint32_t node;
    std::uint32_t device;
};

ns3::EventImpl* make_arrival(const ns3::Ptr<ns3::PointToPointNetDevice>& device, const ns3::Ptr<ns3::Packet>& packet) {
    return ns3::MakeEvent(&ns3::PointToPointNetDevice::Receive, device, packet);
}

}  // namespace

void CutLinks::add(const EventKey& arrival, const ns3::PointToPointNetDevice& device, const ns3::Packet& packet) {
    const std::uint32_t length = packet.GetSerializedSize();
    aligned_.resize(length / 4 + 1);
    if (packet.Serialize(reinterpret_cast<std::uint8_t*>(aligned_.data()), length) == 0)
        fall_back("ns-3 cannot serialise a packet for another rank");
    batch_ += bytes_of(Header{arrival, flow_monitors::release(packet), device.GetNode()->GetId(), device.GetIfIndex()});
    put_part(batch_, type_names::since(types_told_));
    put_part(batch_, {reinterpret_cast<const char*>(aligned_.data()), length});
    earliest_ = std::min(earliest_, arrival.ticks);
}

std::string CutLinks::take() {
    earliest_ = ~std::uint64_t{0};
    return std::exchange(batch_, {});
}

void CutLinks::receive(std::string_view batch, const std::function<std::uint64_t(std::uint64_t)>& final_number,
                       EventQueue& events) {
    for (Reader reader(batch); !reader.empty();) {
        auto header = reader.take<Header>();
        type_names::reserve(reader.take_part());
        const std::string_view bytes = reader.take_part();
        if (!NodeParts::get().is_local(header.node)) continue;
        aligned_.resize(bytes.size() / 4 + 1);
        std::memcpy(aligned_.data(), bytes.data(), bytes.size());
        const auto packet = ns3::Create<ns3::Packet>(reinterpret_cast<const std::uint8_t*>(aligned_.data()),
                                                     static_cast<std::uint32_t>(bytes.size()), true);
        const auto device = ns3::NodeList::GetNode(header.node)->GetDevice(header.device);
        flow_monitors::adopt(header.record);
        header.arrival.parent = final_number(header.arrival.parent);
        const ns3::Ptr arrival(make_arrival(ns3::StaticCast<ns3::PointToPointNetDevice>(device), packet), false);
        events.add(EventQueue::of_nodes, header.arrival, header.node, header.node, ns3::PeekPointer(arrival));
    }
}

// PointToPointChannel::TransmitStart
FMSIM_REPLACE_VIRTUAL(
    _ZN3ns319PointToPointChannel13TransmitStartENS_3PtrIKNS_6PacketEEENS1_INS_21PointToPointNetDeviceEEENS_4TimeE, bool,
    ns3::PointToPointChannel* channel, const ns3::Ptr<const ns3::Packet>& packet,
    const ns3::Ptr<ns3::PointToPointNetDevice>& source, const ns3::Time& duration) {
    const auto& destination = channel->m_link[source == channel->m_link[0].m_src ? 0 : 1].m_dst;
    Simulator* simulator = Simulator::placed();
    const ns3::Time delay = duration + channel->m_delay;
    if (!simulator || !simulator->transmit(*packet, *destination, destination->m_node->m_id, delay))
        return FMSIM_ORIGINAL(
            _ZN3ns319PointToPointChannel13TransmitStartENS_3PtrIKNS_6PacketEEENS1_INS_21PointToPointNetDeviceEEENS_4TimeE)(
            channel, packet, source, duration);
    channel->m_txrxPointToPoint(packet, source, destination, duration, delay);
    return true;
}

}  // namespace fmsim::sim::adapters
