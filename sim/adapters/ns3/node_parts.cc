#include "sim/adapters/ns3/node_parts.h"

#include <malloc.h>
#include <ns3/application.h>
#include <ns3/channel.h>
#include <ns3/ipv4-interface.h>
#include <ns3/ipv4-l3-protocol.h>
#include <ns3/ipv4-list-routing.h>
#include <ns3/ipv6-interface.h>
#include <ns3/ipv6-l3-protocol.h>
#include <ns3/node-list.h>
#include <ns3/node.h>
#include <ns3/pointer.h>
#include <ns3/queue-disc.h>
#include <ns3/queue.h>
#include <ns3/traffic-control-layer.h>

#include "sim/adapters/ns3/images.h"
#include "sim/adapters/ns3/memory_watch.h"

namespace fmsim::sim::adapters {
namespace {

/// As far as ns-3 knows it. The program's own classes seldom tell theirs.
std::size_t size_of(const ns3::Object& object) {
    for (ns3::TypeId type = object.GetInstanceTypeId(); type.HasParent(); type = type.GetParent())
        if (type.GetSize() != std::size_t(-1)) return type.GetSize();
    return 0;
}

/// The last may be left over from an earlier block. If it misleads one rank, the ranks find that they differ.
std::span<const void* const> words_of(const void* block) {
    return {static_cast<const void* const*>(block), malloc_usable_size(const_cast<void*>(block)) / sizeof(void*)};
}

}  // namespace

/// Walks through one node. A part's name is its way from the node, and so the same on every rank.
class NodeParts::Surveyor {
public:
    Surveyor(NodeParts& all, Owner node) : all_(all), node_(node) {}

    void walk(const ns3::Ptr<ns3::Node>& node) {
        const std::string name = std::to_string(node_);
        for (auto aggregates = node->GetAggregateIterator(); aggregates.HasNext();) {
            const auto part = ns3::ConstCast<ns3::Object>(aggregates.Next());
            const std::string type = part->GetInstanceTypeId().GetName();
            // Nix-vector routing empties the caches of all nodes at once.
            add(part, name + type, type.find("NixVector") == std::string::npos ? Use::guarded : Use::listed);
        }
        for (std::uint32_t i = 0; i < node->GetNApplications(); ++i)
            add(node->GetApplication(i), name + 'a' + std::to_string(i), Use::plain);
        const auto control = node->GetObject<ns3::TrafficControlLayer>();
        for (std::uint32_t i = 0; i < node->GetNDevices(); ++i) {
            add_device(node->GetDevice(i), name + 'd' + std::to_string(i));
            if (control)
                add_queue_disc(control->GetRootQueueDiscOnDevice(node->GetDevice(i)), name + 'q' + std::to_string(i));
        }
        if (const auto ipv4 = node->GetObject<ns3::Ipv4L3Protocol>()) add_ipv4(*ipv4, name);
        if (const auto ipv6 = node->GetObject<ns3::Ipv6L3Protocol>())
            for (std::uint32_t i = 0; i < ipv6->GetNInterfaces(); ++i)
                add(ipv6->GetInterface(i), name + 'j' + std::to_string(i), Use::compared);
    }

private:
    enum class Use { listed, guarded, compared, plain };

    void add(const ns3::Ptr<ns3::Object>& object, const std::string& name, Use use) {
        if (!object) return;
        const auto [entry, is_new] = all_.parts_.try_emplace(ns3::PeekPointer(object), Part{node_, object});
        Owner& owner = entry->second.owner;
        const std::vector<std::int32_t>& rank_of = all_.placement_.rank_of;
        if (!is_new && (owner == every_rank || rank_of[owner] == rank_of[node_])) return;
        if (!is_new) owner = every_rank;
        if (is_new && use == Use::plain) all_.plain_parts_.push_back(ns3::PeekPointer(object));
        if (use != Use::listed)
            MemoryWatch::get().watch_part(
                *object, size_of(*object), name,
                {.is_local = is_new && all_.is_local(node_), .is_compared = use != Use::guarded});
    }

    void add_device(const ns3::Ptr<ns3::NetDevice>& device, const std::string& name) {
        const std::string type = device->GetInstanceTypeId().GetName();
        const bool is_wired = type == "ns3::PointToPointNetDevice" || type == "ns3::CsmaNetDevice";
        add(device, name, is_wired ? Use::plain : Use::guarded);
        add(device->GetChannel(), name + 'c', is_wired ? Use::plain : Use::guarded);
        if (type.starts_with("ns3::Lte") && all_.first_with_lte_ == every_rank) all_.first_with_lte_ = node_;
        for (const char* attribute : {"TxQueue", "ReceiveErrorModel"})
            if (ns3::PointerValue part; is_wired && device->GetAttributeFailSafe(attribute, part))
                add(part.Get<ns3::Object>(), name + attribute, Use::plain);
    }

