#include "models/nic/nics.h"

namespace fmsim::models {

bool Nics::advance(Number nic, std::uint32_t connection, Time due) {
    std::vector<Waiting>& waiting = nics_[nic].waiting;
    const auto place = std::ranges::find(waiting, connection, &Waiting::connection);
    if (place->due <= due) return false;
    place->due = due;
    std::push_heap(waiting.begin(), place + 1, std::greater{});
    if (rank_.observer) rank_.observer->on_turn_request(connection, forwarding_.ports.id_of(port(nic)), due);
    return true;
}

void Nics::leave(Number nic, std::uint32_t connection) {
    std::vector<Waiting>& waiting = nics_[nic].waiting;
    std::erase_if(waiting, [&](const Waiting& each) { return each.connection == connection; });
    std::ranges::make_heap(waiting, std::greater{});
}

void Nics::wait_until_drained(Number number) {
    Nic& nic = nics_[number];
    // With classes the port's backlog is also that of others, so the NIC's next packet waits in the queue.
    const QueuedPorts& queued = forwarding_.queued;
    const Time drained = queued.releases_nics() ? queued.busy_until(*nic.port) : forwarding_.drained_at(*nic.port);
    nic.free_at = std::max(nic.free_at, drained);
}

void Nics::follow_rate(const Port& port) {
    // With classes, a NIC waits only for the packet that is leaving, or to be released.
    if (const Number nic = find(port, 0); nic && !forwarding_.queued.releases_nics())
        nics_[nic].free_at = std::min(nics_[nic].free_at, forwarding_.drained_at(port));
}

Nics::Number Nics::on_timer(const Event& event) {
    const Number number = of(forwarding_.ports.of(rank_.here, event.tag), static_cast<std::uint32_t>(event.sequence));
    Nic& nic = nics_[number];
    if (kind_of(event) == Kind::nic_released) {
        nic.free_at = event.time;
        return number;
    }
    if (nic.wake_at != event.time) return 0;
    nic.wake_at = sim::never;
    return number;
}

bool Nics::expects(const Event& saved) const {
    return saved.tag < forwarding_.topology().edges(saved.target).size() &&
           saved.sequence < forwarding_.queued.slots().size();
}

void Nics::archive_nic(Archive& archive, Nic& nic) {
    archive("free_at", nic.free_at);
    archive("wake_at", nic.wake_at);
    archive.list("waiting", nic.waiting, [&](Waiting& waiting) {
        archive.finite("due", waiting.due);
        archive("connection", waiting.connection);
    });
    std::ranges::make_heap(nic.waiting, std::greater{});
}

void Nics::for_nics_of(std::span<const NodeId> nodes, auto visit) {
    if (!any()) return;
    for (const NodeId node : nodes) {
        for (const Port& port : forwarding_.ports.of(node)) {
            for (std::uint32_t slot = 0; slot < forwarding_.queued.slots().size(); ++slot) {
                if (Number& number = numbers_[position_of(port, slot)]) visit(node, number);
            }
        }
    }
}

void Nics::save(const NodeArchives& archives) {
    for_nics_of(archives.nodes(), [&](NodeId node, Number number) {
        archives.group(node, "nic", [&](Archive& archive) {
            PortId id = forwarding_.ports.id_of(port(number));
            archive("port", id);
            archive("slot", nics_[number].slot);
            archive_nic(archive, nics_[number]);
        });
    });
}

void Nics::release(std::span<const NodeId> nodes) {
    for_nics_of(nodes, [&](NodeId, Number& number) {
        nics_[number] = {};
        nics_.give_back(std::exchange(number, 0));
    });
    nics_.shrink();
}

void Nics::follow_ports() {
    if (!any()) return;
    const std::size_t slots = forwarding_.queued.slots().size();
    const std::span<Port> ports = forwarding_.ports.all();
    numbers_.resize(ports.size() * slots);
    for (std::size_t position = 0; position < numbers_.size(); ++position) {
        if (numbers_[position]) nics_[numbers_[position]].port = &ports[position / slots];
    }
}

Nics::Number Nics::load_one(Archive& archive) {
    PortId id = none;
    std::uint32_t slot = none;
    archive("port", id);
    archive("slot", slot);
    archive.require(slot < forwarding_.queued.slots().size());
    if (!rank_.owns_saved_port(id)) return 0;
    archive.require(!find(forwarding_.ports.find(id), slot));
    const Number number = of(forwarding_.ports.find(id), slot);
    archive_nic(archive, nics_[number]);
    return number;
}

}  // namespace fmsim::models
