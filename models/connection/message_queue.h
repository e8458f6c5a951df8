// The messages of a connection that persists, at its two ends. They lie end to end in its packets, and each begins a
// new packet.
#pragma once

#include <span>
#include <vector>

#include "models/core/archive.h"
#include "models/core/extension.h"

namespace fmsim::models {

/// A message from when it is posted until it is acknowledged.
struct PostedMessage {
    MessageLabel label;
    std::uint64_t sent_packets = 0;
    std::uint64_t retransmits = 0;
    std::uint64_t timeouts = 0;
    bool is_signaled = false;
};

class SendQueue {
public:
    bool empty() const { return first_ == messages_.size(); }
    PostedMessage& front() { return messages_[first_]; }
    const PostedMessage& back() const { return messages_.back(); }
    std::span<const PostedMessage> all() const { return std::span(messages_).subspan(first_); }
    /// Those whose turn has come, oldest first.
    std::span<const PostedMessage> started() const { return {messages_.data() + first_, started_ - first_}; }
    std::uint64_t end_packet() const { return end_packet_; }
    std::uint64_t end_byte() const { return end_byte_; }

    /// Sets the message's place in the connection.
    void push(PostedMessage message, std::uint32_t payload_bytes);
    void pop();
    /// The next message whose turn has come now that so many packets are sent, or null. Each is given once.
    const PostedMessage* start_next(std::uint64_t sent) {
        return started_ < messages_.size() && messages_[started_].label.first_packet <= sent ? &messages_[started_++]
                                                                                             : nullptr;
    }

    /// Null for a packet of no message that is here.
    PostedMessage* holding(std::uint64_t packet) {
        // Nearly always it is the message that is being sent, or the one that is being acknowledged.
        if (started_ > first_ && messages_[started_ - 1].label.holds(packet)) return &messages_[started_ - 1];
        return !empty() && front().label.holds(packet) ? &front() : search(packet);
    }

    void archive(Archive& archive, std::uint32_t payload_bytes);

private:
    PostedMessage* search(std::uint64_t packet);

    /// Those before `first_` are done. A deque would take ten times the memory for one message.
    std::vector<PostedMessage> messages_;
    std::size_t first_ = 0;
    std::size_t started_ = 0;
    std::uint64_t end_packet_ = 0;
    std::uint64_t end_byte_ = 0;
    std::uint64_t pushed_ = 0;
};

/// The messages of which a labelled packet has come, and that are not yet whole.
class ReceiveQueue {
public:
    struct Incoming {
        MessageLabel label;
        std::uint64_t reported_packets = 0;
    };

    /// For a message that is not whole.
    void learn(const MessageLabel& label);
    /// The message that the packets received in order have reached, or null if it is not known.
    Incoming* current(std::uint64_t received) {
        return !messages_.empty() && messages_.front().label.first_packet < received ? &messages_.front() : nullptr;
    }
    void pop() { messages_.erase(messages_.begin()); }
    bool empty() const { return messages_.empty(); }
    std::span<const Incoming> all() const { return messages_; }

    /// These two are for captures. The first keeps the latest message that is whole, or before that any.
    void remember(const MessageLabel& label, bool is_whole) {
        if (is_whole || earlier_.empty()) earlier_.assign(1, label);
    }
    /// The message that an answer is about, once so many packets have been received. Null if none is known.
    const MessageLabel* answered_by(std::uint64_t received) const;

    void archive(Archive& archive, std::uint32_t payload_bytes);

private:
    /// In order. There are several only while packets are missing.
    std::vector<Incoming> messages_;
    /// None or one: most connections should not pay for its size.
    std::vector<MessageLabel> earlier_;
};

}  // namespace fmsim::models
