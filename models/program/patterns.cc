#include "models/program/patterns.h"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

namespace fmsim::models {
namespace {

/// Draws samples from a list by Fisher and Yates's shuffle. It notes only the places that change, so that a small
/// sample costs little however long the list is.
class Urn {
public:
    /// `nodes` must outlive it. The one at `left_out`, if there is such a place, is never drawn.
    explicit Urn(std::span<const NodeId> nodes, std::size_t left_out = SIZE_MAX) : nodes_(nodes), left_out_(left_out) {}

    std::size_t size() const { return nodes_.size() - (left_out_ < nodes_.size()); }

    /// A uniform sample, in the order drawn.
    std::vector<NodeId> draw(std::size_t count, sim::Random& random) {
        std::vector<NodeId> sample;
        for (std::size_t i = 0; i < count; ++i) {
            std::swap(at(i), at(i + random.below(size() - i)));
            sample.push_back(at(i));
        }
        return sample;
    }

private:
    NodeId& at(std::size_t place) {
        return moved_.try_emplace(place, nodes_[place + (place >= left_out_)]).first->second;
    }

    std::span<const NodeId> nodes_;
    std::size_t left_out_;
    std::unordered_map<std::size_t, NodeId> moved_;
};

/// Adds a list's names, or a count, to the shape of an entry.
void add_selection(Identity& shape, const Value& selection) {
    std::string text = selection.text;
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    shape.add(text);
    for (const Value& name : selection.items) shape.add(name.text);
}

Identity identity_with_hosts(Plan& plan, Identity shape, const HostsKey& hosts) {
    add_selection(shape, hosts.value());
    return plan.identity(shape);
}

/// The connected ones among an entry's `hosts`: the same on each call, so that a program need not keep them.
std::shared_ptr<const HostPool> pool_for(Plan& plan, const HostsKey& hosts, const Identity& identity) {
    auto pool = hosts.is_list() ? plan.pool_of(hosts.listed()) : plan.pool_of_all_hosts();
    if (pool->connected().empty()) throw std::invalid_argument("has no two hosts that a path joins");
    const auto count = hosts.count(pool->connected().size());
    if (!count) return pool;

    sim::Random random = Identity(identity).add("hosts").stream(plan.seed());
    std::vector<NodeId> sample = Urn(pool->connected()).draw(*count, random);
    std::ranges::sort(sample);
    pool = plan.pool_of(std::move(sample));
    if (pool->connected().empty()) throw std::invalid_argument("has drawn no two hosts that a path joins; raise hosts");
    return pool;
}

/// Warns of the hosts that an entry asks for but cannot use.
void warn_of_unused(Plan& plan, const HostsKey& hosts, std::size_t used) {
    const std::size_t wanted =
        hosts.is_list() ? hosts.value().items.size() : hosts.count(SIZE_MAX).value_or(plan.hosts().size());
    if (used < wanted) plan.warn(fmt::format("leaves out {} of {} hosts, for want of a path", wanted - used, wanted));
}

std::vector<Key> with_arrivals(std::vector<Key> keys) {
    for (Key& key : Arrivals::keys()) keys.push_back(std::move(key));
    return keys;
}

}  // namespace

Identity Permutation::identity(Plan& plan) const {
    return identity_with_hosts(plan, Identity(name).add(size_.bytes(plan)), hosts_);
}

double Permutation::count_messages(Plan& plan) const {
    return static_cast<double>(pool_for(plan, hosts_, identity(plan))->connected().size());
}

void Permutation::plan(Plan& plan) const {
    const auto pool = pool_for(plan, hosts_, identity(plan));
    const std::vector<NodeId>& hosts = pool->connected();

    // Sattolo's shuffle, in its inside-out form, makes one cycle of each zone's hosts: so none sends to itself.
    sim::Random random = identity(plan).stream(plan.seed());
    std::vector<NodeId> targets = hosts;
    std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> placed;
    for (std::uint32_t i = 0; i < hosts.size(); ++i) {
        std::vector<std::uint32_t>& earlier = placed[pool->main_zone(hosts[i])];
        if (!earlier.empty()) std::swap(targets[i], targets[earlier[random.below(earlier.size())]]);
        earlier.push_back(i);
    }
    plan.make_room(static_cast<double>(hosts.size()));
    const std::uint64_t bytes = size_.bytes(plan);
    std::size_t used = 0;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        if (targets[i] != hosts[i]) used = plan.add(hosts[i], targets[i], bytes, plan.start()) + 1;
    }
    warn_of_unused(plan, hosts_, used);
}

/// Who may be drawn for an entry's incasts. Only the latest of these may be used.
class Incast::Ends {
public:
    Ends(const Incast& incast, Plan& plan)
        : plan_(plan), count_(incast.sender_count()), listed_(nodes_in(incast.senders_)) {
        if (!incast.to_.is_word) receiver_ = static_cast<NodeId>(incast.to_.count());
        for (const NodeId sender : listed_) plan.require_path(sender, *receiver_);
        if (!listed_.empty()) return;
        const HostsKey& hosts = incast.hosts_;
        if (!receiver_) {
            pool_ = pool_for(plan, hosts, incast.identity(plan));
        } else if (hosts.is_all()) {
            const std::span<const NodeId> joined = plan.pool_of_all_hosts()->joined_to(*receiver_);
            const auto [own, after] = std::equal_range(joined.begin(), joined.end(), *receiver_);
            candidates_.emplace(joined, own == after ? SIZE_MAX : own - joined.begin());
        } else {
            some_hosts_ = hosts.is_list() ? hosts.listed() : pool_for(plan, hosts, incast.identity(plan))->connected();
            std::erase_if(some_hosts_, [&](NodeId host) { return host == receiver_ || !plan.joins(host, *receiver_); });
            candidates_.emplace(some_hosts_);
        }
        if (const std::size_t most = pool_ ? pool_->most_peers() : candidates_->size(); most < count_)
            throw KeyError("senders", fmt::format("is more than the {} hosts that can reach the receiver", most));
    }

