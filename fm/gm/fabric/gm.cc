// The client's side of a GM port: its number, tokens, pinned memory and events, and the checks of GM's rules.
#include "fm/gm/fabric/gm.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

#include "fm/descriptor.h"
#include "fm/gm/fabric/delivery.h"

using namespace fmsim::fm::gm;

namespace {

// As in GM 2.0.21.
constexpr unsigned least_send_tokens = 61, receive_tokens = 254;
constexpr std::size_t max_fast_bytes = 128;
/// A NIC completes a send by itself. Here that takes a call by the receiver, so a busy one keeps its tokens.
constexpr unsigned send_tokens_per_peer = 8;
/// Myrinet NICs had 16 ports, too few for a rank on each of today's cores.
constexpr unsigned last_port = 255;

using HostName = std::array<char, GM_MAX_HOST_NAME_LEN>;

struct PortAddress {
    HostName host;
    std::uint64_t port;
    Wire::Address wire;
};

struct PinnedBlock {
    std::unique_ptr<std::byte[]> bytes;
    std::size_t length;
};

void require(bool rule_kept, const char* offence) {
    if (!rule_kept) throw std::logic_error(std::string("GM: ") + offence);
}

}  // namespace

struct gm_port {
    explicit gm_port(unsigned port_id) : id(port_id) {}

    Delivery& network() {
        require(delivery.has_value(), "the port is not attached to a fabric");
        return *delivery;
    }

    void require_pinned(const void* memory, std::size_t length) const {
        const auto* start = static_cast<const std::byte*>(memory);
        const auto block = pinned.lower_bound(start);
        require(block != pinned.end() && start + length <= block->first + block->second.length,
                "a message or buffer lies outside the memory from gm_dma_malloc");
    }

    void spend_send_token(unsigned priority, gm_send_completion_callback_t callback) {
        require(priority < GM_NUM_PRIORITIES && callback, "a send needs a priority and a callback");
        require(sends_out < send_tokens, "no send token is left");
        ++sends_out;
    }

