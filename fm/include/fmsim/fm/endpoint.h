#pragma once

#include <fmsim/fm/error.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace fmsim::fm {

inline constexpr int any = -1;
inline constexpr int max_ranks = 4096;
inline constexpr int max_handlers = 256;
inline constexpr std::size_t max_message_bytes = std::size_t{1} << 30;
inline constexpr std::size_t everything = std::numeric_limits<std::size_t>::max();

struct Envelope {
    int source = 0;
    int handler = 0;
    std::size_t length = 0;
    int src_id = 0;  ///< The ids are the sender's own labels, carried unchanged.
    int dest_id = 0;
};

/// A whole message, valid until its handler returns. Its pieces are joined; what is left unread is dropped.
class Message {
public:
    Message(const Envelope& envelope, const std::byte* bytes) : envelope_(envelope), unread_(bytes, envelope.length) {}

    const Envelope& envelope() const { return envelope_; }
    int source() const { return envelope_.source; }
    /// The bytes not yet received, in place and with no particular alignment.
    std::span<const std::byte> unread() const { return unread_; }
    /// Copies out the next `length` bytes.
    void receive(void* buffer, std::size_t length) {
        if (length > unread_.size()) throw Error(ErrorCode::bad_length, "receive reads past the end of the message");
        if (length > 0) std::memcpy(buffer, unread_.data(), length);
        unread_ = unread_.subspan(length);
    }

private:
    Envelope envelope_;
    std::span<const std::byte> unread_;
};

/// An exception from a handler leaves by the call that ran it, and no other message is lost.
using Handler = std::function<void(Message&)>;

/// Users' messages and their payload bytes.
struct PeerCounters {
    std::string_view transport;  ///< "self", "shm", "tcp", "gm" or "mpi". The text is static.
    std::uint64_t messages_sent = 0;
    std::uint64_t bytes_sent = 0;
    std::uint64_t messages_received = 0;
    std::uint64_t bytes_received = 0;
    std::uint64_t stalls = 0;               ///< Sends that waited for room.
    std::chrono::nanoseconds blocked = {};  ///< How long they waited.
};

struct Counters {
    PeerCounters total;  ///< Its `transport` is empty.
    std::uint64_t polls = 0;
    std::uint64_t sleeps = 0;
};

enum class Call { begin_message, send_piece, end_message, handler, extract, wait, flush, barrier, probe };

/// Sees each call begin and end. `peer` is `any` and `bytes` is 0 where a call has none. It must not use the endpoint.
class Profiler {
public:
    virtual ~Profiler() = default;
    virtual void enter(Call call, int peer, std::size_t bytes) noexcept = 0;
    virtual void leave(Call call, std::chrono::nanoseconds elapsed) noexcept = 0;
};

/// One rank's access to the others. Delivery is reliable, and ordered for each pair of ranks, oneself included.
/// One thread at a time may use an endpoint.
///
/// Handlers run inside extract, wait, flush and barrier, and inside an end_message or send that has to wait for room.
/// They never nest. They may send, which then never waits. Once the job has failed, calls throw JobFailed.
/// It also fails when all ranks wait without a time limit, and no message is on its way.
class Endpoint {
public:
    class Engine;
    /// Programs get their endpoint from a Job.
    explicit Endpoint(std::unique_ptr<Engine> engine);
    ~Endpoint();

    int rank() const;
    int size() const;
    /// Whether messages to `peer` are only copied through memory, so that it does not pay to compress them.
    bool shares_memory_with(int peer) const;

    /// Sets the handler with this number, or with an empty function removes it. Not allowed within a handler.
    void set_handler(int id, Handler handler);
    /// Sets the first free handler from max_handlers / 2 up. Ranks that add in the same order get the same numbers.
    int add_handler(Handler handler);
    /// Frees the number of a handler that is not running. Until it is set again, messages for it are dropped.
    void remove_handler(int id) noexcept;

    /// Opens a message of at most `length` bytes. One message is open at a time, and no handler runs meanwhile.
    void begin_message(int rank, std::size_t length, int handler, int src_id = 0, int dest_id = 0);
    /// The bytes are not copied yet: they must stay as they are until end_message returns.
    void send_piece(const void* bytes, std::size_t length);
    /// A small message may be held back until the next extract, wait, flush or barrier.
    void end_message();
    /// A message of one piece.
    void send(int rank, int handler, std::span<const std::byte> bytes = {}, int src_id = 0, int dest_id = 0);
    /// As send, but encrypted between machines over GM and MPI too. Its handler reads it with receive_private.
    void send_private(int rank, int handler, std::span<const std::byte> bytes, int src_id = 0, int dest_id = 0);
    /// Appends the bytes of a message that send_private sent.
    void receive_private(const Message& message, std::vector<std::byte>& bytes);

    /// Runs handlers for what has arrived, until they have been given `max_bytes`, and never waits. Returns the bytes
    /// handled. Each message counts 16 bytes more than its length, so extract(1) handles at most one and 0 means none.
    /// Within a handler it does nothing.
    std::size_t extract(std::size_t max_bytes = everything);
    /// Extracts until a handler has run: it spins briefly, then yields, then sleeps.
    void wait();
    /// As wait, but gives up after `limit` and returns false.
    bool wait_for(std::chrono::nanoseconds limit);
    /// Returns when everything sent so far will arrive without further calls by this rank.
    void flush();
    /// Returns when all ranks have called it, and what they sent to this rank before that has been handled.
    /// If a handler's exception interrupts it, the next call completes the same barrier.
    /// Ranks meet only at barriers of the same `purpose`, which is any number but UINT32_MAX.
    void barrier(std::uint32_t purpose = 0);
    /// The same for some of the ranks, which all give the same list and are all in it. The others take no part.
    void barrier_among(std::span<const int> members, std::uint32_t purpose = 0);
    /// The oldest unhandled message that matches, if one has arrived. It is not consumed.
    std::optional<Envelope> probe(int source = any, int handler = any);

    Counters counters() const;
    PeerCounters counters(int peer) const;
    /// The sum over the peers that this transport reaches.
    PeerCounters counters(std::string_view transport) const;
    /// `profiler` must stay alive until it is replaced. Null turns profiling off.
    void set_profiler(Profiler* profiler);

private:
    friend class CallName;
    std::unique_ptr<Engine> engine_;
};

/// For libraries on top of an endpoint: while this lives, the message for a deadlock says that the rank waits in `name`
/// rather than in the endpoint's own call. The outermost name holds. The text and the endpoint must outlive it.
class CallName {
public:
    CallName(Endpoint& endpoint, const char* name) noexcept;
    CallName(const CallName&) = delete;
    ~CallName() { current_ = outer_; }

private:
    const char*& current_;
    const char* outer_;
};

}  // namespace fmsim::fm