    /// A load is a share of the links into all that may receive.
    Arrivals::Demand demand(std::uint64_t bytes) const {
        return {(receiver_ ? plan_.capacity_of(*receiver_) : pool_->capacity(count_)).inward_bps,
                static_cast<double>(count_) * static_cast<double>(bytes)};
    }

    void add_one(std::uint64_t bytes, Time at, sim::Random& random) {
        const std::span<const NodeId> receivers =
            receiver_ ? std::span<const NodeId>(&*receiver_, 1) : pool_->with_peers(count_);
        const NodeId to = receivers[random.below(receivers.size())];
        std::vector<NodeId> senders = listed_;
        if (senders.empty()) {
            // One more is drawn than needed, in case the receiver is among them.
            Urn& urn = urn_for(to);
            senders = urn.draw(std::min(count_ + 1, urn.size()), random);
            std::erase(senders, to);
            senders.resize(count_);
            std::ranges::sort(senders);
        }
        for (const NodeId sender : senders) plan_.add(sender, to, bytes, at);
    }

private:
    Urn& urn_for(NodeId receiver) {
        if (!pool_) return *candidates_;
        const std::uint32_t zone = pool_->main_zone(receiver);
        return urns_.try_emplace(zone, pool_->members(zone)).first->second;
    }

    Plan& plan_;
    std::size_t count_;
    std::vector<NodeId> listed_;            ///< The senders, where the entry names them.
    std::optional<NodeId> receiver_;        ///< None where it is random.
    std::optional<Urn> candidates_;         ///< Those to draw from, for one receiver.
    std::vector<NodeId> some_hosts_;        ///< Holds the candidates, unless they come from all hosts.
    std::shared_ptr<const HostPool> pool_;  ///< Those to draw from, for random receivers.
    std::map<std::uint32_t, Urn> urns_;     ///< By the pool's zones.
};

std::vector<Key> Incast::keys() {
    return with_arrivals({Key::required("to", Unit::node).or_words({"random"}),
                          Key::required("senders", Unit::integer, 1).as(Key::Form::one_or_nodes), SizeKey::key(),
                          HostsKey::key()});
}

Incast::Incast(const Settings& settings)
    : size_(settings), hosts_(settings), to_(settings.value("to")), senders_(settings.value("senders")) {
    if (Arrivals::are_asked_for(settings)) arrivals_.emplace(settings);
    if (arrivals_ && !settings.has("size")) throw std::invalid_argument("needs the key \"size\"");
    if (to_.is_word && senders_.is_list) throw KeyError("senders", "should be a number, since the receiver is random");
}

Identity Incast::identity(Plan& plan) const {
    Identity shape(name);
    if (arrivals_) arrivals_->add_to(shape, plan);
    add_selection(shape.add(size_.bytes(plan)), to_);
    add_selection(shape, senders_);
    return identity_with_hosts(plan, shape, hosts_);
}

double Incast::count_messages(Plan& plan) const {
    identity(plan);
    const auto senders = static_cast<double>(sender_count());
    if (!arrivals_) return senders;
    return senders * arrivals_->mean_count(plan, arrivals_->has_load() ? Ends(*this, plan).demand(size_.bytes(plan))
                                                                       : Arrivals::Demand{});
}

void Incast::plan(Plan& plan) const {
    Ends ends(*this, plan);
    const std::uint64_t bytes = size_.bytes(plan);
    const std::vector<Time> times =
        arrivals_ ? arrivals_->draw(plan, ends.demand(bytes), identity(plan)) : std::vector{plan.start()};
    plan.make_room(static_cast<double>(times.size() * sender_count()));
    sim::Random random = identity(plan).stream(plan.seed());
    for (const Time at : times) ends.add_one(bytes, at, random);
}

std::vector<Key> RandomFlows::keys() {
    return with_arrivals({Key::required("sizes", Unit::sizes, 1, max_flow_bytes), HostsKey::key()});
}

Identity RandomFlows::identity(Plan& plan) const {
    Identity shape(name);
    arrivals_.add_to(shape, plan);
    shape.add(sizes_.distribution ? static_cast<std::uint64_t>(mean_bytes()) : sizes_.count());
    return identity_with_hosts(plan, shape, hosts_);
}

double RandomFlows::count_messages(Plan& plan) const {
    return arrivals_.mean_count(plan, {pool_for(plan, hosts_, identity(plan))->capacity(1).outward_bps, mean_bytes()});
}

void RandomFlows::plan(Plan& plan) const {
    const auto pool = pool_for(plan, hosts_, identity(plan));
    const std::vector<NodeId>& hosts = pool->connected();
    const std::vector<Time> times = arrivals_.draw(plan, {pool->capacity(1).outward_bps, mean_bytes()}, identity(plan));
    warn_of_unused(plan, hosts_, hosts.size());
    plan.make_room(static_cast<double>(times.size()));
    sim::Random random = identity(plan).stream(plan.seed());
    for (const Time at : times) {
        const NodeId from = hosts[random.below(hosts.size())];
        const NodeId to = pool->draw_peer(from, random);
        const double uniform = random.uniform();
        plan.add(from, to, sizes_.distribution ? sizes_.distribution->sample(uniform) : sizes_.count(), at);
    }
}

}  // namespace fmsim::models
