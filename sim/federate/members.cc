#include "sim/federate/members.h"

#include <fmt/format.h>

#include <algorithm>

#include "sim/protocol_names.h"

namespace fmsim::sim {
namespace {

/// A federate introduces itself by its choice of protocol, in one byte, and its name. A rank of the network gives this
/// byte, its command, a zero and its build.
constexpr char network_mark = 'N';

std::string_view text_of(const Bytes& block) { return {reinterpret_cast<const char*>(block.data()), block.size()}; }

}  // namespace

Members::Members(Team& team, const FederateOptions& options) {
    const Protocol own = options.protocol == Protocol::automatic ? launched_protocol() : options.protocol;
    meet(team, static_cast<char>(own) + options.name);
}

Members::Members(Team& team, const NetworkIdentity& network) {
    meet(team, network_mark + network.command + '\0' + network.build);
}

void Members::meet(Team& team, const std::string& introduction) {
    const auto bytes = std::as_bytes(std::span(introduction));
    const std::vector<Bytes> all = team.all_gather({bytes.begin(), bytes.end()});
    std::vector<Protocol> choices;
    for (int rank = 0; rank < team.size(); ++rank) {
        const std::string_view text = text_of(all[rank]);
        const bool of_network = text.front() == network_mark;
        if (of_network && !network_) network_ = count();
        const int id = of_network ? *network_ : count();
        if (id == count()) {
            names_.emplace_back(of_network ? "network" : text.substr(1));
            ranks_.push_back(rank);
            choices.push_back(of_network ? Protocol::automatic : static_cast<Protocol>(text.front()));
        }
        if (of_network) admit_network_rank(rank, text.substr(1), text_of(all[ranks_[id]]).substr(1));
        if (rank == team.rank()) own_id_ = id;
    }
    check_names_and_agree(choices);
}

void Members::admit_network_rank(int rank, std::string_view identity, std::string_view first_identity) {
    network_ranks_.push_back(rank);
    if (identity == first_identity) return;
    const auto command = [](std::string_view text) { return text.substr(0, text.find('\0')); };
    const auto build = [](std::string_view text) { return text.substr(text.find('\0') + 1); };
    const int first = network_ranks_.front();
    if (command(identity) != command(first_identity))
        throw FederateError(
            fmt::format(R"(a federation has one network, but rank {} was started as "{}" and rank {} as "{}")", first,
                        command(first_identity), rank, command(identity)));
    throw FederateError(fmt::format(R"(the network's ranks do not match: rank {} has "{}", and rank {} has "{}")",
                                    first, build(first_identity), rank, build(identity)));
}

void Members::check_names_and_agree(const std::vector<Protocol>& choices) {
    const auto refuse = [this](int a, int b, const char* reason) {
        throw FederateError(fmt::format("{} and {} {}", describe(a), describe(b), reason));
    };
    for (int other = 0, chooser = 0; other < count(); ++other) {
        if (!names_[other].empty() && find(names_[other]) != other)
            refuse(find(names_[other]), other, "have the same name");
        if (choices[other] == Protocol::automatic) continue;
        if (protocol_ != Protocol::automatic && protocol_ != choices[other])
            refuse(chooser, other, "ask for different protocols");
        protocol_ = choices[chooser = other];
    }
}

int Members::find(const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    if (name.empty() || found == names_.end())
        throw FederateError(
            fmt::format("none of the {} federates is named \"{}\"; start all of them together, as in "
                        "`fmsim launch -- A : B`",
                        count(), name));
    return static_cast<int>(found - names_.begin());
}

std::string Members::describe(int id) const {
    const bool named = id >= 0 && id < count() && !names_[id].empty();
    return named ? fmt::format("federate {} ({})", id, names_[id]) : fmt::format("federate {}", id);
}

}  // namespace fmsim::sim
