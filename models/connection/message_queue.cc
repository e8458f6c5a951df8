#include "models/connection/message_queue.h"

#include <algorithm>

namespace fmsim::models {
namespace {

std::uint64_t first_packet_of(const PostedMessage& message) { return message.label.first_packet; }

bool is_cut_into(const MessageLabel& label, std::uint32_t payload_bytes) {
    return label.is_possible() && label.packets == (label.bytes - 1) / payload_bytes + 1;
}

}  // namespace

void SendQueue::push(PostedMessage message, std::uint32_t payload_bytes) {
    MessageLabel& label = message.label;
    label.packets = (label.bytes - 1) / payload_bytes + 1;
    label.first_packet = std::exchange(end_packet_, end_packet_ + label.packets);
    label.first_byte = std::exchange(end_byte_, end_byte_ + label.bytes);
    label.ordinal = pushed_++;
    messages_.push_back(message);
}

void SendQueue::pop() {
    if (2 * ++first_ < messages_.size()) return;
    messages_.erase(messages_.begin(), messages_.begin() + static_cast<std::ptrdiff_t>(first_));
    started_ -= std::exchange(first_, 0);
}

PostedMessage* SendQueue::search(std::uint64_t packet) {
    const auto waiting = std::span(messages_).subspan(first_);
    const auto after = std::ranges::upper_bound(waiting, packet, {}, first_packet_of);
    return after != waiting.begin() && after[-1].label.holds(packet) ? &after[-1] : nullptr;
}

void SendQueue::archive(Archive& archive, std::uint32_t payload_bytes) {
    messages_.erase(messages_.begin(), messages_.begin() + static_cast<std::ptrdiff_t>(first_));
    started_ -= std::exchange(first_, 0);
    archive.list("posted", messages_, [&](PostedMessage& message) {
        archive("label", message.label);
        archive("sent_packets", message.sent_packets);
        archive("retransmits", message.retransmits);
        archive("timeouts", message.timeouts);
        archive("is_signaled", message.is_signaled);
        archive.require(is_cut_into(message.label, payload_bytes));
    });
    archive("started", started_);
    archive("end_packet", end_packet_);
    archive("end_byte", end_byte_);
    archive("pushed", pushed_);
    archive.require(started_ <= messages_.size());
    for (std::size_t i = 0; i < messages_.size(); ++i) {
        archive.require(messages_[i].label.end_packet() ==
                        (i + 1 < messages_.size() ? first_packet_of(messages_[i + 1]) : end_packet_));
    }
}

void ReceiveQueue::learn(const MessageLabel& label) {
    const auto place = std::ranges::lower_bound(messages_, label.first_packet, {},
                                                [](const Incoming& known) { return known.label.first_packet; });
    if (place == messages_.end() || place->label.first_packet != label.first_packet) messages_.insert(place, {label});
}

const MessageLabel* ReceiveQueue::answered_by(std::uint64_t received) const {
    for (const Incoming& message : messages_) {
        if (message.label.holds(received - 1)) return &message.label;
    }
    return earlier_.empty() ? nullptr : &earlier_.front();
}

void ReceiveQueue::archive(Archive& archive, std::uint32_t payload_bytes) {
    archive("earlier", earlier_);
    archive.require(earlier_.empty() || is_cut_into(earlier_.front(), payload_bytes));
    archive.list("incoming", messages_, [&](Incoming& message) {
        archive("label", message.label);
        archive("reported_packets", message.reported_packets);
        archive.require(is_cut_into(message.label, payload_bytes));
    });
}

}  // namespace fmsim::models
