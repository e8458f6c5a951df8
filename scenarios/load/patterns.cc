#include "scenarios/load/patterns.h"

#include <fmt/format.h>

#include <unordered_map>

#include "scenarios/import/size_cdf.h"
#include "scenarios/load/arrivals.h"
#include "scenarios/load/limits.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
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

/// Adds a list's names or a count to the shape of an entry.
void add_selection(Identity& shape, const Node& selection) {
    shape.add(lower_case(selection.text));
    for (const Node& name : selection.children) shape.add(name.text);
}

std::shared_ptr<const HostPool> read_whole_pool(const Entry& entry) {
    TrafficContext& context = entry.context;
    Node& hosts = entry.keys.at("hosts");
    if (!hosts.is_scalar()) return std::make_shared<HostPool>(context.reach, entry.read_nodes(hosts));
    if (!context.all_hosts) context.all_hosts = std::make_shared<HostPool>(context.reach, context.hosts);
    return context.all_hosts;
}

/// The connected ones among an entry's `hosts`: the same on each call, so that a plan need not keep them.
std::shared_ptr<const HostPool> read_pool(const Entry& entry, const Identity& identity) {
    auto pool = read_whole_pool(entry);
    if (pool->connected().empty()) entry.keys.fail("has no two hosts that a path joins");
    const auto count = entry.read_host_count(pool->connected().size());
    if (!count) return pool;

    sim::Random random = Identity(identity).add("hosts").stream(entry.spec.seed);
    std::vector<NodeId> sample = Urn(pool->connected()).draw(*count, random);
    std::ranges::sort(sample);
    pool = std::make_shared<HostPool>(entry.context.reach, std::move(sample));
    if (pool->connected().empty()) entry.keys.fail("has drawn no two hosts that a path joins; raise hosts");
    return pool;
}

/// Warns of the hosts that an entry asks for but cannot use.
void warn_of_unused(const Entry& entry, std::size_t used) {
    const Node& hosts = entry.keys.at("hosts");
    const std::size_t wanted = hosts.is_list()
                                   ? hosts.children.size()
                                   : entry.read_host_count(limits::nodes).value_or(entry.context.hosts.size());
    if (used < wanted)
        entry.warn(entry.keys, fmt::format("leaves out {} of {} hosts, for want of a path", wanted - used, wanted));
}

/// One size, or a distribution.
class Sizes {
public:
    Sizes(const Entry& entry, Identity& shape) {
        Node& sizes = entry.keys.at("sizes");
        if (names_a_size(sizes.scalar())) {
            for (const Node* key : {entry.keys.find("size_unit"), entry.keys.find("discrete")}) {
                if (key) key->fail("applies only where sizes is a file");
            }
            bytes_ = read_size(sizes, 1, models::max_flow_bytes);
            shape.add(bytes_);
            return;
        }
        const Inputs::File file = entry.context.inputs.open(sizes);
        const CdfOptions options = read_cdf_options(entry.keys);
        const auto [known, is_new] = entry.context.distributions.try_emplace({file.path, options});
        if (is_new) known->second = import_size_cdf(file.path, file.bytes, options);
        cdf_ = &known->second;
        shape.add(static_cast<std::uint64_t>(cdf_->mean_bytes));
    }

    double mean_bytes() const { return bytes_ ? static_cast<double>(bytes_) : cdf_->mean_bytes; }
    std::uint64_t draw(sim::Random& random) const {
        const double uniform = random.uniform();
        return bytes_ ? bytes_ : cdf_->sample(uniform);
    }

private:
    std::uint64_t bytes_ = 0;
    const SizeCdf* cdf_ = nullptr;
};

/// The ends of an entry's incasts.
class IncastEnds {
public:
    IncastEnds(const Entry& entry, Identity& shape) : entry_(entry) {
        const Node& to = entry.keys.at("to");
        Node& senders = entry.keys.at("senders");
        add_selection(shape, to);
        add_selection(shape, senders);
        if (senders.is_list()) listed_ = entry.read_nodes(senders);
        count_ = senders.is_list() ? listed_.size() : read_count(senders, 1, limits::nodes);
        if (!equal_ignoring_case(to.scalar(), "random") || entry.context.graph.find_node(to.text)) {
            receiver_ = entry.context.graph.read_node(to);
        } else if (senders.is_list()) {
            senders.fail("should be a number, since the receiver is random");
        }
    }

