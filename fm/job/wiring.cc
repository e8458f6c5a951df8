#include "fm/job/wiring.h"

#include <fmt/format.h>

#include "fm/backends.h"
#include "fm/shm/shm_transport.h"
#include "fm/tcp/sockets.h"
#include "fm/tcp/tcp_transport.h"

namespace fmsim::fm {
namespace {

constexpr std::array<std::string_view, 5> transport_names{"auto", "shm", "tcp", "gm", "mpi"};

std::string port_of(const Descriptor& listener) { return std::to_string(tcp::local_address(listener.get()).port); }

class Wirer {
public:
    explicit Wirer(const WiringInputs& inputs)
        : inputs_(inputs), monitor_(inputs.monitor), roster_(inputs.roster), rank_(monitor_.rank()) {
        wiring_.routes.resize(monitor_.ranks());
    }

    Wiring wire(TransportKind kind) {
        const int machines = roster_.machines();
        if (monitor_.ranks() == 1) {
            wiring_.name = "none";
        } else if (kind == TransportKind::mpi) {
            use_mpi();
        } else if (kind == TransportKind::shm && machines > 1) {
            throw Error(ErrorCode::bad_setup,
                        fmt::format("--transport shm cannot join ranks on {} machines", machines));
        } else if (kind == TransportKind::tcp) {
            use_tcp();
        } else if (kind == TransportKind::gm) {
            if (const std::string trouble = try_gm(false); !trouble.empty()) throw JobFailed(rank_, trouble);
        } else {
            if (machines < monitor_.ranks()) use_shm();
            if (machines > 1) use_fastest_network();
        }
        seal_where_exposed();
        return std::move(wiring_);
    }

private:
    void use_mpi() {
        if (inputs_.mpi == nullptr)
            throw Error(ErrorCode::bad_setup,
                        "--transport mpi needs ranks that mpirun or srun started, as in: mpirun -n 2 fmsim run ...");
        std::ranges::fill(wiring_.routes, inputs_.mpi);
        wiring_.name = "mpi";
    }

    void use_shm() {
        std::unique_ptr<AddressedTransport> shm = open_shm_transport(monitor_.timeout());
        Fields addresses = monitor_.all_gather(shm->address());
        for (int rank = 0; rank < monitor_.ranks(); ++rank) {
            if (!roster_.share_machine(rank, rank_)) addresses[rank].clear();
        }
        if (roster_.ranks_on_machine_of(rank_) > 1) shm->connect(rank_, addresses);
        adopt(std::move(shm), addresses);
    }

    void use_tcp() {
        std::vector<tcp::ConnectionPlan> plans;
        plans.push_back(tcp_plan("loopback", tcp::Protection::bare_key));
        plans.push_back(tcp_plan("tcp", inputs_.encrypt ? tcp::Protection::tls : tcp::Protection::tls_handshake));
        tcp::ConnectionPlan &nearby = plans[0], &remote = plans[1];
        nearby.listener = tcp::listen_on({tcp::loopback});
        if (roster_.machines() > 1)
            remote.listener =
                tcp::listen_on(meeting_point_of(rank_).value_or(tcp::Address{roster_.listening_address()}));

        const Fields ports = monitor_.all_gather(pack({port_of(nearby.listener), port_of(remote.listener)}));
        for (int rank = 0; rank < monitor_.ranks(); ++rank) {
            if (rank == rank_ || wiring_.routes[rank] != nullptr) continue;
            const bool is_nearby = roster_.share_machine(rank, rank_);
            const auto port = static_cast<std::uint16_t>(std::stoi(unpack(ports[rank], 2, rank)[is_nearby ? 0 : 1]));
            if (!is_nearby) {
                remote.peers.push_back({rank, addresses_of(rank, port)});
            } else {
                // Nothing stands between ranks of one machine, so the higher always gets through.
                nearby.peers.push_back({rank, rank > rank_ ? tcp::Addresses() : tcp::at_port({tcp::loopback}, port)});
            }
        }
        adopt(open_tcp_transport(std::move(plans), monitor_.ranks()), ports);
        // A rank that joined a second job now would find this one's listener at the meeting point.
        monitor_.all_gather({});
    }

