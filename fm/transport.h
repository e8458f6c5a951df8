#pragma once

#include <fmsim/fm/endpoint.h>
#include <poll.h>

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::fm {

using ByteView = std::span<const std::byte>;

/// memcpy, but without the call for the few bytes of a header or a small message.
inline void copy_bytes(std::byte* out, ByteView bytes) {
    if (bytes.size() < 8 || bytes.size() > 16) {
        std::memcpy(out, bytes.data(), bytes.size());
        return;
    }
    std::memcpy(out, bytes.data(), 8);
    std::memcpy(out + bytes.size() - 8, bytes.data() + bytes.size() - 8, 8);
}

/// What a transport carries as one unit: these parts, joined. It is never empty.
struct Frame {
    std::span<const ByteView> parts;
    std::size_t size = 0;

    void copy_to(std::byte* out) const {
        for (const ByteView part : parts) {
            copy_bytes(out, part);
            out += part.size();
        }
    }
};

class Receiver {
public:
    /// `frame` needs no alignment and must last until this returns. It may call try_send, but never poll or flush.
    virtual void on_frame(int source, ByteView frame) noexcept = 0;

protected:
    ~Receiver() = default;
};

/// Thrown by a transport that can no longer reach a peer. The job then fails, naming that rank.
struct PeerUnreachable : std::runtime_error {
    PeerUnreachable(int peer, const std::string& reason) : std::runtime_error(reason), rank(peer) {}
    int rank;
};

/// Carries frames reliably, in order for each pair of ranks, in bounded memory. One thread drives it and no call
/// blocks. Long messages, sends to oneself, waiting and noticing a silent peer are all done above it.
class Transport {
public:
    virtual ~Transport() = default;

    /// Static text.
    virtual std::string_view name() const = 0;
    /// Whether a byte costs no more than to copy it.
    virtual bool shares_memory() const { return false; }
    /// At least 64.
    virtual std::size_t max_frame_bytes() const = 0;
    /// The longest frame that has to wait for no rank but `to`. It is less than the most while busy peers tie up memory
    /// that all share, and at least 64.
    virtual std::size_t frame_bytes_for(int /*to*/) { return max_frame_bytes(); }
    /// Takes a copy of the whole frame, or returns false if there is no room until a later poll.
    [[nodiscard]] virtual bool try_send(int to, const Frame& frame) = 0;
    /// Advances sends, and delivers a bounded amount from each peer. Returns whether anything moved.
    virtual bool poll(Receiver& receiver) = 0;
    /// Starts what was held back. Returns whether every frame taken will now arrive without further calls; until then
    /// the caller polls and asks again.
    virtual bool flush() = 0;
    /// Adds descriptors that become ready when poll has work. The caller polls once more, sleeps, and calls end_sleep.
    /// Without such descriptors it returns false, and is polled between short naps.
    virtual bool begin_sleep(std::vector<pollfd>& /*descriptors*/) { return false; }
    virtual void end_sleep() {}
};

/// A transport that starts in two steps: every rank opens one, the job exchanges their addresses, and every rank
/// connects. Either step may throw, and the ranks then agree on what to do.
class AddressedTransport : public Transport {
public:
    /// Any bytes.
    virtual std::string address() const = 0;
    /// `addresses` is by rank, this one's included. No frame is sent until every rank has returned from this.
    virtual void connect(int rank, const std::vector<std::string>& addresses) = 0;
};

/// An endpoint outside any job, with nothing watching its peers. Its owner ends with barrier() and then flush().
std::unique_ptr<Endpoint> make_endpoint(int rank, int ranks, std::unique_ptr<Transport> transport);

}  // namespace fmsim::fm