    /// A copy that has settled who may be drawn. Only the latest such copy may be used.
    IncastEnds chosen(const Identity& identity) const {
        IncastEnds ends = *this;
        ends.choose(identity);
        return ends;
    }

    std::size_t senders() const { return count_; }

    /// Of the links into all that may receive.
    double capacity_bps() const {
        Graph& graph = entry_.context.graph;
        return (receiver_ ? graph.capacity_of({&*receiver_, 1}) : pool_->capacity(count_, graph)).inward_bps;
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
        for (const NodeId sender : senders) entry_.add_flow(sender, to, bytes, at);
    }

private:
    void choose(const Identity& identity) {
        for (const NodeId sender : listed_) entry_.require_path(sender, *receiver_);
        if (!listed_.empty()) return;
        if (!receiver_) {
            pool_ = read_pool(entry_, identity);
        } else if (Node& hosts = entry_.keys.at("hosts"); hosts.is_scalar() && !entry_.read_host_count(limits::nodes)) {
            const std::span<const NodeId> joined = read_whole_pool(entry_)->joined_to(*receiver_);
            const auto [own, after] = std::equal_range(joined.begin(), joined.end(), *receiver_);
            candidates_.emplace(joined, own == after ? SIZE_MAX : own - joined.begin());
        } else {
            some_hosts_ = std::make_shared<std::vector<NodeId>>(
                hosts.is_scalar() ? read_pool(entry_, identity)->connected() : entry_.read_nodes(hosts));
            std::erase_if(*some_hosts_, [&](NodeId host) {
                return host == receiver_ || !entry_.context.reach.joins(host, *receiver_);
            });
            candidates_.emplace(*some_hosts_);
        }
        if (const std::size_t most = pool_ ? pool_->most_peers() : candidates_->size(); most < count_) {
            entry_.keys.at("senders").refuse(
                fmt::format("is more than the {} hosts that can reach the receiver", most));
        }
    }

    Urn& urn_for(NodeId receiver) {
        if (!pool_) return *candidates_;
        const std::uint32_t zone = pool_->main_zone(receiver);
        return urns_.try_emplace(zone, pool_->members(zone)).first->second;
    }

    Entry entry_;
    std::size_t count_ = 0;
    std::optional<NodeId> receiver_;                   ///< None where it is random.
    std::vector<NodeId> listed_;                       ///< The senders, where the entry names them.
    std::optional<Urn> candidates_;                    ///< Those to draw from, for one receiver.
    std::shared_ptr<std::vector<NodeId>> some_hosts_;  ///< Holds the candidates, unless they come from all hosts.
    std::shared_ptr<const HostPool> pool_;             ///< Those to draw from, for random receivers.
    std::map<std::uint32_t, Urn> urns_;                ///< By the pool's zones.
};

/// Completes an entry's identity with its `hosts`.
Identity identity_of(const Entry& entry, Identity shape) {
    add_selection(shape, entry.keys.fill("hosts", "all"));
    return entry.identity(shape);
}

void add_permutation(const Entry& entry, const Identity& identity, std::uint64_t bytes) {
    const auto pool = read_pool(entry, identity);
    const std::vector<NodeId>& hosts = pool->connected();

    // Sattolo's shuffle, in its inside-out form, makes one cycle of each zone's hosts: so none sends to itself.
    sim::Random random = identity.stream(entry.spec.seed);
    std::vector<NodeId> targets = hosts;
    std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> placed;
    for (std::uint32_t i = 0; i < hosts.size(); ++i) {
        std::vector<std::uint32_t>& earlier = placed[pool->main_zone(hosts[i])];
        if (!earlier.empty()) std::swap(targets[i], targets[earlier[random.below(earlier.size())]]);
        earlier.push_back(i);
    }
    entry.make_room(static_cast<double>(hosts.size()));
    const FlowId first = entry.next_flow();
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        if (targets[i] != hosts[i]) entry.add_flow(hosts[i], targets[i], bytes, entry.start);
    }
    warn_of_unused(entry, entry.next_flow() - first);
}

