#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "fm/wire.h"

namespace fmsim::fm {

/// A message in memory of its own.
struct StoredMessage {
    StoredMessage(int from, const FrameHeader& first);

    int source;
    /// Its source, but for what a handler sends to its own rank: then the cause of the message that was handled.
    int cause;
    FrameHeader header;
    std::unique_ptr<std::byte[]> bytes;
    std::uint64_t arrival = 0;
    bool spent = false;  ///< It was handled out of turn.
};

inline Envelope envelope_of(int source, const FrameHeader& header) {
    return {source, header.handler, header.length, header.src_id, header.dest_id};
}

/// Joins the frames of long messages, and keeps the messages that cannot be handled as they arrive.
class Inbox {
public:
    explicit Inbox(int ranks) : queues_(ranks) {}

    /// Whether this frame is a whole message that nothing stored has to precede.
    bool may_bypass(int source, const FrameHeader& header, ByteView payload) const {
        const Queue& queue = queues_[source];
        return ready_.empty() && header.length == payload.size() && header.kind != FrameKind::continuation &&
               !queue.partial && !queue.paused;
    }
    /// Returns whether the frame ends its message. Throws PeerUnreachable for one that breaks the protocol.
    bool add(int source, const FrameHeader& header, ByteView payload);
    void add(StoredMessage message);

    /// A paused source's messages are kept, and take passes them over.
    void set_paused(int source, bool paused);
    bool is_paused(int source) const { return queues_[source].paused; }

    std::size_t size() const { return size_; }
    /// The memory that whole messages take.
    std::size_t bytes_from(int source) const { return queues_[source].bytes; }
    bool can_take() const { return !ready_.empty(); }
    /// The oldest message.
    StoredMessage take();
    /// Copies of the requests for room and the grants, wherever they stand. Those that stay behind are spent.
    std::vector<StoredMessage> spend_pacing();
    /// The oldest that matches. No search looks at a message that the same search has passed before.
    std::optional<Envelope> find(int source, int handler);

private:
    /// One source's messages. A position counts those taken too.
    struct Queue {
        bool paused = false;
        std::optional<StoredMessage> partial;
        std::size_t filled = 0;
        std::deque<StoredMessage> whole;
        std::size_t bytes = 0;
        std::uint64_t taken = 0;
        std::map<int, std::uint64_t> searched;  ///< By handler: the position before which none is for it.
        std::uint64_t searched_for_pacing = 0;

        /// Moves `position` on to the first message that matches, and returns that or null.
        StoredMessage* search(std::uint64_t& position, auto matches);
    };

    std::vector<Queue> queues_;
    /// The arrival and the source of the first message of each queue that is not paused.
    std::set<std::pair<std::uint64_t, int>> ready_;
    std::uint64_t arrivals_ = 0;
    std::size_t size_ = 0;
};

}  // namespace fmsim::fm
