#include "models/run/rank.h"

#include <cstring>

namespace fmsim::models {
namespace {

Site& started(Site& site, Time start) {
    site.kernel.start_at(start);
    return site;
}

}  // namespace

Rank::Rank(const NetworkSpec& spec, const Registry& registry, Schedule& schedule, const sim::ProcessGraph& graph,
           const sim::Team& team, Application* application, std::span<const sim::Bytes> saved)
    : site(spec, graph, team.rank(), team.size()),
      fabric(started(site, time_of(saved)), schedule.topology(), schedule.routes(), registry),
      hosts(site, fabric, registry, application),
      sampler(site, fabric, hosts),
      schedule_(schedule) {
    if (saved.empty()) {
        hosts.launcher.schedule_first_starts();
    } else {
        load(saved, team.rank() == 0);
    }
}

[[gnu::always_inline]] inline void Rank::prefetch(const Event& event) {
    schedule_.routes().prefetch(event.destination);
}

[[gnu::always_inline]] inline Port* Rank::prepare(const Event& event) {
    if (!is_packet(event.kind)) [[unlikely]] {
        if (event.kind == Kind::port_free) fabric.held.prefetch_next_packet(event.port);
        return nullptr;
    }
    if (event.destination == event.target) {
        __builtin_prefetch(fabric.sole_port(event.target));
        hosts.prefetch(event);
        return nullptr;
    }
    Port* port = fabric.foresee_port(event);
    __builtin_prefetch(port);
    if (fabric.held.any() && port) fabric.held.prefetch(*port);
    return port;
}

[[gnu::always_inline]] inline void Rank::handle(const Event& event, Port* onward) {
    site.here = event.target;
    if (onward) [[likely]]
        return fabric.send_by(*onward, event);
    if (!is_packet(event.kind)) return handle_other(event);
    if (event.destination == event.target) return hosts.deliver(event);
    fabric.forward(event);
}

void Rank::handle_other(const Event& event) {
    switch (event.kind) {
        case Kind::port_free:
            return fabric.held.on_port_free(event);
        case Kind::pause:
            return fabric.held.on_pause(event);
        case Kind::resume:
            fabric.held.on_resume(event);
            return hosts.on_unpaused(fabric.ports.find(event.port));
        default:
            return hosts.remind(event);
    }
}

bool Rank::is_idle() const {
    return site.kernel.pending() == site.sender_timers && !hosts.has_senders() && fabric.held.packets_held() == 0;
}

Time Rank::next_event() {
    // A change can send a frame or let a flow go on, but only where there is traffic.
    return is_idle() ? sim::never : std::min(site.kernel.next_event_aligned(), schedule_.next_change());
}

Time Rank::run_before(Time limit, std::uint64_t budget) {
    auto& kernel = site.kernel;
    const std::uint64_t began = kernel.events_run();
    while (kernel.reached() < limit && kernel.events_run() - began < budget && !(limit == sim::never && is_idle())) {
        if (schedule_.next_change() == kernel.reached())
            schedule_.apply(kernel.reached(), [this](std::size_t change) { change_link(change); });
        if (sampler.is_idle())
            sampler.skip_to(
                std::max(kernel.reached(), std::min({limit, kernel.next_event(), schedule_.next_change()})));
        kernel.run_before(std::min({limit, sampler.due(), schedule_.next_change()}), budget, *this);
        if (kernel.reached() == sampler.due()) sampler.take();
        if (kernel.next_event() == sim::never && std::min(limit, schedule_.next_change()) == sim::never) break;
    }
    return kernel.reached();
}

void Rank::change_link(std::size_t change) {
    const LinkId link = site.spec.changes[change].link;
    for (const PortId id : {2 * link, 2 * link + 1}) {
        site.here = site.spec.source_of(id);
        if (!site.owns(site.here)) continue;
        Port& port = fabric.ports.find(id);
        fabric.held.on_link_change(port, change);
        hosts.on_unpaused(port);
    }
}

// A batch is events, each followed by the used part of its extension if it has one.
Time Rank::take_batch(int rank, sim::Bytes& batch) {
    const auto append = [&](const void* from, std::size_t bytes) {
        batch.insert(batch.end(), static_cast<const std::byte*>(from), static_cast<const std::byte*>(from) + bytes);
    };
    return site.kernel.take_from_outbox(rank, [&](std::span<const Event> events) {
        if (site.extensions.in_use() == 0) return append(events.data(), events.size_bytes());
        for (const Event& event : events) {
            append(&event, sizeof event);
            if (!event.extension) continue;
            append(&site.extensions[event.extension], site.extensions[event.extension].used_bytes());
            site.discard(event);
        }
    });
}

void Rank::receive(int, std::span<const std::byte> batch) {
    for (const std::byte *at = batch.data(), *end = at + batch.size(); at < end;) {
        Event arrived;
        std::memcpy(&arrived, at, sizeof arrived);
        at += sizeof arrived;
        Event& event = site.kernel.accept(arrived);
        if (!std::exchange(event.extension, 0)) continue;
        Extension& extension = site.extend(event);
        std::memcpy(static_cast<void*>(&extension), at, Extension::fixed_bytes);
        std::memcpy(static_cast<void*>(&extension), at, extension.used_bytes());
        at += extension.used_bytes();
    }
}

sim::Bytes Rank::save() {
    Archive archive;
    Time now = site.kernel.reached();
    archive("now", now);
    site.save(archive);
    fabric.save(archive);
    hosts.save(archive);
    sampler.save(archive);
    return archive.finish();
}

Time Rank::time_of(std::span<const sim::Bytes> saved) {
    if (saved.empty()) return {};
    Time now = sim::never;
    Archive{saved[0]}("now", now);
    if (now == sim::never) Archive::refuse();
    return now;
}

void Rank::load(std::span<const sim::Bytes> saved, bool inherits_counts) {
    for (const sim::Bytes& share : saved) {
        Archive archive(share);
        archive.require(time_of({&share, 1}) == site.now());
        site.load(archive, inherits_counts);
        fabric.load(archive);
        hosts.load(archive);
    }
    sampler.load(saved, inherits_counts);
    site.kernel.for_each_pending([&](const Event& event) {
        if (!can_handle(event)) Archive::refuse();
    });
}

bool Rank::can_handle(const Event& saved) {
    if (is_packet(saved.kind)) return site.is_possible_packet(saved, saved.target);
    if (!is_about_held_port(saved.kind)) return hosts.expects(saved);
    return site.spec.leaves(saved.target, saved.port) && fabric.ports.find(saved.port).held;
}

}  // namespace fmsim::models
