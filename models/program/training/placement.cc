#include "models/program/training/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace fmsim::models {
namespace {

using Server = std::vector<NodeId>;

std::vector<Server> servers_of(const Plan& plan) {
    std::vector<Server> servers;
    std::unordered_map<NodeId, std::size_t> numbers;
    for (const NodeId host : plan.hosts()) {
        const auto [found, is_new] = numbers.try_emplace(plan.seat_of(host).server, servers.size());
        if (is_new) servers.emplace_back();
        servers[found->second].push_back(host);
    }
    return servers;
}

}  // namespace

std::vector<Key> Placement::keys() {
    return {Key::optional("hosts", Unit::integer, 1).or_words({"all"}).as(Key::Form::one_or_nodes),
            Key{"servers", Unit::integer, Value::word("free")}.or_words({"free", "random"}).as(Key::Form::one_or_list)};
}

Placement::Placement(const Settings& settings) : hosts_(settings.value("hosts")), servers_(settings.value("servers")) {
    if (!hosts_.is_absent && servers_ != Value::word("free")) throw KeyError("servers", "cannot stand beside hosts");
    if (!servers_.is_word && !servers_.is_list)
        throw KeyError("servers", "should be free, random, or a list of servers' numbers such as [0, 1]");
}

std::vector<NodeId> Placement::given(const Plan& plan, std::uint64_t gpus) const {
    const auto mismatch = [&](const char* key, std::uint64_t count) {
        return KeyError(key, fmt::format("gives {} GPUs, but tensor x pipeline x data is {}", count, gpus));
    };
    if (!hosts_.is_absent) {
        std::vector<NodeId> hosts = HostsKey(hosts_).first_of(plan.hosts());
        if (hosts.size() != gpus) throw mismatch("hosts", hosts.size());
        return hosts;
    }
    const std::vector<Server> servers = servers_of(plan);
    std::vector<NodeId> hosts;
    std::set<std::uint64_t> seen;
    for (const Value& item : servers_.items) {
        if (item.is_word || item.count() >= servers.size())
            throw KeyError("servers",
                           fmt::format("has {}, but they are numbered from 0 to {}", item.text, servers.size() - 1));
        if (!seen.insert(item.count()).second) throw KeyError("servers", fmt::format("has {} twice", item.text));
        std::ranges::copy(servers[item.count()], std::back_inserter(hosts));
    }
    // Only the last may have GPUs to spare.
    if (hosts.size() < gpus || hosts.size() - servers[servers_.items.back().count()].size() >= gpus)
        throw mismatch("servers", hosts.size());
    hosts.resize(gpus);
    return hosts;
}

void Placement::reserve_given(Plan& plan, std::uint64_t gpus) const {
    if (is_given()) plan.reserve(given(plan, gpus));
}

std::vector<NodeId> Placement::place(Plan& plan, std::uint64_t gpus) const {
    if (is_given()) return given(plan, gpus);
    std::vector<Server> servers = servers_of(plan);
    std::erase_if(servers, [&](const Server& server) {
        return std::ranges::any_of(server, [&](NodeId host) { return plan.is_reserved(host); });
    });
    if (servers_.text == "random") {
        sim::Random random = plan.identity(Identity("training").add(gpus)).stream(plan.seed());
        for (std::size_t left = servers.size(); left > 1; --left)
            std::swap(servers[left - 1], servers[random.below(left)]);
    }
    std::vector<NodeId> hosts;
    for (const Server& server : servers) std::ranges::copy(server, std::back_inserter(hosts));
    if (hosts.size() < gpus) {
        throw std::invalid_argument(
            hosts.size() == plan.hosts().size()
                ? fmt::format("needs {} GPUs for tensor x pipeline x data, but the topology has {} hosts", gpus,
                              hosts.size())
                : fmt::format("needs {} GPUs, but other jobs leave {}; to share GPUs, name them with hosts or servers",
                              gpus, hosts.size()));
    }
    hosts.resize(gpus);
    plan.reserve(hosts);
    return hosts;
}

}  // namespace fmsim::models
