#include "sim/adapters/ns2/crossings.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "sim/adapters/ns2/headers.h"

namespace fmsim::sim::ns2 {
namespace {

struct Label {
    double time;
    std::int64_t uid;
    ObjectId end;
    std::uint32_t bytes;  ///< Of the contents, which follow: the headers' blocks, and then any data.
};

/// A packet has room for the headers of all protocols, over 4 KB, and uses a few. So only blocks that are not all zero
/// travel.
constexpr std::uint32_t block_bytes = 64;

/// Each follows its offset. After the last comes one of these.
constexpr std::uint32_t end_with_data = ~0U, end_without_data = ~1U;

bool is_zero(const std::byte* block) {
    std::array<std::uint64_t, block_bytes / 8> words;
    std::memcpy(words.data(), block, block_bytes);
    return (words[0] | words[1] | words[2] | words[3] | words[4] | words[5] | words[6] | words[7]) == 0;
}

std::string_view as_text(const std::byte* bytes, std::size_t length) {
    return {reinterpret_cast<const char*>(bytes), length};
}

}  // namespace

void Crossings::find_headers() {
    const std::vector<bool> used = bytes_in_use(world_.tcl, world_.host.header_bytes());
    if (used.size() < block_bytes) return world_.peers.refuse("the script's packets have no common header");
    // The last block may overlap the one before it.
    const auto last = static_cast<std::uint32_t>(used.size() - block_bytes);
    for (std::uint32_t at = 0; at < used.size(); at += used[at] ? block_bytes : 1)
        if (used[at]) blocks_.push_back(std::min(at, last));
    contents_.resize((blocks_.size() + 1) * (sizeof(std::uint32_t) + block_bytes));
}

void Crossings::wrap(const Packet& packet, ObjectId end) {
    const Host& host = world_.host;
    if (packet.data && !host.is_plain_bytes(*packet.data))
        world_.peers.refuse("a packet with an application's object in it would cross between ranks");
    if (host.encapsulates(packet)) world_.peers.refuse("an encapsulated packet would cross between ranks");
    if (packet.other_references > 0) world_.peers.refuse("a packet that others share would cross between ranks");
    // The receiving end would hand it back to the sender's traces and monitors.
    if (host.time_to_live(packet) <= 1) world_.peers.refuse("a packet's TTL runs out on a link between ranks");

    Batch& batch = leaving_[world_.placement->rank(world_.objects[end])];
    batch.earliest = std::min(batch.earliest, packet.time);
    char* next = contents_.data();
    const auto add = [&](const void* bytes, std::size_t length) {
        std::memcpy(next, bytes, length);
        next += length;
    };
    for (const std::uint32_t offset : blocks_) {
        if (is_zero(packet.headers + offset)) continue;
        add(&offset, sizeof offset);
        add(packet.headers + offset, block_bytes);
    }
    add(packet.data ? &end_with_data : &end_without_data, sizeof end_with_data);
    const std::string_view headers(contents_.data(), next);
    const std::string_view data = packet.data ? as_text(packet.data->bytes, packet.data->length) : "";
    pack(batch.packets, Label{packet.time, packet.uid, end, static_cast<std::uint32_t>(headers.size() + data.size())});
    batch.packets += headers;
    if (packet.data) batch.packets += data;
}

void Crossings::pack_news(std::string& message, int to) {
    pack_text(message, leaving_[to].packets);
    leaving_[to].packets.clear();
    leaving_[to].earliest = Batch{}.earliest;
}

void Crossings::take_news(Unpacker& message, int from) {
    for (Unpacker packets(message.take_text()); !packets.empty();) {
        const auto label = packets.take<Label>();
        if (free_tickets_.empty()) {
            free_tickets_.push_back(static_cast<EventQueue::Ticket>(arrivals_.size()));
            arrivals_.emplace_back();
        }
        Arrival& arrival = arrivals_[free_tickets_.back()];
        arrival.end = label.end;
        arrival.contents = packets.take_bytes(label.bytes);
        arrived_[from].push_back({label.time, label.uid, free_tickets_.back()});
        free_tickets_.pop_back();
    }
}

Packet& Crossings::take_first() {
    const EventQueue::Slot slot = queued_[taken_++];
    const Arrival& arrival = arrivals_[slot.ticket];
    Packet& packet = world_.host.new_packet();
    for (const std::uint32_t offset : blocks_) std::memset(packet.headers + offset, 0, block_bytes);
    Unpacker contents(arrival.contents);
    std::uint32_t offset = 0;
    while ((offset = contents.take<std::uint32_t>()) < end_without_data)
        std::memcpy(packet.headers + offset, contents.take_bytes(block_bytes).data(), block_bytes);
    if (offset == end_with_data) world_.host.give_data(packet, std::as_bytes(std::span(contents.rest())));

    const Object& end = world_.objects[arrival.end];
    packet.tag = end.site;
    packet.handler = handler_of(end.address);
    packet.time = slot.time;
    packet.uid = slot.uid;
    free_tickets_.push_back(slot.ticket);
    return packet;
}

double Crossings::earliest() const {
    double time = std::ranges::min_element(leaving_, {}, &Batch::earliest)->earliest;
    for (const auto& slots : arrived_)
        for (const EventQueue::Slot& slot : slots) time = std::min(time, slot.time);
    return first() ? std::min(time, first()->time) : time;
}

void Crossings::admit(const SerialOrder& order) {
    if (taken_ > queued_.size() / 2)
        queued_.erase(queued_.begin(), queued_.begin() + static_cast<std::ptrdiff_t>(std::exchange(taken_, 0)));
    const std::ptrdiff_t before = std::ssize(queued_);
    for (int from = 0; from < std::ssize(arrived_); ++from)
        std::erase_if(arrived_[from], [&](const EventQueue::Slot& slot) {
            const auto uid = order.true_uid(from, slot.uid);
            if (uid) queued_.push_back({slot.time, *uid, slot.ticket});
            return uid.has_value();
        });
    const auto added = queued_.begin() + before;
    if (added == queued_.end()) return;
    if (!std::is_sorted(added, queued_.end())) std::sort(added, queued_.end());
    const auto later = std::upper_bound(queued_.begin() + static_cast<std::ptrdiff_t>(taken_), added, *added);
    std::inplace_merge(later, added, queued_.end());
}

}  // namespace fmsim::sim::ns2
