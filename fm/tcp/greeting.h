#pragma once

#include "fm/tcp/stream.h"
#include "fm/wire.h"

namespace fmsim::fm::tcp {

/// What each end of a connection first says, once the key is proved. Every version must understand this much.
struct Hello {
    std::uint32_t version = protocol_version;
    std::int32_t from = 0;
    std::int32_t to = any;  ///< An acceptor does not know yet.
};

/// Thrown where a connection works, but does not lead to the rank that it should.
struct WrongPeer : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Takes a new connection through the proof of the key and the hellos. Two ranks may reach each other in several ways
/// at once, so the higher then chooses: it sends one more byte on the connection that it keeps, and closes the others.
class Greeting {
public:
    /// A caller says whom it expects; an acceptor gives `any`.
    Greeting(Descriptor socket, const Tls& tls, int own_rank, int expected);
    /// Without TLS, for loopback, where nobody overhears: the caller just shows the key, which must outlive this.
    Greeting(Descriptor socket, const JobKey& key, int own_rank, int expected);

    /// Returns whether this rank has only to choose, or the other has chosen this connection. Throws StreamBroken or
    /// WrongPeer.
    bool advance();
    /// Whether the other end has proved that it has the key.
    bool authenticated() const { return authenticated_; }
    const Stream& stream() const { return stream_; }

    // These are for when advance has returned true.
    int peer() const { return theirs_.from; }
    bool chooses() const { return own_.from > theirs_.from; }
    Stream keep();

private:
    void say(ByteView bytes) { stream_.write({&bytes, 1}); }
    /// Reads on, and returns whether `room` is full.
    bool hear(std::span<std::byte> room, std::size_t& filled);
    bool show_or_check_key();
    void check_hello() const;

    Stream stream_;
    Hello own_;
    Hello theirs_;
    std::size_t heard_bytes_ = 0;
    bool authenticated_ = false;
    const JobKey* plain_key_ = nullptr;
    JobKey::Bytes shown_key_{};
    std::size_t shown_bytes_ = 0;
};

}  // namespace fmsim::fm::tcp
