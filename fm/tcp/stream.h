#pragma once

#include <memory>

#include "fm/buffer_pool.h"
#include "fm/descriptor.h"
#include "fm/job_key.h"

struct ssl_ctx_st;

namespace fmsim::fm::tcp {

/// A stream that can no longer be used.
struct StreamBroken : std::runtime_error {
    enum Cause {
        hung_up,    ///< The other end closed it, or its process has ended.
        network,    ///< The system says so.
        other_key,  ///< The other end refused the handshake for our key.
        bad_tls,    ///< What came is not TLS under our key.
    };

    StreamBroken(Cause why, const std::string& message) : std::runtime_error(message), cause(why) {}
    Cause cause;
};

/// TLS 1.3 with a job's key as the pre-shared key (RFC 8446, section 2.2), and no certificates.
class Tls {
public:
    /// Streams need it until their handshake is over.
    explicit Tls(const JobKey& key);
    Tls(const Tls&) = delete;
    ~Tls();

private:
    friend class Stream;
    JobKey key_;
    ssl_ctx_st* context_;
};

/// The bytes of a socket, plain or through TLS. No call blocks; those that move bytes throw StreamBroken.
class Stream {
public:
    enum class Role { caller, acceptor };

    explicit Stream(Descriptor socket);
    /// The socket may still be connecting.
    Stream(Descriptor socket, const Tls& tls, Role role);
    Stream(Stream&& other) noexcept;
    ~Stream();

    /// Advances the handshake. Returns whether it is over, and so the other end has proved that it has the key.
    bool handshake();
    /// Goes on without TLS. Both ends do so at the same place in the stream, before any read_ahead.
    void end_tls();
    /// Lets reads take more from the socket than they return, which saves system calls.
    void read_ahead();
    /// `pool` must outlive this.
    void use(BufferPool& pool);

    /// Returns how many bytes it took, from the front of `parts`.
    std::size_t write(std::span<const ByteView> parts);
    /// Sends on what it has taken. Returns whether any of that moved.
    bool flush();
    /// Returns 0 if nothing has come.
    std::size_t read(std::span<std::byte> room);

    int descriptor() const;
    /// Whether flush has work.
    bool has_unsent() const;
    /// Whether read may have more, although the socket does not show it.
    bool has_unread() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace fmsim::fm::tcp
