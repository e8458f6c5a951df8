#include "sim/adapters/ns2/placement.h"

#include <fmsim/sim/federate.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string_view>
#include <unordered_map>

#include "sim/adapters/held_output.h"
#include "sim/adapters/ns2/tcl_values.h"
#include "sim/partition.h"

namespace fmsim::sim::ns2 {
namespace {

/// Pairs each link's node with its head and with its wire. The simulator puts the heads into the nodes' routing tables
/// itself, and some links get their queues only as flows come.
constexpr std::string_view heads_of_links = R"(
    set ns [Simulator instance]
    set pairs {}
    foreach {ends link} [$ns array get link_] {
        set node [$ns set Node_([lindex [split $ends :] 0])]
        lappend pairs $node [$link head]
        if {"link_" in [$link info vars]} { lappend pairs $node [$link set link_] }
    }
    return $pairs)";

/// All links drop their packets into it.
constexpr std::string_view null_agent = "[Simulator instance] set nullAgent_";

/// For each agent of the list: its own address, and the one that it sends to.
constexpr std::string_view addresses_of_agents = R"(
    set pairs {}
    foreach agent $argument { lappend pairs [$agent set agent_addr_] [$agent set dst_addr_] }
    return $pairs)";

/// Following more flows than this would cost more than it could improve the balance.
constexpr std::size_t most_sources = 256;

class Planner {
public:
    Planner(Objects& objects, Tcl_Interp* tcl) : objects_(objects), tcl_(tcl) {
        for (ObjectId id = 0; id < objects.count(); ++id) {
            if (!objects[id].address) continue;
            by_name_[objects[id].address->name] = id;
            if (objects[id].role == Role::link_delay && end_of(id) != no_object) links_.push_back(id);
        }
    }

    void make_sites(std::span<const ObjectId> busy) {
        share_null_agent();
        const std::vector<std::string> pairs = ask(tcl_, heads_of_links);
        for (std::size_t at = 0; at + 1 < pairs.size(); at += 2)
            if (by_name_.contains(pairs[at]) && by_name_.contains(pairs[at + 1]))
                objects_.connect(by_name_[pairs[at]], by_name_[pairs[at + 1]]);
        for (const ObjectId id : links_)
            if (link(id).dynamic) objects_.connect(id, end_of(id));

        for (ObjectId id = 0; id < objects_.count(); ++id)
            if (objects_[id].role == Role::node) give_site(id);
        for (const ObjectId id : links_) {
            give_site(id);
            give_site(end_of(id));
        }
        for (const ObjectId id : busy) give_site(id);
    }

    Placement spread(int ranks) {
        check_layout();
        std::vector<Channel> channels;
        for (const ObjectId id : links_)
            if (const Site from = objects_[id].site, to = objects_[end_of(id)].site; from != to && to != no_site)
                channels.push_back({static_cast<std::uint32_t>(from), static_cast<std::uint32_t>(to),
                                    from_seconds(std::clamp(link(id).delay, 0.0, 1.0))});
        const std::vector<double> load = follow_flows(channels);

        const adapters::Unheld unheld;
        Placement placement{partition(load, channels, ranks)};
        for (const ObjectId id : links_) {
            const Object& end = objects_[end_of(id)];
            if (end.site == no_site) continue;
            placement.link_ends.push_back(end_of(id));
            if (placement.rank(objects_[id]) != placement.rank(end))
                placement.lookahead = std::min(placement.lookahead, link(id).delay);
        }
        return placement;
    }

private:
    const LinkDelay& link(ObjectId id) const { return *static_cast<const LinkDelay*>(objects_[id].address); }
    ObjectId end_of(ObjectId id) const { return objects_.find(link(id).target); }

    /// It has no state, unless it passes what it gets to an application.
    void share_null_agent() {
        const auto found = by_name_.find(ask(tcl_, null_agent).at(0));
        if (found == by_name_.end()) return;
        Object& agent = objects_[found->second];
        const auto is_application = [&](ObjectId id) { return objects_[id].class_name.starts_with("Application"); };
        if (agent.class_name == "Agent" && std::ranges::none_of(agent.neighbours, is_application))
            agent.role = Role::common;
    }

    void give_site(ObjectId id) {
        if (objects_[id].site == no_site && objects_[id].role != Role::common) objects_.settle(id, sites_++);
    }

    void check_layout() const {
        for (ObjectId id = 0; id < objects_.count(); ++id) {
            if (objects_[id].role != Role::link_delay || !objects_[id].address) continue;
            if (std::stod(ask(tcl_, "$argument set delay_", link(id).name).at(0)) == link(id).delay) return;
            throw std::runtime_error("the program is not ns-2.35 as Debian builds it: its links have other members");
        }
    }

    /// The sites that each site's agents send to, once for each agent.
    std::map<Site, std::vector<Site>> flows() const {
        std::vector<Site> sites;
        std::string names;
        for (ObjectId id = 0; id < objects_.count(); ++id) {
            const Object& agent = objects_[id];
            if (agent.role != Role::agent || !agent.address || agent.site == no_site) continue;
            sites.push_back(agent.site);
            names.append(agent.address->name).push_back(' ');
        }
        const std::vector<std::string> addresses = ask(tcl_, addresses_of_agents, names);
        std::unordered_map<std::string_view, Site> site_at;
        for (std::size_t agent = 0; agent < sites.size(); ++agent) site_at[addresses[2 * agent]] = sites[agent];
        site_at.erase("-1");
        std::map<Site, std::vector<Site>> flows;
        for (std::size_t agent = 0; agent < sites.size(); ++agent)
            if (const auto to = site_at.find(addresses[2 * agent + 1]); to != site_at.end())
                flows[sites[agent]].push_back(to->second);
        return flows;
    }

    /// Guesses each site's load and each channel's traffic, as if all agents sent alike, by the fewest hops.
    std::vector<double> follow_flows(std::vector<Channel>& channels) const {
        std::vector<std::vector<Channel*>> leaving(sites_);
        for (Channel& channel : channels) leaving[channel.a].push_back(&channel);
        const auto all = flows();
        const std::size_t stride = all.size() / most_sources + 1;
        std::vector<double> load(sites_);
        for (std::size_t number = 0; const auto& [source, sinks] : all) {
            load[source] += static_cast<double>(sinks.size());
            if (number++ % stride != 0) continue;
            std::vector<Channel*> reached_by(sites_);
            std::vector<Site> reached{source};
            for (std::size_t next = 0; next < reached.size(); ++next)
                for (Channel* channel : leaving[reached[next]])
                    if (const auto site = static_cast<Site>(channel->b); site != source && !reached_by[site]) {
                        reached_by[site] = channel;
                        reached.push_back(site);
                    }
            for (const Site sink : sinks)
                for (Channel* hop = reached_by[sink]; hop; hop = reached_by[hop->a]) {
                    hop->traffic += static_cast<double>(stride);
                    load[hop->a] += static_cast<double>(stride);
                }
        }
        return load;
    }

    Objects& objects_;
    Tcl_Interp* tcl_;
    std::unordered_map<std::string_view, ObjectId> by_name_;
    std::vector<ObjectId> links_;
    Site sites_ = 0;
};

}  // namespace

Placement place(Objects& objects, std::span<const ObjectId> busy, Tcl_Interp* tcl, int ranks) {
    Planner planner(objects, tcl);
    planner.make_sites(busy);
    return planner.spread(ranks);
}

}  // namespace fmsim::sim::ns2