    const unsigned id;
    /// Bound to an abstract name, which is unique in a network namespace and vanishes with the process.
    const fmsim::fm::Descriptor claim{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    std::vector<HostName> hosts{HostName{}};  ///< By node id, from 1.
    std::map<const std::byte*, PinnedBlock, std::greater<>> pinned;
    std::optional<Delivery> delivery;
    unsigned send_tokens = least_send_tokens, sends_out = 0, buffers_out = 0;
    gm_recv_event event{};
    std::array<std::byte, max_fast_bytes> fast_message{};
};

namespace {

void thaw(gm_port* port, PortName to, unsigned priority, bool drop, Callback callback) {
    port->spend_send_token(priority, callback.function);
    const bool was_frozen = port->network().thaw(to, priority, drop);
    if (!was_frozen) --port->sends_out;
    require(was_frozen, "only a failed send is followed by gm_resume_sending or gm_drop_sends, and only once");
    port->network().completions.push_back({callback, GM_SUCCESS});
}

gm_recv event_for(gm_port& port, const Arrival& arrival) {
    const bool fast = arrival.length <= max_fast_bytes;
    if (fast) {
        // Myrinet leaves the buffer of a fast message untouched, so a client must not find the bytes there.
        std::copy_n(arrival.buffer.bytes, arrival.length, port.fast_message.begin());
        std::fill_n(arrival.buffer.bytes, arrival.length, std::byte{0});
    }
    const unsigned type = (fast ? GM_FAST_RECV_EVENT : GM_RECV_EVENT) + arrival.priority +
                          (arrival.from.port == port.id ? GM_PEER_RECV_EVENT - GM_RECV_EVENT : 0);
    return {.message = {htobe64(reinterpret_cast<std::uintptr_t>(fast ? port.fast_message.data() : nullptr))},
            .buffer = {htobe64(reinterpret_cast<std::uintptr_t>(arrival.buffer.bytes))},
            .length = {htobe32(arrival.length)},
            .sender_node_id = {htobe16(static_cast<std::uint16_t>(arrival.from.node))},
            .tag = {static_cast<std::uint8_t>(arrival.buffer.tag)},
            .size = {static_cast<std::uint8_t>(arrival.size)},
            .sender_port_id = {static_cast<std::uint8_t>(arrival.from.port)},
            .type = {static_cast<std::uint8_t>(type)}};
}

}  // namespace

FabricAddress fmsim::fm::gm::attach_port(gm_port* port, const FabricOptions& options) {
    // Containers and network namespaces share a host name but not their port numbers.
    HostName machine{};
    gethostname(machine.data(), machine.size() - 1);
    fmt::format_to_n(port->hosts[0].data(), machine.size() - 1, "{}/{}", machine.data(), options.local_ip);

    const PortAddress address{port->hosts[0], port->id, port->delivery.emplace(options).address()};
    return {reinterpret_cast<const char*>(&address), sizeof address};
}

void fmsim::fm::gm::map_ports(gm_port* port, std::span<const FabricAddress> addresses) {
    for (const FabricAddress& bytes : addresses) {
        PortAddress address;
        if (bytes.size() != sizeof address) throw std::runtime_error("a peer's GM does not run on libfabric");
        std::memcpy(&address, bytes.data(), sizeof address);
        auto host = std::ranges::find(port->hosts, address.host);
        if (host == port->hosts.end()) host = port->hosts.insert(host, address.host);
        const auto node = static_cast<unsigned>(host - port->hosts.begin() + 1);
        port->network().add_peer({node, static_cast<unsigned>(address.port)}, address.wire);
    }
    port->send_tokens = std::max(least_send_tokens, send_tokens_per_peer * static_cast<unsigned>(addresses.size()));
}

gm_status_t gm_open(gm_port** port, unsigned unit, unsigned port_id, const char*, gm_api_version) {
    if (unit != 0) return GM_NO_SUCH_DEVICE;
    if (port_id > last_port) return GM_INVALID_PORT_NUMBER;
    if (port_id < 2 || port_id == 3) return GM_BUSY;

    auto opened = std::make_unique<gm_port>(port_id);
    sockaddr_un name{.sun_family = AF_UNIX};
    fmt::format_to(name.sun_path + 1, "fmsim-gm-port-{}", port_id);
    if (bind(opened->claim.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0)
        return errno == EADDRINUSE ? GM_BUSY : GM_FAILURE;
    *port = opened.release();
    return GM_SUCCESS;
}

void gm_close(gm_port* port) {
    const std::unique_ptr<gm_port> closing(port);
    try {
        if (port->delivery) port->delivery->close();
    } catch (const std::runtime_error&) {
        // The fabric has failed, so there is nobody left to tell.
    }
}

const char* gm_strerror(gm_status_t status) {
    switch (status) {
        case GM_SUCCESS:
            return "success";
        case GM_FAILURE:
            break;
        case GM_BUSY:
            return "the port is in use";
        case GM_INVALID_PARAMETER:
            return "invalid parameter";
        case GM_SEND_TIMED_OUT:
            return "the target provided no buffer in time";
        case GM_SEND_REJECTED:
            return "the target does not accept the size";
        case GM_SEND_TARGET_PORT_CLOSED:
            return "the target's port is closed";
        case GM_SEND_TARGET_NODE_UNREACHABLE:
            return "the target cannot be reached";
        case GM_SEND_DROPPED:
            return "the send was dropped";
        case GM_NO_SUCH_DEVICE:
            return "no such device";
        case GM_INVALID_PORT_NUMBER:
            return "no such port";
    }
    return "failure";
}

unsigned gm_get_port_id(gm_port* port) { return port->id; }

gm_status_t gm_get_host_name(gm_port* port, char name[GM_MAX_HOST_NAME_LEN]) {
    std::ranges::copy(port->hosts[0], name);
    return port->delivery ? GM_SUCCESS : GM_FAILURE;
}

gm_status_t gm_host_name_to_node_id_ex(gm_port* port, unsigned, const char* name, unsigned* node) {
    const auto host = std::ranges::find(port->hosts, std::string_view(name), [](auto& known) { return known.data(); });
    if (host == port->hosts.end()) return GM_FAILURE;
    *node = static_cast<unsigned>(host - port->hosts.begin() + 1);
    return GM_SUCCESS;
}

void* gm_dma_malloc(gm_port* port, gm_size_t length) {
    try {
        PinnedBlock block{std::make_unique_for_overwrite<std::byte[]>(length), length};
        std::byte* start = block.bytes.get();
        port->pinned.emplace(start, std::move(block));
        return start;
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

void gm_dma_free(gm_port* port, void* memory) {
    require(port->pinned.erase(static_cast<const std::byte*>(memory)) == 1, "the memory is not from gm_dma_malloc");
}

unsigned gm_num_send_tokens(gm_port* port) { return port->send_tokens; }
unsigned gm_num_receive_tokens(gm_port*) { return receive_tokens; }

gm_status_t gm_set_acceptable_sizes(gm_port* port, gm_priority priority, gm_size_t mask) {
    if (priority >= GM_NUM_PRIORITIES) return GM_INVALID_PARAMETER;
    port->network().set_acceptable_sizes(priority, mask);
    return GM_SUCCESS;
}

void gm_provide_receive_buffer_with_tag(gm_port* port, void* buffer, unsigned size, unsigned priority, unsigned tag) {
    require(size >= gm_min_size_for_length(0) && size < Delivery::size_classes, "no such size class");
    require(priority < GM_NUM_PRIORITIES && tag <= UINT8_MAX, "no such priority or tag");
    port->require_pinned(buffer, gm_max_length_for_size(size));
    require(port->buffers_out < receive_tokens, "no receive token is left");
    port->network().provide(priority, size, {static_cast<std::byte*>(buffer), tag});
    ++port->buffers_out;
}

void gm_send_with_callback(gm_port* port, void* message, unsigned size, gm_size_t length, unsigned priority,
                           unsigned node, unsigned target_port, gm_send_completion_callback_t callback, void* context) {
    require(size < Delivery::size_classes && size >= gm_min_size_for_length(length),
            "the message is too long for its size class");
    port->require_pinned(message, length);
    port->spend_send_token(priority, callback);
    port->network().send({node, target_port}, priority,
                         {{static_cast<const std::byte*>(message), length}, size, {callback, context}});
}

void gm_resume_sending(gm_port* port, unsigned priority, unsigned node, unsigned target_port,
                       gm_send_completion_callback_t callback, void* context) {
    thaw(port, {node, target_port}, priority, false, {callback, context});
}

void gm_drop_sends(gm_port* port, unsigned priority, unsigned node, unsigned target_port,
                   gm_send_completion_callback_t callback, void* context) {
    thaw(port, {node, target_port}, priority, true, {callback, context});
}

gm_recv_event* gm_receive(gm_port* port) {
    Delivery& network = port->network();
    if (network.arrivals.empty()) network.advance();
    if (network.arrivals.empty()) {
        const auto type = network.completions.empty() ? GM_NO_RECV_EVENT : GM_SENT_TOKENS_EVENT;
        port->event.recv = {.type = {static_cast<std::uint8_t>(type)}};
    } else {
        port->event.recv = event_for(*port, network.arrivals.front());
        network.arrivals.pop_front();
        --port->buffers_out;
    }
    return &port->event;
}

void gm_unknown(gm_port* port, gm_recv_event* event) {
    if (GM_RECV_EVENT_TYPE(event) != GM_SENT_TOKENS_EVENT) return;
    auto& completions = port->network().completions;
    while (!completions.empty()) {
        const Completion done = completions.front();
        completions.pop_front();
        --port->sends_out;
        done.callback.function(port, done.callback.context, done.status);
    }
}
