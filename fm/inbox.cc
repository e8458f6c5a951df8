#include "fm/inbox.h"

#include <algorithm>
#include <utility>

namespace fmsim::fm {

StoredMessage::StoredMessage(int from, const FrameHeader& first)
    : source(from), cause(from), header(first), bytes(std::make_unique_for_overwrite<std::byte[]>(first.length)) {}

bool Inbox::add(int source, const FrameHeader& header, ByteView payload) {
    Queue& queue = queues_[source];
    std::optional<StoredMessage>& message = queue.partial;
    if (message.has_value() != (header.kind == FrameKind::continuation) || header.length > max_message_bytes)
        throw PeerUnreachable(source, "it sent a frame that fits no message");
    if (!message) message.emplace(source, header);
    if (payload.size() > message->header.length - queue.filled)
        throw PeerUnreachable(source, "it sent more than its message's length");

    std::ranges::copy(payload, message->bytes.get() + queue.filled);
    queue.filled += payload.size();
    if (queue.filled < message->header.length) return false;
    add(std::move(*message));
    message.reset();
    queue.filled = 0;
    return true;
}

void Inbox::add(StoredMessage message) {
    Queue& queue = queues_[message.source];
    message.arrival = arrivals_++;
    if (queue.whole.empty() && !queue.paused) ready_.emplace(message.arrival, message.source);
    queue.bytes += sizeof message + message.header.length;
    queue.whole.push_back(std::move(message));
    ++size_;
}

void Inbox::set_paused(int source, bool paused) {
    Queue& queue = queues_[source];
    if (std::exchange(queue.paused, paused) == paused || queue.whole.empty()) return;
    if (paused) {
        ready_.erase({queue.whole.front().arrival, source});
    } else {
        ready_.emplace(queue.whole.front().arrival, source);
    }
}

StoredMessage Inbox::take() {
    auto entry = ready_.extract(ready_.begin());
    Queue& queue = queues_[entry.value().second];
    StoredMessage message = std::move(queue.whole.front());
    queue.whole.pop_front();
    queue.bytes -= sizeof message + message.header.length;
    ++queue.taken;
    --size_;
    if (!queue.whole.empty()) {
        entry.value().first = queue.whole.front().arrival;
        ready_.insert(std::move(entry));
    }
    return message;
}

StoredMessage* Inbox::Queue::search(std::uint64_t& position, auto matches) {
    for (position = std::max(position, taken); position - taken < whole.size(); ++position) {
        if (StoredMessage& message = whole[position - taken]; matches(message)) return &message;
    }
    return nullptr;
}

std::vector<StoredMessage> Inbox::spend_pacing() {
    const auto paces = [](const StoredMessage& message) {
        const FrameKind kind = message.header.kind;
        return !message.spent && (kind == FrameKind::room_request || kind == FrameKind::room_grant);
    };
    std::vector<StoredMessage> copies;
    for (Queue& queue : queues_) {
        while (StoredMessage* message = queue.search(queue.searched_for_pacing, paces)) {
            message->spent = true;
            copies.emplace_back(message->source, message->header);
        }
    }
    return copies;
}

std::optional<Envelope> Inbox::find(int source, int handler) {
    const auto matches = [&](const StoredMessage& message) {
        return message.header.kind == FrameKind::message && (handler == any || handler == message.header.handler);
    };
    const StoredMessage* oldest = nullptr;
    for (Queue& queue : source == any ? std::span(queues_) : std::span(queues_).subspan(source, 1)) {
        if (queue.whole.empty()) continue;
        const StoredMessage* found = queue.search(queue.searched[handler], matches);
        if (found != nullptr && (oldest == nullptr || found->arrival < oldest->arrival)) oldest = found;
    }
    if (oldest == nullptr) return std::nullopt;
    return envelope_of(oldest->source, oldest->header);
}

}  // namespace fmsim::fm
