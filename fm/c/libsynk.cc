// <fmsim/fm.h> on an Endpoint. It keeps the two habits of libSynk that programs depend on and an Endpoint lacks: pieces
// keep their boundaries, and no handler runs during a send.
#include "fm/c/libsynk.h"

#include <fmsim/fm.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstdlib>
#include <deque>
#include <thread>
#include <utility>

#include "fm/c/nodeinfo.h"

namespace {

using namespace fmsim::fm;
using c::guarded;

/// Precedes each piece.
using PieceLength = std::uint32_t;
/// What FM_extract counts for a message besides its pieces.
constexpr std::size_t header_bytes = 16;
/// The Endpoint's handler for all messages. The program's handler travels as the dest_id.
constexpr int carrier = 0;

std::array<FM_handler*, FM_MAX_HANDLERS> handlers{};
int debug_level = 0;

void require(bool condition, const char* complaint) {
    if (!condition) throw Error(ErrorCode::bad_call, complaint);
}

class Node {
public:
    Node() : job_(c::join_job_of_environment()) {
        job_.endpoint().set_handler(carrier, [this](Message& message) {
            const auto bytes = message.unread();
            arrived_.push_back({message.source(), message.envelope().dest_id, {bytes.begin(), bytes.end()}});
            if (waiting_) handle_registered();
        });
    }

    Job& job() { return job_; }
    /// False in a child that the program has forked.
    bool in_this_process() const { return process_ == getpid(); }

    FM_stream* begin(ULONG recipient, ULONG handler) {
        require(!outgoing_, "another message is still open");
        if (recipient >= FM_numnodes)
            throw Error(ErrorCode::bad_rank, fmt::format("there is no node {} among {}", recipient, FM_numnodes));
        require(handler < FM_MAX_HANDLERS, "the handler's number is not below FM_MAX_HANDLERS");
        outgoing_.emplace(Pieces{static_cast<int>(recipient), static_cast<int>(handler), {}});
        return &outgoing_stream_;
    }

    void append(FM_stream* stream, const void* piece, std::size_t length) {
        auto& bytes = open_message(stream).bytes;
        require(length < max_message_bytes && bytes.size() + sizeof(PieceLength) + length <= max_message_bytes,
                "the message is past the limit of 1 GiB");
        const auto prefix = std::bit_cast<std::array<std::byte, sizeof(PieceLength)>>(static_cast<PieceLength>(length));
        bytes.insert(bytes.end(), prefix.begin(), prefix.end());
        bytes.insert(bytes.end(), static_cast<const std::byte*>(piece), static_cast<const std::byte*>(piece) + length);
    }

    void end(FM_stream* stream) {
        const Pieces message = std::move(open_message(stream));
        outgoing_.reset();
        log("to", message);
        job_.endpoint().send(message.peer, carrier, message.bytes, 0, message.handler);
        job_.endpoint().extract(0);  // The program may not call again for long, so nothing is held back.
    }

    void receive(FM_stream* stream, void* buffer, std::size_t length) {
        require(stream == &incoming_stream_ && unread_, "the stream is not that of a running handler");
        require(!unread_->empty(), "the message has no more pieces");
        PieceLength available;
        std::memcpy(&available, unread_->data(), sizeof available);
        if (length > available)
            throw Error(ErrorCode::bad_length, fmt::format("the piece has {} bytes, not {}", available, length));
        std::copy_n(unread_->data() + sizeof available, length, static_cast<std::byte*>(buffer));
        unread_ = unread_->subspan(sizeof available + available);
    }

    std::size_t extract(std::size_t max_bytes) {
        if (unread_) return 0;
        if (arrived_.empty()) job_.endpoint().extract(max_bytes);
        // Programs wait by calling this in a loop, which would starve the other nodes where cores are few.
        if (arrived_.empty() && ++idle_extracts_ % 32 == 0) std::this_thread::yield();
        std::size_t handled = 0;
        for (auto left = arrived_.size(); left > 0 && handled < max_bytes; --left) handled += handle_next();
        return handled;
    }

