#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "fm/gm/fabric/provider.h"
#include "fm/resequencer.h"

namespace fmsim::fm::gm {

/// One libfabric endpoint: packets of bounded size, reliable and in order for each peer. They pass through the wire's
/// own registered memory, so a caller's bytes are never left with the provider.
class Wire {
public:
    /// Below the size at which rxm changes to a rendezvous, which needs both ends to poll.
    static constexpr std::size_t max_packet_bytes = 16'320;

    /// Plain data, to be handed to the peers.
    struct Address {
        std::uint64_t secret;  ///< The only tag that this wire receives.
        std::array<char, 64> provider;
        std::uint64_t format;
        std::array<char, 256> name;
    };

    /// Throws std::runtime_error if the endpoint does not open, or cannot address itself.
    Wire(const Libfabric& library, ProviderInfo provider);

    const Address& address() const { return address_; }
    /// Peers are numbered from 0 in the order in which they are added. All wires add the same, themselves included.
    void add_peer(const Address& address);

    /// Sends `header` and `payload` as one packet. False means: call receive(), then try again.
    bool try_send(std::size_t peer, std::span<const std::byte> header, std::span<const std::byte> payload);
    /// Advances all transfers. Returns the next packet, which lasts until the next call, or no bytes.
    std::span<const std::byte> receive();
    /// A peer to which a send has failed since the last call.
    std::optional<std::size_t> take_unreachable_peer();
    bool sending() const { return sends_in_flight_ > 0; }

private:
    static constexpr std::size_t slots_per_block = 64;

    /// Goes before each packet.
    struct Label {
        std::uint32_t sender, sequence;
    };
    struct Slot {
        fi_context2 context;  ///< First, so that a completion's context is the slot's address.
        void* descriptor;
        bool receives;
        std::size_t peer, length;
        alignas(64) Label label;
        std::array<std::byte, max_packet_bytes> bytes;
    };
    struct Peer {
        fi_addr_t address;
        std::uint64_t secret;
        std::uint32_t next_sequence = 0;
    };
    struct Close {
        void operator()(auto* object) const { fi_close(&object->fid); }
    };
    template <class Object>
    using Handle = std::unique_ptr<Object, Close>;

    template <class Object>
    Handle<Object> open(const char* call, auto&& opener);
    /// Adds a block of new slots to `unused`.
    void add_slots(std::vector<Slot*>& unused, bool receives);
    fi_addr_t insert(const Address& address);
    void post_receives();
    void read_completions();
    void complete(void* context, std::size_t length, bool failed);

    Libfabric library_;
    ProviderInfo provider_;
    std::vector<std::unique_ptr<Slot[]>> blocks_;
    // Closed from last to first, as libfabric requires.
    Handle<fid_fabric> fabric_;
    Handle<fid_domain> domain_;
    Handle<fid_av> peer_table_;
    Handle<fid_cq> completions_;
    std::vector<Handle<fid_mr>> registrations_;
    Handle<fid_ep> endpoint_;

    Address address_{};
    fi_addr_t own_address_ = FI_ADDR_NOTAVAIL;
    std::uint32_t own_number_ = 0;
    std::vector<Peer> peers_;
    std::vector<std::size_t> unreachable_;

    /// There are as many as were ever needed, since a busy peer may keep those that were sent to it.
    std::vector<Slot*> free_send_slots_;
    std::size_t sends_in_flight_ = 0;

    std::vector<Slot*> unposted_receive_slots_;
    Resequencer<Slot*> order_;
    std::deque<Slot*> received_;
};

/// The wire of the first of `providers` that opens. Throws std::runtime_error with the first one's reason if none does.
std::unique_ptr<Wire> open_wire(const Libfabric& library, std::vector<ProviderInfo> providers);
std::unique_ptr<Wire> open_wire(const FabricOptions& options);

}  // namespace fmsim::fm::gm