    tcp::ConnectionPlan tcp_plan(std::string_view purpose, tcp::Protection protection) const {
        return {.key = roster_.session_key(purpose),
                .rank = rank_,
                .timeout = monitor_.timeout(),
                .check = [this] { monitor_.check(); },
                .protection = protection};
    }

    /// Rank 0 listens there again, as that may be the only port that a firewall or a NAT has been told to let through.
    std::optional<tcp::Address> meeting_point_of(int rank) const {
        const bool used_again = rank == 0 && roster_[0].chosen_address.empty();
        return used_again ? inputs_.meeting_point : std::nullopt;
    }

    tcp::Addresses addresses_of(int rank, std::uint16_t port) const {
        tcp::Addresses addresses = tcp::at_port(roster_.ways_to(rank), port);
        if (const std::optional<tcp::Address> known = meeting_point_of(rank)) {
            std::erase(addresses, *known);
            addresses.insert(addresses.begin(), *known);
        }
        return addresses;
    }

    /// Whether what passes between this rank and `peer` is to be kept from others.
    bool is_private(int peer) const { return inputs_.encrypt && !roster_.share_machine(peer, rank_); }

    void seal_where_exposed() {
        std::vector<bool> exposed(monitor_.ranks());
        for (int rank = 0; rank < monitor_.ranks(); ++rank)
            exposed[rank] = is_private(rank) && wiring_.routes[rank]->name() != name_of(TransportKind::tcp);
        wiring_.sealer = std::make_unique<Sealer>(roster_.session_key("sealer"), rank_, std::move(exposed));
    }

    void use_fastest_network() {
        const std::string trouble = try_gm(true);
        if (trouble.empty()) return;
        if (rank_ == 0) inputs_.notify(trouble + "; all ranks use TCP between machines");
        use_tcp();
    }

    /// Returns why GM cannot be used, or nothing if it now is.
    std::string try_gm(bool hardware_only) {
        std::unique_ptr<AddressedTransport> gm;
        std::string trouble = agree_on([&] {
            gm = open_gm_transport({monitor_.ranks(), roster_.own_address(), hardware_only});
        });
        if (!trouble.empty()) return trouble;
        const Fields addresses = monitor_.all_gather(gm->address());
        trouble = agree_on([&] { gm->connect(rank_, addresses); });
        if (trouble.empty()) adopt(std::move(gm), addresses);
        return trouble;
    }

    /// Runs one step of starting GM on every rank, and tells each of the first that failed.
    std::string agree_on(const std::function<void()>& step) {
        std::string trouble;
        try {
            step();
        } catch (const std::exception& error) {
            trouble = fmt::format("GM cannot start for {}: {}", monitor_.describe(rank_), error.what());
        }
        for (std::string& reported : monitor_.all_gather(trouble)) {
            if (!reported.empty()) return std::move(reported);
        }
        return {};
    }

    /// Routes through `transport` to the ranks that it has an address for and that have no route yet.
    void adopt(std::unique_ptr<Transport> transport, const Fields& addresses) {
        for (int rank = 0; rank < monitor_.ranks(); ++rank) {
            if (wiring_.routes[rank] == nullptr && !addresses[rank].empty()) wiring_.routes[rank] = transport.get();
        }
        wiring_.name += fmt::format("{}{}", wiring_.name.empty() ? "" : "+", transport->name());
        wiring_.transports.push_back(std::move(transport));
    }

    const WiringInputs& inputs_;
    Monitor& monitor_;
    const Roster& roster_;
    int rank_;
    Wiring wiring_;
};

}  // namespace

TransportKind parse_transport(std::string_view name) {
    const auto found = std::ranges::find(transport_names, name);
    if (found == transport_names.end())
        throw Error(ErrorCode::bad_setup,
                    fmt::format("\"{}\" is no transport; choose auto, shm, tcp, gm or mpi", name));
    return static_cast<TransportKind>(found - transport_names.begin());
}

std::string_view name_of(TransportKind kind) { return transport_names.at(static_cast<std::size_t>(kind)); }

Wiring wire_up(const WiringInputs& inputs) { return Wirer(inputs).wire(parse_transport(inputs.roster[0].transport)); }

}  // namespace fmsim::fm
