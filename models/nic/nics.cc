#include "models/nic/nics.h"

namespace fmsim::models {

void Nics::leave(Number nic, std::uint32_t connection) {
    std::vector<Waiting>& waiting = nics_[nic].waiting;
    std::erase_if(waiting, [&](const Waiting& each) { return each.connection == connection; });
    std::ranges::make_heap(waiting, std::greater{});
}

void Nics::wait_until_drained(Number number) {
    Nic& nic = nics_[number];
    // With classes the port's backlog is also that of others, so the NIC's next packet waits in the queue.
    const Time drained = forwarding_.queued.is_classed() ? nic.port->free_at : forwarding_.drained_at(*nic.port);
    nic.free_at = std::max(nic.free_at, drained);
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

void Nics::save(Archive& archive) {
    for (Number number = 1; number <= nics_.in_use(); ++number) {
        archive.group("nic", [&] {
            archive("port", forwarding_.ports.ledger(port(number)).id);
            archive("slot", nics_[number].slot);
            archive_nic(archive, nics_[number]);
        });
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