    void wait_handling(const std::function<void()>& wait) {
        require(!unread_, "a handler cannot wait for other nodes");
        handle_registered();
        const bool was_waiting = std::exchange(waiting_, true);
        wait();
        waiting_ = was_waiting;
    }

    std::function<void()> before_finalize;

private:
    struct Pieces {
        int peer, handler;
        std::vector<std::byte> bytes;
    };

    Pieces& open_message(FM_stream* stream) {
        require(stream == &outgoing_stream_ && outgoing_, "the stream is not that of an open message");
        return *outgoing_;
    }

    /// A node that has left the barrier may send to a handler that this one registers only after leaving it too.
    void handle_registered() {
        while (!arrived_.empty() && handlers[arrived_.front().handler]) handle_next();
    }

    std::size_t handle_next() {
        const Pieces message = std::move(arrived_.front());
        arrived_.pop_front();
        log("from", message);
        if (!handlers[message.handler])
            throw Error(ErrorCode::bad_handler, fmt::format("node {} sent to handler {}, which is not registered",
                                                            message.peer, message.handler));
        unread_ = message.bytes;
        handlers[message.handler](&incoming_stream_, static_cast<unsigned>(message.peer));
        unread_.reset();
        return header_bytes + message.bytes.size();
    }

    static void log(const char* direction, const Pieces& message) {
        if (debug_level > 0)
            fmt::print(stderr, "FM node {}: {} node {}, handler {}\n", FM_nodeid, direction, message.peer,
                       message.handler);
    }

    Job job_;
    const pid_t process_ = getpid();
    std::optional<Pieces> outgoing_;
    std::deque<Pieces> arrived_;
    std::optional<std::span<const std::byte>> unread_;                 ///< Set while a handler runs.
    FM_stream outgoing_stream_ = nullptr, incoming_stream_ = nullptr;  ///< Only their addresses matter.
    bool waiting_ = false;
    unsigned idle_extracts_ = 0;
};

/// Not a static object, whose destructor could run before the program's last call.
Node* joined = nullptr;

Node& node() {
    require(joined, "FM is not initialised");
    return *joined;
}

void leave_on_exit(int status, void*) {
    if (!joined || !joined->in_this_process()) return;
    if (status == 0) return FM_finalize();
    joined->job().fail(fmt::format("node {} exited with status {}", FM_nodeid, status));
}

ULONG first_free_handler() { return std::ranges::find(handlers, nullptr) - handlers.begin(); }

}  // namespace

bool c::is_initialised() { return joined != nullptr; }
Job& c::joined_job() { return node().job(); }
void c::wait_handling(const std::function<void()>& wait) { node().wait_handling(wait); }
void c::before_finalize(std::function<void()> action) { node().before_finalize = std::move(action); }

void c::fail_in(const char* call) noexcept {
    try {
        throw;
    } catch (const JobFailed& failure) {
        fmt::print(stderr, "fmsim: {}\n", failure.what());
    } catch (const std::exception& error) {
        fmt::print(stderr, "fmsim: {}: {}\n", call, error.what());
        if (joined) joined->job().fail(fmt::format("{} on node {}: {}", call, FM_nodeid, error.what()));
    }
    std::fflush(nullptr);
    std::_Exit(1);  // This may be an exit handler already.
}

ULONG FM_nodeid = 0, FM_numnodes = 1;
FM_handler** FM_handler_table = handlers.data();

void FM_pre_init(int*, char***) {
    const c::Nodes nodes = guarded(__func__, c::nodes_of_environment);
    FM_nodeid = nodes.rank;
    FM_numnodes = nodes.hosts.size();
}

void FM_initialize(const char*) {
    guarded(__func__, [] {
        require(!joined, "FM is initialised already");
        joined = new Node;
        FM_nodeid = joined->job().rank();
        FM_numnodes = joined->job().size();
        on_exit(leave_on_exit, nullptr);
    });
}