void add_incasts(const Entry& entry, const Identity& identity, IncastEnds ends, std::uint64_t bytes,
                 const std::vector<Time>& times) {
    entry.make_room(static_cast<double>(times.size() * ends.senders()));
    sim::Random random = identity.stream(entry.spec.seed);
    for (const Time at : times) ends.add_one(bytes, at, random);
}

void add_random_flows(const Entry& entry, const Identity& identity, const Sizes& sizes,
                      const std::vector<Time>& times) {
    const auto pool = read_pool(entry, identity);
    const std::vector<NodeId>& hosts = pool->connected();
    warn_of_unused(entry, hosts.size());
    entry.make_room(static_cast<double>(times.size()));
    sim::Random random = identity.stream(entry.spec.seed);
    for (const Time at : times) {
        const NodeId from = hosts[random.below(hosts.size())];
        const NodeId to = pool->draw_peer(from, random);
        entry.add_flow(from, to, sizes.draw(random), at);
    }
}

}  // namespace

// A file's name may begin with a digit too, but hardly ends in a unit.
bool names_a_size(std::string_view text) {
    const std::size_t unit = std::min(text.find_first_not_of("0123456789.eE+-_, "), text.size());
    std::string letters = lower_case(text.substr(unit));
    for (const std::string_view word : {"bytes", "byte", "bits", "bit"}) {
        if (letters.ends_with(word)) letters.resize(letters.size() - word.size());
    }
    return unit > 0 && text.find_first_of("0123456789") < unit && letters.size() <= 3 &&
           letters.find_first_not_of("kmgtibp") == std::string::npos;
}

CdfOptions read_cdf_options(Node& keys) {
    CdfOptions options;
    if (const Node* unit = keys.find("size_unit")) options.size_unit = read_size(*unit, 1);
    if (const Node* discrete = keys.find("discrete")) options.discrete = read_flag(*discrete);
    return options;
}

FlowPlan plan_permutation(const Entry& entry) {
    const std::uint64_t bytes = entry.read_size_or_endless();
    const Identity identity = identity_of(entry, Identity(entry.kind).add(bytes));
    return {static_cast<double>(read_pool(entry, identity)->connected().size()),
            [=] { add_permutation(entry, identity, bytes); }};
}

FlowPlan plan_incast(const Entry& entry) {
    Identity shape(entry.kind);
    std::optional<Arrivals> arrivals;
    if (entry.keys.find("load") || entry.keys.find("count") || entry.keys.find("stop")) {
        arrivals.emplace(entry, shape);
        entry.keys.at("size");
    }
    const std::uint64_t bytes = entry.read_size_or_endless();
    const IncastEnds ends(entry, shape.add(bytes));
    const Identity identity = identity_of(entry, shape);

    const auto senders = static_cast<double>(ends.senders());
    if (arrivals && arrivals->has_load()) {
        arrivals->spread_over(ends.chosen(identity).capacity_bps(), senders * static_cast<double>(bytes));
    }
    return {senders * (arrivals ? arrivals->mean_count() : 1), [=] {
                const std::vector<Time> times = arrivals ? arrivals->draw(identity) : std::vector{entry.start};
                add_incasts(entry, identity, ends.chosen(identity), bytes, times);
            }};
}

FlowPlan plan_random_flows(const Entry& entry) {
    Identity shape(entry.kind);
    Arrivals arrivals(entry, shape);
    const Sizes sizes(entry, shape);
    const Identity identity = identity_of(entry, shape);
    arrivals.spread_over(read_pool(entry, identity)->capacity(1, entry.context.graph).outward_bps, sizes.mean_bytes());
    return {arrivals.mean_count(), [=] { add_random_flows(entry, identity, sizes, arrivals.draw(identity)); }};
}

}  // namespace fmsim::scenarios
