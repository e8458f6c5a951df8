#include "models/link/scale_up_links.h"

#include <algorithm>
#include <stdexcept>

namespace fmsim::models {
namespace {

sim::Uint128 picoseconds_for(std::uint64_t bytes, BitRate rate) {
    return (sim::Uint128{bytes} * picobits_per_byte + rate.bits_per_second - 1) / rate.bits_per_second;
}

}  // namespace

ScaleUpLinks::ScaleUpLinks(RankContext& rank, const Topology& topology, RateSchedule& rates)
    : rank_(rank), topology_(topology), rates_(rates), gpus_(rank.spec.scale_up_ports.size()) {}

Time ScaleUpLinks::occupy(Way& way, PortId port, std::uint64_t bytes) {
    const Time start = std::max(way.free_at, rank_.now());
    // With this and the limit on a link's delay, no sum of times can wrap.
    if (start > sim::max_time) throw std::overflow_error("a link within a server is busy past the limit of 53 days");
    way.free_at = rates_.sent_by(port, start, bytes);
    ++way.chunks;
    way.bytes += bytes;
    return start;
}

ScaleUpLinks::Crossing ScaleUpLinks::cross(NodeId from, NodeId to, std::uint64_t bytes) {
    Way &out = gpus_[from].out, &in = gpus_[to].in;
    occupy(out, port_from(from), bytes);
    // A slow sender's chunk takes only its share of the way in, which others use in its gaps.
    const Time admitted = occupy(in, port_to(to), bytes);
    return {admitted, std::min(std::max(out.free_at, in.free_at), sim::max_time + Time{1}) + delay(from, to)};
}

Time ScaleUpLinks::delay(NodeId from, NodeId to) const {
    return topology_.profile_of(port_from(from)).delay + topology_.profile_of(port_to(to)).delay;
}

Time ScaleUpLinks::sending_time(NodeId from, NodeId to, std::uint64_t bytes, std::uint64_t chunk_bytes) const {
    const BitRate rate{std::min(topology_.profile_of(port_from(from)).rate.bits_per_second,
                                topology_.profile_of(port_to(to)).rate.bits_per_second)};
    return clamped_time(bytes / chunk_bytes * picoseconds_for(chunk_bytes, rate) +
                        picoseconds_for(bytes % chunk_bytes, rate));
}

sim::Uint128 ScaleUpLinks::picobits_left(const Way& way, PortId port, Time time) const {
    return way.free_at > time ? rates_.picobits_between(port, time, way.free_at) : 0;
}

void ScaleUpLinks::change_unforeseen(const LinkChange& change) {
    const LinkSpec& link = rank_.spec.links[change.link];
    const NodeId gpu = rank_.spec.nodes[link.a] == Role::nvswitch ? link.b : link.a;
    const Time now = rank_.now();
    const auto bytes_left = [&](const Way& way, PortId port) {
        return static_cast<std::uint64_t>(picobits_left(way, port, now) / picobits_per_byte);
    };
    auto& [out, in] = gpus_[gpu];
    const std::uint64_t to_leave = bytes_left(out, port_from(gpu)), to_enter = bytes_left(in, port_to(gpu));
    rates_.add(change);
    if (out.free_at > now) out.free_at = rates_.sent_by(port_from(gpu), now, to_leave);
    if (in.free_at > now) in.free_at = rates_.sent_by(port_to(gpu), now, to_enter);
}

ScaleUpLinks::Sent ScaleUpLinks::sent_by(PortId port, Time time) const {
    const NetworkSpec& spec = rank_.spec;
    const bool is_way_in = spec.nodes[spec.source_of(port)] == Role::nvswitch;
    const Way& way = is_way_in ? gpus_[spec.peer_of(port)].in : gpus_[spec.source_of(port)].out;
    // Sending times round up, so what seems to be left can be a little more than there is.
    const sim::Uint128 left = std::min(picobits_left(way, port, time), sim::Uint128{way.bytes} * picobits_per_byte);
    return {way.chunks, way.bytes - static_cast<std::uint64_t>(left / picobits_per_byte),
            static_cast<std::uint64_t>(left % picobits_per_byte)};
}

PortResult ScaleUpLinks::result(PortId port, Time end) const {
    const Sent sent = sent_by(port, end);
    return {.packets = sent.chunks, .bytes = sent.bytes};
}

std::uint64_t ScaleUpLinks::hops() const {
    std::uint64_t hops = 0;
    for (const Gpu& gpu : gpus_) hops += gpu.out.chunks + gpu.in.chunks;
    return hops;
}

void ScaleUpLinks::archive_gpu(Archive& archive, Gpu& gpu) {
    for (const auto& [name, way] : {std::pair{"out", &gpu.out}, std::pair{"in", &gpu.in}}) {
        archive.group(name, [&, way = way] {
            archive.finite("free_at", way->free_at);
            archive("chunks", way->chunks);
            archive("bytes", way->bytes);
        });
    }
}

void ScaleUpLinks::save(const NodeArchives& archives) {
    if (gpus_.empty()) return;
    for (NodeId node : archives.nodes()) {
        if (gpus_[node].out.chunks + gpus_[node].in.chunks == 0) continue;
        archives.group(node, "scale_up_link", [&](Archive& archive) {
            archive("gpu", node);
            archive_gpu(archive, gpus_[node]);
        });
    }
}

void ScaleUpLinks::load(Archive& archive) {
    archive.each("scale_up_link", [&] {
        NodeId node = none;
        archive("gpu", node);
        if (!rank_.owns_saved(node)) return;
        archive.require(rank_.spec.nvswitch_of(node) != none);
        archive_gpu(archive, gpus_[node]);
    });
}

void ScaleUpLinks::release(std::span<const NodeId> nodes) {
    if (gpus_.empty()) return;
    for (const NodeId node : nodes) gpus_[node] = {};
}

}  // namespace fmsim::models
