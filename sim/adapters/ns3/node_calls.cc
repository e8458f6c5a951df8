// The calls by which main acts on a node or reads its statistics. Only the node's rank has its true state, so that rank
// makes the call, and tells the others the result.
#include <ns3/callback.h>
#include <ns3/config.h>
#include <ns3/net-device.h>
#include <ns3/node.h>
#include <ns3/queue-disc.h>
#include <ns3/socket.h>

#include <charconv>

#include "sim/adapters/ns3/images.h"
#include "sim/adapters/ns3/simulator.h"
#include "sim/adapters/ns3/virtual_calls.h"

namespace fmsim::sim::adapters {
namespace {

template <class Part, class Call>
std::uint64_t act_on(const Part& part, const void* packet, Call call) {
    Simulator* simulator = Simulator::current();
    if (packet && writer().voice == Voice::alike && Simulator::placed())
        deeds_of_main().add_numbers((*static_cast<const ns3::Ptr<ns3::Packet>*>(packet))->GetSize());
    const ns3::Node* node = simulator && runs_program() ? ns3::PeekPointer(part.GetNode()) : nullptr;
    return node ? simulator->call_on(node->m_id, std::cref(call)) : call();
}

/// Whether the program itself reads a figure, as main, once nodes have run. ns-3's own code works on this rank's copy.
bool main_reads(const void* part, const void* caller) {
    if (!own_image_at(caller) || !runs_program() || !Rank::has_joined()) return false;
    if (writer().voice != Voice::own) return writer().voice == Voice::alike;
    const NodeParts& parts = NodeParts::get();
    if (const Owner owner = parts.owner_of(part); owner != every_rank && !parts.is_local(owner))
        Simulator::current()->refuse_foreign(owner, "reads the statistics of");
    return false;
}

/// Nothing if `part` is of no node.
std::optional<std::string> ask_owner(const void* part, std::string_view own_answer) {
    const Unheld unheld;
    NodeParts& parts = NodeParts::get();
    if (parts.owner_of(part) == every_rank && Simulator::placed()) parts.survey();
    const Owner owner = parts.owner_of(part);
    const bool is_local = owner != every_rank && parts.is_local(owner);
    for (std::string& answer : Rank::get().meet("reads a node's statistics", is_local ? own_answer : ""))
        if (!answer.empty()) return std::move(answer);
    return std::nullopt;
}

template <class Figure>
Figure read_figure(const void* part, const void* caller, Figure own) {
    if (!main_reads(part, caller)) return own;
    const auto answer = ask_owner(part, bytes_of(own));
    return answer ? Reader(*answer).take<Figure>() : own;
}

template <class Visit>
void visit_figures(ns3::QueueDisc::Stats& s, Visit visit) {
    const auto all = [&](auto&... figures) { (visit(figures), ...); };
    all(s.nTotalReceivedPackets, s.nTotalReceivedBytes, s.nTotalSentPackets, s.nTotalSentBytes, s.nTotalEnqueuedPackets,
        s.nTotalEnqueuedBytes, s.nTotalDequeuedPackets, s.nTotalDequeuedBytes, s.nTotalDroppedPackets,
        s.nTotalDroppedPacketsBeforeEnqueue, s.nDroppedPacketsBeforeEnqueue, s.nTotalDroppedPacketsAfterDequeue,
        s.nDroppedPacketsAfterDequeue, s.nTotalDroppedBytes, s.nTotalDroppedBytesBeforeEnqueue,
        s.nDroppedBytesBeforeEnqueue, s.nTotalDroppedBytesAfterDequeue, s.nDroppedBytesAfterDequeue,
        s.nTotalRequeuedPackets, s.nTotalRequeuedBytes, s.nTotalMarkedPackets, s.nMarkedPackets, s.nTotalMarkedBytes,
        s.nMarkedBytes);
}

std::string encode(ns3::QueueDisc::Stats& stats) {
    std::string text;
    visit_figures(stats, [&]<class Figure>(const Figure& figure) {
        if constexpr (std::is_integral_v<Figure>) {
            text += bytes_of(figure);
        } else {
            std::string counts;
            for (const auto& [reason, count] : figure) put_part(counts.append(bytes_of(count)), reason);
            put_part(text, counts);
        }
    });
    return text;
}

void decode(Reader text, ns3::QueueDisc::Stats& stats) {
    visit_figures(stats, [&]<class Figure>(Figure& figure) {
        if constexpr (std::is_integral_v<Figure>) {
            figure = text.take<Figure>();
        } else {
            for (Reader counts(text.take_part()); !counts.empty();) {
                const auto count = counts.take<typename Figure::mapped_type>();
                figure[std::string(counts.take_part())] = count;
            }
        }
    });
}

/// A node's event may use a path that starts at a node of this rank.
void check_path(std::string_view path) {
    constexpr std::string_view list = "/NodeList/";
    if (writer().voice != Voice::own) return;
    Owner node = every_rank;
    const char* end = path.starts_with(list) ? std::from_chars(path.begin() + list.size(), path.end(), node).ptr : "";
    if (*end != '/' || node >= NodeParts::get().placement().rank_of.size() || !NodeParts::get().is_local(node))
        fall_back("a node's event uses the path " + std::string(path) + ", which may lead to another rank");
}

/// What an application has made, such as a socket, exists only on its node's rank.
template <class Connect>
bool connect_anywhere(const std::string& path, Connect connect) {
    check_path(path);
    const std::string step = "uses the path " + path;
    const bool is_found = connect();
    Simulator* simulator = Simulator::placed();
    if (!simulator || writer().voice != Voice::alike) return is_found;
    return !std::ranges::all_of(simulator->meet(step, is_found ? "found" : ""), &std::string::empty);
}

}  // namespace

// Each has at most four arguments that fit registers, and returns a number that fits 32 bits. `packet` is the
// argument that is sent, if one is.
#define FMSIM_ACT(Part, packet, symbol)                                                                               \
    FMSIM_REPLACE_VIRTUAL(symbol, std::uint32_t, std::add_pointer_t<Part> part, void* a, void* b, void* c, void* d) { \
        const auto call = [&]() -> std::uint64_t { return FMSIM_ORIGINAL(symbol)(part, a, b, c, d); };                \
        return static_cast<std::uint32_t>(act_on(*part, packet, call));                                               \
    }
#define FMSIM_SOCKET_CALL(packet, start, member)                       \
    FMSIM_ACT(ns3::Socket, packet, start##3ns313TcpSocketBase##member) \
    FMSIM_ACT(ns3::Socket, packet, start##3ns313UdpSocketImpl##member)
FMSIM_SOCKET_CALL(nullptr, _ZN, 4BindEv)
FMSIM_SOCKET_CALL(nullptr, _ZN, 4BindERKNS_7AddressE)
FMSIM_SOCKET_CALL(nullptr, _ZN, 5Bind6Ev)
FMSIM_SOCKET_CALL(nullptr, _ZN, 6ListenEv)
FMSIM_SOCKET_CALL(nullptr, _ZN, 7ConnectERKNS_7AddressE)
FMSIM_SOCKET_CALL(a, _ZN, 4SendENS_3PtrINS_6PacketEEEj)
FMSIM_SOCKET_CALL(a, _ZN, 6SendToENS_3PtrINS_6PacketEEEjRKNS_7AddressE)
FMSIM_SOCKET_CALL(nullptr, _ZN, 12ShutdownSendEv)
FMSIM_SOCKET_CALL(nullptr, _ZN, 12ShutdownRecvEv)
FMSIM_SOCKET_CALL(nullptr, _ZN, 5CloseEv)
FMSIM_SOCKET_CALL(nullptr, _ZNK, 14GetTxAvailableEv)
FMSIM_SOCKET_CALL(nullptr, _ZNK, 14GetRxAvailableEv)
FMSIM_SOCKET_CALL(nullptr, _ZNK, 8GetErrnoEv)
FMSIM_ACT(ns3::Socket, a, _ZN3ns317Ipv4RawSocketImpl6SendToENS_3PtrINS_6PacketEEEjRKNS_7AddressE)
FMSIM_ACT(ns3::Socket, a, _ZN3ns317Ipv6RawSocketImpl6SendToENS_3PtrINS_6PacketEEEjRKNS_7AddressE)
FMSIM_ACT(ns3::NetDevice, a, _ZN3ns321PointToPointNetDevice4SendENS_3PtrINS_6PacketEEERKNS_7AddressEt)
FMSIM_ACT(ns3::NetDevice, a, _ZN3ns313CsmaNetDevice4SendENS_3PtrINS_6PacketEEERKNS_7AddressEt)

#define FMSIM_FIGURE(Figure, symbol)                                                         \
    FMSIM_REPLACE(symbol, Figure, const void* part) {                                        \
        return read_figure(part, __builtin_return_address(0), FMSIM_ORIGINAL(symbol)(part)); \
    }
/// A QueueSize, which C cannot name.
using SizeBits = std::uint64_t;
static_assert(sizeof(ns3::QueueSize) == sizeof(SizeBits) && std::is_trivially_copyable_v<ns3::QueueSize>);
FMSIM_FIGURE(std::uint64_t, _ZNK3ns310PacketSink10GetTotalRxEv)
FMSIM_FIGURE(std::uint64_t, _ZNK3ns39UdpClient10GetTotalTxEv)
FMSIM_FIGURE(std::uint64_t, _ZNK3ns39UdpServer11GetReceivedEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39UdpServer7GetLostEv)
FMSIM_FIGURE(bool, _ZNK3ns39QueueBase7IsEmptyEv)
FMSIM_FIGURE(SizeBits, _ZNK3ns39QueueBase14GetCurrentSizeEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase11GetNPacketsEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase9GetNBytesEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase23GetTotalReceivedPacketsEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase21GetTotalReceivedBytesEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase22GetTotalDroppedPacketsEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase20GetTotalDroppedBytesEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase35GetTotalDroppedPacketsBeforeEnqueueEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase33GetTotalDroppedBytesBeforeEnqueueEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase34GetTotalDroppedPacketsAfterDequeueEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueBase32GetTotalDroppedBytesAfterDequeueEv)
FMSIM_FIGURE(SizeBits, _ZN3ns39QueueDisc14GetCurrentSizeEv)
FMSIM_FIGURE(SizeBits, _ZNK3ns39QueueDisc14GetCurrentSizeEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueDisc11GetNPacketsEv)
FMSIM_FIGURE(std::uint32_t, _ZNK3ns39QueueDisc9GetNBytesEv)

// QueueDisc::GetStats. The other ranks keep the owner's figures apart from their copy's.
FMSIM_REPLACE(_ZN3ns39QueueDisc8GetStatsEv, const void*, ns3::QueueDisc* disc) {
    static auto* const copies = new std::map<const void*, ns3::QueueDisc::Stats>;
    const auto own = FMSIM_ORIGINAL(_ZN3ns39QueueDisc8GetStatsEv);
    if (!main_reads(disc, __builtin_return_address(0))) return own(disc);
    // Reading brings two of the figures up to date, which is no deed of main's.
    ns3::QueueDisc::Stats stats = disc->m_stats;
    own(disc);
    std::swap(stats, disc->m_stats);
    const std::string text = encode(stats);
    ns3::QueueDisc::Stats& copy = (*copies)[disc] = {};
    decode(Reader(ask_owner(disc, text).value_or(text)), copy);
    return &copy;
}

#define FMSIM_CONNECT(plain, fail_safe)                                                                   \
    FMSIM_REPLACE(fail_safe, bool, const std::string& path, const ns3::CallbackBase& callback) {          \
        return connect_anywhere(path, [&] { return FMSIM_ORIGINAL(fail_safe)(path, callback); });         \
    }                                                                                                     \
    FMSIM_REPLACE(plain, void, const std::string& path, const ns3::CallbackBase& callback) {              \
        if (!Simulator::placed()) return FMSIM_ORIGINAL(plain)(path, callback);                           \
        if (!replaced_##fail_safe(std::string(path), callback)) fall_back("nothing is found at " + path); \
    }
FMSIM_CONNECT(_ZN3ns36Config7ConnectENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_12CallbackBaseE,
              _ZN3ns36Config15ConnectFailSafeENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_12CallbackBaseE)
FMSIM_CONNECT(
    _ZN3ns36Config21ConnectWithoutContextENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_12CallbackBaseE,
    _ZN3ns36Config29ConnectWithoutContextFailSafeENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_12CallbackBaseE)

// Config::Set, SetFailSafe, Disconnect and DisconnectWithoutContext
#define FMSIM_USE_PATH(symbol)                                           \
    FMSIM_REPLACE(symbol, void*, const std::string& path, void* other) { \
        check_path(path);                                                \
        return FMSIM_ORIGINAL(symbol)(path, other);                      \
    }
FMSIM_USE_PATH(_ZN3ns36Config3SetENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_14AttributeValueE)
FMSIM_USE_PATH(_ZN3ns36Config11SetFailSafeENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_14AttributeValueE)
FMSIM_USE_PATH(_ZN3ns36Config10DisconnectENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_12CallbackBaseE)
FMSIM_USE_PATH(
    _ZN3ns36Config24DisconnectWithoutContextENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_12CallbackBaseE)

// Config::LookupMatches
FMSIM_REPLACE(_ZN3ns36Config13LookupMatchesENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE,
              ns3::Config::MatchContainer, const std::string& path) {
    check_path(path);
    return FMSIM_ORIGINAL(_ZN3ns36Config13LookupMatchesENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)(path);
}

}  // namespace fmsim::sim::adapters
