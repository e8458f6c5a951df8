#include "fm/job/rendezvous.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fm/job/hosts.h"
#include "fm/job/placement.h"
#include "fm/tcp/connections.h"
#include "fm/tcp/sockets.h"

namespace fmsim::fm {
namespace {

using namespace std::chrono_literals;

JobFailed absence_of(Monitor& monitor, const std::vector<PeerUnreachable>& absent) {
    constexpr std::size_t most_named = 8;
    Fields names;
    for (const PeerUnreachable& peer : std::span(absent).first(std::min(absent.size(), most_named)))
        names.push_back(monitor.describe(peer.rank));
    if (absent.size() > most_named) names.push_back(fmt::format("{} more", absent.size() - most_named));
    return {absent.front().rank, fmt::format("{} never joined the job in {:g} s (--timeout)", fmt::join(names, ", "),
                                             monitor.timeout() / 1.0s)};
}

/// Short texts over a bare transport, before there is an endpoint.
class Mailbox final : private Receiver {
public:
    explicit Mailbox(Transport& transport) : transport_(transport) {}

    void send(int to, const std::string& text) {
        const ByteView bytes = std::as_bytes(std::span(text));
        poll_until([&] { return transport_.try_send(to, {{&bytes, 1}, bytes.size()}); });
        poll_until([&] { return transport_.flush(); });
    }

    /// By sender.
    std::map<int, std::string> receive(std::size_t count) {
        poll_until([&] { return received_.size() >= count; });
        return std::exchange(received_, {});
    }

private:
    void on_frame(int source, ByteView frame) noexcept override { received_[source] = text_of(frame); }

    void poll_until(const std::function<bool()>& done) {
        while (!done()) {
            if (!transport_.poll(*this)) std::this_thread::sleep_for(50us);
        }
    }