    void add_queue_disc(const ns3::Ptr<ns3::QueueDisc>& disc, const std::string& name) {
        if (!disc) return;
        add(disc, name, Use::compared);
        for (std::size_t i = 0; i < disc->GetNInternalQueues(); ++i)
            add(disc->GetInternalQueue(i), name + 'i' + std::to_string(i), Use::compared);
        // A queue for each flow comes and goes with the traffic, and on the node's own rank only.
        if (disc->GetInstanceTypeId().GetName().starts_with("ns3::Fq")) return;
        for (std::size_t i = 0; i < disc->GetNQueueDiscClasses(); ++i)
            add_queue_disc(disc->GetQueueDiscClass(i)->GetQueueDisc(), name + 'k' + std::to_string(i));
    }

    void add_ipv4(const ns3::Ipv4L3Protocol& ipv4, const std::string& name) {
        for (std::uint32_t i = 0; i < ipv4.GetNInterfaces(); ++i)
            add(ipv4.GetInterface(i), name + 'i' + std::to_string(i), Use::compared);
        const auto list = ns3::DynamicCast<ns3::Ipv4ListRouting>(ipv4.GetRoutingProtocol());
        std::int16_t priority = 0;
        for (std::uint32_t i = 0; list && i < list->GetNRoutingProtocols(); ++i)
            add(list->GetRoutingProtocol(i, priority), name + 'r' + std::to_string(i), Use::guarded);
    }

    NodeParts& all_;
    Owner node_;
};

NodeParts& NodeParts::get() {
    static auto* const never_destroyed = new NodeParts;
    return *never_destroyed;
}

void NodeParts::place(Placement placement, int rank) {
    *this = {};
    placement_ = std::move(placement);
    rank_ = rank;
}

void NodeParts::survey() {
    for (Owner node = 0; node < placement_.rank_of.size(); ++node)
        Surveyor(*this, node).walk(ns3::NodeList::GetNode(node));
}

void NodeParts::release() {
    MemoryWatch::get().forget_parts();
    plain_parts_.clear();
    for (auto& [address, part] : parts_) part.object = nullptr;
}

Owner NodeParts::owner_of(const void* object) const {
    const auto part = parts_.find(object);
    return part == parts_.end() ? every_rank : part->second.owner;
}

Owner NodeParts::owner_of_event(const ns3::EventImpl& event) {
    const std::string_view module = stock_module_of(*reinterpret_cast<const void* const*>(&event));
    if (module.empty()) return every_rank;
    if (module == "lte") return first_with_lte_;
    std::span arguments = words_of(&event).subspan(sizeof(ns3::EventImpl) / sizeof(void*));
    // Newer releases keep them in a std::function: a pointer to them, a spare word, and two pointers to code.
    if (arguments.size() >= 4 && !stock_module_of(arguments[2]).empty() && !stock_module_of(arguments[3]).empty() &&
        std::string_view(typeid(event).name()).find("15EventMemberImpl") != std::string_view::npos)
        arguments = words_of(arguments[0]);
    for (const void* argument : arguments)
        if (const Owner owner = owner_of(argument); owner != every_rank) return owner;
    return every_rank;
}

void NodeParts::describe_attributes(Digest& digest) const {
    for (const ns3::Object* object : plain_parts_) {
        for (ns3::TypeId type = object->GetInstanceTypeId(); type.HasParent(); type = type.GetParent()) {
            for (std::size_t i = 0; i < type.GetAttributeN(); ++i) {
                const auto attribute = type.GetAttribute(i);
                const std::string kind = attribute.checker->GetValueTypeName();
                const auto is_number = [&](const char* name) { return kind == std::string("ns3::") + name + "Value"; };
                if (std::ranges::none_of(std::array{"Time", "DataRate", "Uinteger", "Double", "QueueSize"}, is_number))
                    continue;
                const auto value = attribute.checker->Create();
                if (attribute.accessor->HasGetter() && attribute.accessor->Get(object, *value))
                    digest.add(value->SerializeToString(attribute.checker));
            }
        }
    }
}

void NodeParts::describe_interfaces(Digest& digest) {
    for (auto node = ns3::NodeList::Begin(); node != ns3::NodeList::End(); ++node) {
        const auto ipv4 = (*node)->GetObject<ns3::Ipv4>();
        for (std::uint32_t i = 0; ipv4 && i < ipv4->GetNInterfaces(); ++i) {
            digest.add_numbers(ipv4->IsUp(i), ipv4->IsForwarding(i), ipv4->GetMetric(i));
            for (std::uint32_t j = 0; j < ipv4->GetNAddresses(i); ++j)
                digest.add_numbers(ipv4->GetAddress(i, j).GetLocal().Get());
        }
    }
}

}  // namespace fmsim::sim::adapters