void FM_finalize() {
    if (!joined) return;
    guarded(__func__, [] {
        const CallName name(joined->job().endpoint(), "FM_finalize");
        if (joined->before_finalize) joined->before_finalize();
        joined->job().close();
    });
    delete std::exchange(joined, nullptr);
    handlers.fill(nullptr);
}

ULONG FM_register_handler(ULONG id, FM_handler* handler) {
    if (id == static_cast<ULONG>(FM_ANY_ID)) id = first_free_handler();
    guarded(__func__, [&] {
        require(id < FM_MAX_HANDLERS, "the handler's number is not below FM_MAX_HANDLERS");
        require(!handlers[id], "the handler's number is taken");
    });
    handlers[id] = handler;
    return id;
}

FM_stream* FM_begin_message(ULONG recipient, ULONG, ULONG handler) {
    return guarded(__func__, [&] { return node().begin(recipient, handler); });
}

void FM_send_piece(FM_stream* stream, const void* buffer, ULONG length) {
    guarded(__func__, [&] { node().append(stream, buffer, length); });
}

void FM_end_message(FM_stream* stream) {
    guarded(__func__, [&] { node().end(stream); });
}

void FM_receive(void* buffer, FM_stream* stream, unsigned int length) {
    guarded(__func__, [&] { node().receive(stream, buffer, length); });
}

int FM_extract(unsigned int maxbytes) {
    const std::size_t handled = guarded(__func__, [&] { return node().extract(maxbytes); });
    return static_cast<int>(std::min<std::size_t>(handled, INT_MAX));
}

void FM_set_parameter(int parameter, int value) {
    if (parameter == 0) debug_level = value;
}

int FM_debug_level(int level) { return std::exchange(debug_level, level); }

void FML_FMInit(const char* log_prefix) { FM_initialize(log_prefix); }

long FML_RegisterHandler(unsigned int* id, FM_handler handler) {
    if (!joined) return 1;
    if (first_free_handler() == FM_MAX_HANDLERS) return 2;
    *id = static_cast<unsigned>(FM_register_handler(first_free_handler(), handler));
    return 0;
}

void FML_Barrier() {
    guarded(__func__, [] {
        Endpoint& endpoint = node().job().endpoint();
        const CallName name(endpoint, "FML_Barrier");
        node().wait_handling([&] { endpoint.barrier(); });
    });
}

void FML_FinalBarrier() { FML_Barrier(); }

void FM_getenv_nodeinfo(NodeInfo* info) {
    const c::Nodes nodes = guarded(__func__, c::nodes_of_environment);
    *info = {.nproc = static_cast<int>(nodes.hosts.size()), .my_index = nodes.rank};
    std::ranges::transform(nodes.hosts, info->node_names, [](const std::string& host) { return strdup(host.c_str()); });
}

void FM_setenv_nodenames(const NodeInfo* info) {
    setenv("FM_NUMNODES", std::to_string(info->nproc).c_str(), 1);
    setenv("FM_NODEID", std::to_string(info->my_index).c_str(), 1);
    for (int i = 0; i < info->nproc; ++i) setenv(fmt::format("FM_NODENAME_{}", i).c_str(), info->node_names[i], 1);
}

void FM_freeenv_nodenames(NodeInfo* info) {
    for (char*& name : std::span(info->node_names, info->nproc)) std::free(std::exchange(name, nullptr));
}

void FM_process_nodeinfo(NodeInfo* info) {
    FM_getenv_nodeinfo(info);
    FM_setenv_nodenames(info);
    FM_freeenv_nodenames(info);
}

int FM_IsTransportSupported(FM_Transport transport) { return transport == FM_TRANSPORT_RELIABLE; }
FM_Transport FM_GetTransport() { return FM_TRANSPORT_RELIABLE; }
int FM_SetTransport(FM_Transport transport) { return FM_IsTransportSupported(transport); }