    Transport& transport_;
    std::map<int, std::string> received_;
};

LinkEnds ends_of(const tcp::Stream& stream) {
    return {tcp::local_address(stream.descriptor()).host, tcp::remote_address(stream.descriptor()).host};
}

/// Rank 0 calls only where it has to, so a port that is taken is no error.
Descriptor listen_for_call_back(int rank) try {
    const tcp::Addresses own = inherited_call_back(rank);
    return own.empty() ? Descriptor() : tcp::listen_on({tcp::anywhere, own.front().port});
} catch (const Error&) {
    return {};
}

}  // namespace

std::uint16_t agreed_port(unsigned long number) {
    constexpr unsigned long first_port = 20000, ports = 12000;
    return static_cast<std::uint16_t>(first_port + number % ports);
}

tcp::Addresses inherited_call_back(int rank) {
    const std::optional<std::string> list = started_by_rank() ? std::nullopt : variable(address_variable(rank).c_str());
    return list ? tcp::parse_addresses(*list) : tcp::Addresses();
}

Venue::Venue(bool remote_ranks, const std::string& interface)
    : invitation{.key = random_token(), .chosen = remote_ranks && !interface.empty()} {
    // The user's key is not used here, but should not seem to be good enough.
    if (remote_ranks) check_given_key();
    address.host = invitation.chosen ? tcp::interface_address(interface) : remote_ranks ? tcp::anywhere : tcp::loopback;
    reservation = tcp::reserve_port(address);
    address.port = tcp::local_address(reservation.get()).port;
    if (address.host == tcp::anywhere) invitation.addresses = tcp::at_port(tcp::outward_addresses(), address.port);
    if (invitation.addresses.empty()) invitation.addresses = {{tcp::without_interface(nearby().host), address.port}};
}

Venue::Venue(const std::vector<std::string>& placed, const std::string& interface)
    : Venue(std::ranges::count(placed, "") < std::ssize(placed), interface) {
    std::map<std::string, std::vector<std::string>> numbers;
    for (int rank = 1; rank < std::ssize(placed) && !invitation.chosen; ++rank) {
        const std::string& host = placed[rank];
        if (host.empty()) continue;
        if (!numbers.contains(host)) numbers[host] = tcp::resolve(without_user(host));
        if (!numbers[host].empty())
            invitation.call_backs[rank] = tcp::at_port(numbers[host], agreed_port(address.port + rank));
    }
}

tcp::Address Venue::nearby() const {
    return {address.host == tcp::anywhere ? tcp::loopback : address.host, address.port};
}

void admit_ranks(Monitor& monitor, const tcp::Address& address, const JobKey& key,
                 std::map<int, tcp::Addresses> awaited, Children& children, Identity& own) {
    tcp::ConnectionPlan plan{key, 0, monitor.timeout(), {}, tcp::listen_on(address)};
    for (const auto& [rank, call_back] : awaited) plan.peers.push_back({rank, call_back});
    plan.on_connected = [&](int rank, tcp::Stream stream) {
        const bool expected = awaited.erase(rank) == 1;
        const LinkEnds& ends = own.links[rank] = ends_of(stream);
        // Even an unexpected one gets a link, over which it hears what is wrong.
        monitor.add_link(expected ? rank : -1, std::move(stream));
        if (expected) return;
        throw Error(
            ErrorCode::bad_setup,
            rank > 0 && rank < monitor.ranks()
                ? fmt::format("rank {} was started twice, the second time on {}", rank, ends.far)
                : fmt::format("rank {} called from {}, but the job has {} ranks", rank, ends.far, monitor.ranks()));
    };
    plan.check = [&] {
        monitor.check();
        if (const std::optional<Children::Exit> exit = children.reap())
            throw JobFailed(exit->rank, "the job cannot start: " + exit->story);
    };
    const std::vector<PeerUnreachable> absent = tcp::make_connections(std::move(plan));
    if (!absent.empty()) throw absence_of(monitor, absent);
}

std::optional<tcp::Address> call_coordinator(Monitor& monitor, const tcp::Addresses& coordinator, const JobKey& key,
                                             Identity& own) {
    monitor.set_host(0, coordinator.front().host);
    std::optional<tcp::Address> answered;
    const auto connected = [&](int rank, tcp::Stream stream) {
        if (rank != 0) return;
        own.links[0] = ends_of(stream);
        const tcp::Address far = tcp::remote_address(stream.descriptor());
        if (std::ranges::count(coordinator, far.port, &tcp::Address::port) > 0) answered = far;
        monitor.add_link(0, std::move(stream));
    };
    const std::vector<PeerUnreachable> absent = tcp::make_connections({key,
                                                                       monitor.rank(),
                                                                       monitor.timeout(),
                                                                       {{0, coordinator}},
                                                                       listen_for_call_back(monitor.rank()),
                                                                       connected,
                                                                       [] {}});
    if (!absent.empty())
        throw JobFailed(
            0, fmt::format("rank {} cannot join {}: {}", monitor.rank(), monitor.describe(0), absent[0].what()));
    return answered;
}

// MPI may cross the network in the clear, so the job key is locked for each rank.
Invitation await_invitation(Transport& mpi, const Identity& own) {
    Mailbox mailbox(mpi);
    const SecretReceiver receiver;
    mailbox.send(0, pack({own.machine, receiver.public_key()}));
    const Fields fields = unpack(receiver.unlock(mailbox.receive(1)[0]), 2, 0);
    return {fields[0], tcp::parse_addresses(fields[1])};
}

Venue invite_over_mpi(Transport& mpi, int ranks, const Identity& own, const std::string& interface) {
    Mailbox mailbox(mpi);
    std::map<int, Fields> guests;
    for (const auto& [rank, request] : mailbox.receive(ranks - 1)) guests[rank] = unpack(request, 2, rank);
    const auto is_remote = [&](const auto& guest) { return guest.second[0] != own.machine; };
    Venue venue(std::ranges::any_of(guests, is_remote), interface);
    for (const auto& guest : guests) {
        const std::string addresses =
            is_remote(guest) ? tcp::text_of(venue.invitation.addresses) : venue.nearby().text();
        mailbox.send(guest.first, SecretReceiver::lock_for(guest.second[1], pack({venue.invitation.key, addresses})));
    }
    return venue;
}

}  // namespace fmsim::fm
