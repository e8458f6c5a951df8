#include "sim/adapters/ns2/crossings.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace fmsim::sim::ns2 {
namespace {

struct Label {
    double time;
    std::int64_t uid;
    ObjectId end;
    bool has_data;
};

/// A packet has room for the headers of all protocols, over 4 KB, and uses a few. So only blocks that are not all zero
/// travel, each after its offset.
constexpr std::size_t block_bytes = 64;
constexpr std::uint32_t end_of_blocks = ~0U;

bool is_zero(const std::byte* block) {
    std::array<std::uint64_t, block_bytes / 8> words;
    std::memcpy(words.data(), block, block_bytes);
    return (words[0] | words[1] | words[2] | words[3] | words[4] | words[5] | words[6] | words[7]) == 0;
}

std::string_view as_text(const std::byte* bytes, std::size_t length) {
    return {reinterpret_cast<const char*>(bytes), length};
}

}  // namespace

void Crossings::send(Packet& packet, ObjectId end) {
    const Host& host = world_.host;
    if (packet.data && !host.is_plain_bytes(*packet.data))
        world_.peers.refuse("a packet with an application's object in it would cross between ranks");
    if (host.encapsulates(packet)) world_.peers.refuse("an encapsulated packet would cross between ranks");
    if (packet.other_references > 0) world_.peers.refuse("a packet that others share would cross between ranks");
    // The receiving end would hand it back to the sender's traces and monitors.
    if (host.time_to_live(packet) <= 1) world_.peers.refuse("a packet's TTL runs out on a link between ranks");

    Batch& batch = leaving_[world_.placement->rank(world_.objects[end])];
    batch.earliest = std::min(batch.earliest, packet.time);
    pack(batch.packets, Label{packet.time, packet.uid, end, packet.data != nullptr});
    if (packet.data) pack_text(batch.packets, as_text(packet.data->bytes, packet.data->length));
    const std::size_t length = host.header_bytes();
    for (std::size_t at = 0; at < length; at += block_bytes) {
        if (at + block_bytes <= length && is_zero(packet.headers + at)) continue;
        pack(batch.packets, static_cast<std::uint32_t>(at));
        pack_text(batch.packets, as_text(packet.headers + at, std::min(block_bytes, length - at)));
    }
    pack(batch.packets, end_of_blocks);
    packet.uid = 0;
    host.free(&packet);
}

void Crossings::pack_news(std::string& message, int to) {
    pack_text(message, leaving_[to].packets);
    leaving_[to].packets.clear();
    leaving_[to].earliest = Batch{}.earliest;
}

void Crossings::take_news(Unpacker& message, int from) {
    for (Unpacker packets(message.take_text()); !packets.empty();) {
        const auto label = packets.take<Label>();
        const auto data = std::as_bytes(std::span(label.has_data ? packets.take_text() : std::string_view()));
        Packet& packet = *world_.host.new_packet(label.has_data ? &data : nullptr);
        for (std::uint32_t at = 0; (at = packets.take<std::uint32_t>()) != end_of_blocks;) {
            const std::string_view block = packets.take_text();
            std::memcpy(packet.headers + at, block.data(), block.size());
        }
        const Object& end = world_.objects[label.end];
        packet.tag = end.site;
        packet.handler = handler_of(end.address);
        packet.time = label.time;
        packet.uid = label.uid;
        arrived_[from].push_back(&packet);
    }
}

double Crossings::earliest() const {
    double time = std::ranges::min_element(leaving_, {}, &Batch::earliest)->earliest;
    for (const auto& packets : arrived_)
        for (const Packet* packet : packets) time = std::min(time, packet->time);
    return time;
}

void Crossings::admit(const SerialOrder& order, EventQueue& queue) {
    for (int from = 0; from < std::ssize(arrived_); ++from)
        std::erase_if(arrived_[from], [&](Packet* packet) {
            const auto uid = order.true_uid(from, packet->uid);
            if (!uid) return false;
            packet->uid = *uid;
            queue.push(*packet);
            return true;
        });
}

}  // namespace fmsim::sim::ns2
