// What an endpoint puts in a frame. docs/wire-protocol.md describes it.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "fm/transport.h"

namespace fmsim::fm {

inline constexpr std::uint32_t protocol_version = 4;
static_assert(std::endian::native == std::endian::little, "numbers travel as they lie in memory");

enum class FrameKind : std::uint16_t {
    message,       ///< A message, after which others may follow in the frame, or its first part.
    continuation,  ///< The next part of the message that this sender began.
    barrier,       ///< One step of a barrier; `handler` is the step, and `src_id` the purpose.
    fence,         ///< Asks for a fence_reply once everything before it has been handled.
    fence_reply,
    room_request,  ///< Ends a window of messages. `src_id` is a ticket, and `handler` counts the ranks that passed it
                   ///< on.
    room_grant,    ///< Answers the request with that ticket.
    /// Comes before a long message. `handler` is 1 if it is urgent. This and its answer may stand between any frames.
    request_to_send,
    clear_to_send,
};

/// A message that is longer waits for a clear_to_send.
inline constexpr std::size_t longest_eager_bytes = std::size_t{4} << 20;

struct FrameHeader {
    std::uint32_t length = 0;  ///< Of the whole message.
    std::uint16_t handler = 0;
    FrameKind kind = FrameKind::message;
    std::int32_t src_id = 0;
    std::int32_t dest_id = 0;
};
static_assert(sizeof(FrameHeader) == 16, "wire layout changed: raise the protocol version");
static_assert(std::has_unique_object_representations_v<FrameHeader>, "padding would reach the wire");

/// Requires that `frame` is long enough.
inline FrameHeader header_of(ByteView frame) {
    FrameHeader header;
    std::memcpy(&header, frame.data(), sizeof header);
    return header;
}

/// Field by field: to build a header and then copy it whole stalls the processor for longer than a send takes.
inline void write_message_header(std::byte* out, std::uint32_t length, std::uint16_t handler, std::int32_t src_id,
                                 std::int32_t dest_id) {
    const auto put = [out](std::size_t offset, auto value) { std::memcpy(out + offset, &value, sizeof value); };
    put(offsetof(FrameHeader, length), length);
    put(offsetof(FrameHeader, handler), handler);
    put(offsetof(FrameHeader, kind), FrameKind::message);
    put(offsetof(FrameHeader, src_id), src_id);
    put(offsetof(FrameHeader, dest_id), dest_id);
}

/// The frame size of our own transports: a round mebibyte of payload still travels in one, and is handled in place.
inline constexpr std::size_t large_frame_bytes = (std::size_t{1} << 20) + 64;

template <class Plain>
ByteView bytes_of(const Plain& value) {
    return std::as_bytes(std::span(&value, 1));
}

}  // namespace fmsim::fm
