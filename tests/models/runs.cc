#include "tests/models/runs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "models/run/schedule.h"
#include "models/switch/shared_buffer.h"
#include "tests/support/fake_job.h"

namespace fmsim::test {
namespace {

void append(Observations& to, const Observations& more) {
    to.ports.insert(to.ports.end(), more.ports.begin(), more.ports.end());
    to.flows.insert(to.flows.end(), more.flows.begin(), more.flows.end());
    to.packets.insert(to.packets.end(), more.packets.begin(), more.packets.end());
}

template <class Row, class Key>
void tidy(std::vector<Row>& rows, Key Row::*key, Time end) {
    std::erase_if(rows, [&](const Row& row) { return row.time > end; });
    std::ranges::sort(rows, {}, [&](const Row& row) { return std::pair(row.time, row.*key); });
}

/// Runs to `stop`. Returns false if the run is over by then, with the results in `outcome`.
bool run_leg(Network& network, int rank, Time stop, Outcome& outcome) {
    bool goes_on = true;
    try {
        while (goes_on && network.now() < stop) {
            goes_on = network.advance(stop);
            append(outcome.observed, network.take_observations());
        }
    } catch (const PauseDeadlock&) {
        outcome.deadlocked = true;
        return false;
    }
    if (goes_on) return true;
    Results results = network.collect();
    if (rank == 0) static_cast<Results&>(outcome) = std::move(results);
    return false;
}

Outcome tidied(Outcome outcome) {
    tidy(outcome.observed.ports, &PortSample::port, outcome.totals.simulated);
    tidy(outcome.observed.flows, &FlowSample::flow, outcome.totals.simulated);
    tidy(outcome.observed.packets, &CapturedPacket::port, outcome.totals.simulated);
    return outcome;
}

std::vector<std::int32_t> joined_at_zero_delay(const NetworkSpec& spec, std::vector<std::int32_t> owners) {
    for (bool changed = true; std::exchange(changed, false);) {
        for (const sim::Channel& channel : channels_of(spec)) {
            if (channel.delay > Time{} || owners[channel.a] == owners[channel.b]) continue;
            owners[channel.a] = owners[channel.b] = std::min(owners[channel.a], owners[channel.b]);
            changed = true;
        }
    }
    return owners;
}

std::vector<std::int32_t> random_owners(const NetworkSpec& spec, int ranks, sim::Random& random) {
    std::vector<std::int32_t> owners(spec.nodes.size());
    for (std::int32_t& owner : owners) owner = static_cast<std::int32_t>(random.below(ranks));
    return joined_at_zero_delay(spec, std::move(owners));
}

/// Most traffic is early in a run that ends with a long timeout.
std::vector<Time> random_times(std::size_t count, Time about_end, sim::Random& random) {
    std::vector<Time> times(count);
    for (Time& time : times) time = Time(1 + random.below((about_end.count() >> random.below(4) * 3) + 1));
    std::ranges::sort(times);
    return times;
}

/// Moves a few nodes or nearly all, and often leaves ranks without any.
void move_at_random(Network& network, const NetworkSpec& spec, int ranks, sim::Random random) {
    std::vector<std::int32_t> owners = network.owners();
    const double share = random.chance(0.5) ? 1 : random.uniform();
    const std::uint64_t first = random.below(ranks), used = 1 + random.below(ranks);
    for (std::int32_t& owner : owners) {
        if (random.chance(share)) owner = static_cast<std::int32_t>((first + random.below(used)) % ranks);
    }
    network.move_nodes(joined_at_zero_delay(spec, std::move(owners)));
}

}  // namespace

ModelChoice choose(const std::string& name, const std::map<std::string, Value>& settings) {
    const Registry registry = built_in_models();
    const ModelType* type = Registry::find(registry.queues(), name);
    if (!type) type = Registry::find(registry.congestion_controls(), name);
    if (!type) type = Registry::find(registry.path_choosers(), name);
    ModelChoice choice{name};
    std::size_t used = 0;
    for (const Key& key : type->keys) {
        used += settings.count(key.name);
        choice.values.push_back(settings.contains(key.name) ? settings.at(key.name) : key.default_value);
    }
    if (used != settings.size()) throw std::invalid_argument(name + " lacks one of these keys");
    return choice;
}

const Registry& built_ins() {
    static const Registry registry = built_in_models();
    return registry;
}

TransportSpec tcp(const std::string& cc, const Registry& registry) { return transport_spec(registry, {"tcp"}, {cc}); }
TransportSpec rdma(const std::string& cc, const Registry& registry) { return transport_spec(registry, {"rdma"}, {cc}); }
TransportSpec cbr(BitRate rate, std::uint32_t payload_bytes) {
    return transport_spec(built_ins(), {"cbr", {{static_cast<double>(rate.bits_per_second)}, {1.0 * payload_bytes}}});
}

TransportSpec in_class(std::uint8_t traffic_class, TransportSpec transport) {
    transport.traffic_class = traffic_class;
    return transport;
}

static void set_value(TransportSpec& transport, const std::string& key, const Value& value, const Registry& registry) {
    const std::vector<Key>& keys = find_model(registry.transports(), transport.model).keys;
    std::vector<Value>& values = transport.model.values;
    while (values.size() < keys.size()) values.push_back(keys[values.size()].default_value);
    values.at(std::ranges::find(keys, key, &Key::name) - keys.begin()) = value;
    transport = transport_spec(registry, transport.model, transport.cc, transport.traffic_class);
}

void set(TransportSpec& transport, const std::string& key, double value, const Registry& registry) {
    set_value(transport, key, {value}, registry);
}

void set_word(TransportSpec& transport, const std::string& key, const std::string& word) {
    set_value(transport, key, Value::word(word), built_ins());
}

void set(TransportSpec& transport, const std::string& key, Time value, const Registry& registry) {
    set(transport, key, static_cast<double>(value.count()), registry);
}

void set_cc(TransportSpec& transport, const ModelChoice& cc) {
    transport = transport_spec(built_ins(), transport.model, cc, transport.traffic_class);
}

std::uint64_t least_pfc_buffer_bytes(NetworkSpec spec) {
    spec.switches = {{.pfc = all_classes}};
    spec.switch_profiles.clear();
    return pause_headroom_by_profile(spec).front();
}

NodeId Builder::add(Role role) {
    nodes.push_back(role);
    return static_cast<NodeId>(nodes.size() - 1);
}

namespace {

template <class T>
std::uint32_t intern(std::vector<T>& all, const T& value) {
    if (all.empty() || !(all.back() == value)) all.push_back(value);
    return static_cast<std::uint32_t>(all.size() - 1);
}

}  // namespace

ProfilePair Builder::profile(LinkProfile link, const QueueSpec& queue) {
    link.queue = intern(queues, queue);
    const std::uint32_t number = intern(profiles, link);
    return {number, number};
}

LinkId Builder::link(NodeId a, NodeId b, const LinkProfile& link, const QueueSpec& queue) {
    links.push_back({a, b, profile(link, queue)});
    return static_cast<LinkId>(links.size() - 1);
}

PortId Builder::port(NodeId from, NodeId to) const {
    for (PortId id = 0; id < 2 * links.size(); ++id) {
        if (source_of(id) == from && peer_of(id) == to) return id;
    }
    throw std::invalid_argument("no link joins these nodes");
}

void Builder::set_rate(NodeId a, NodeId b, BitRate rate) {
    LinkProfile changed = profile_of(port(a, b));
    changed.rate = rate;
    links[port(a, b) / 2].profiles = profile(changed, QueueSpec(queues[changed.queue]));
}

FlowId Builder::flow(NodeId from, NodeId to, std::uint64_t bytes, const TransportSpec& transport, Time start) {
    flows.push_back({from, to, bytes, start, intern(transports, transport)});
    return static_cast<FlowId>(flows.size() - 1);
}

Builder Builder::star(std::uint32_t hosts, const LinkProfile& link, const QueueSpec& queue) {
    Builder star;
    star.nodes.assign(hosts, Role::host);
    const NodeId hub = star.add(Role::forwarder);
    for (NodeId host = 0; host < hosts; ++host) star.link(host, hub, link, queue);
    return star;
}

Builder Builder::chain(const std::vector<LinkProfile>& links, const QueueSpec& queue) {
    Builder chain;
    chain.nodes.assign(links.size() + 1, Role::forwarder);
    chain.nodes.front() = chain.nodes.back() = Role::host;
    for (NodeId node = 0; node < links.size(); ++node) chain.link(node, node + 1, links[node], queue);
    return chain;
}

Builder Builder::leaf_spine(std::uint32_t leaves, std::uint32_t spines, std::uint32_t hosts_per_leaf,
                            const LinkProfile& link) {
    const NodeId first_leaf = leaves * hosts_per_leaf, first_spine = first_leaf + leaves;
    Builder fabric;
    fabric.nodes.assign(first_leaf, Role::host);
    fabric.nodes.resize(first_spine + spines, Role::forwarder);
    for (NodeId host = 0; host < first_leaf; ++host) fabric.link(host, first_leaf + host / hosts_per_leaf, link);
    for (NodeId leaf = first_leaf; leaf < first_spine; ++leaf) {
        for (NodeId spine = first_spine; spine < fabric.nodes.size(); ++spine) fabric.link(leaf, spine, link);
    }
    return fabric;
}

Builder Builder::fat_tree(std::uint32_t k, const LinkProfile& link, const QueueSpec& queue) {
    const std::uint32_t half = k / 2, edge = k * half * half, aggregation = edge + k * half,
                        core = aggregation + k * half;
    Builder tree;
    tree.nodes.assign(edge, Role::host);
    tree.nodes.resize(core + half * half, Role::forwarder);
    for (NodeId host = 0; host < edge; ++host) tree.link(host, edge + host / half, link, queue);
    for (std::uint32_t i = 0; i < k * half; ++i) {
        for (std::uint32_t j = 0; j < half; ++j) {
            tree.link(edge + i, aggregation + i / half * half + j, link, queue);
            tree.link(aggregation + i, core + i % half * half + j, link, queue);
        }
    }
    return tree;
}

std::string Outcome::text() const {
    if (deadlocked) return "deadlock\n";
    std::string text;
    const auto line = [&](const char* what, auto... values) {
        text += fmt::format("{} {}\n", what, fmt::join(std::vector{static_cast<std::uint64_t>(values)...}, " "));
    };
    for (const FlowResult& f : flows) {
        line("flow", &f - flows.data(), f.start.count(), f.finish.count(), f.acked.count(), f.gave_up.count(),
             f.ideal_fct.count(), f.ideal_send.count(), f.base_rtt.count(), f.mean_delay.count(), f.max_delay.count(),
             f.sent_packets, f.delivered_packets, f.delivered_bytes, f.dropped_packets, f.retransmits, f.timeouts);
    }
    for (const PortResult& p : ports)
        line("port", &p - ports.data(), p.packets, p.bytes, p.drops, p.marks, p.max_queue_bytes, p.pauses,
             p.paused.count(), p.utilization * 1e15, p.loaded_utilization * 1e15, p.trims);
    for (const PortSample& s : observed.ports)
        line("port sample", s.time.count(), s.port, s.queue_packets, s.queue_bytes, s.sent_bytes, s.drops, s.marks,
             s.unsent_picobits, s.paused.count(), s.capacity.bits_per_second, s.queueing_delay.count());
    for (const FlowSample& s : observed.flows)
        line("flow sample", s.time.count(), s.flow, s.window_bytes, s.pacing_rate.bits_per_second, s.rtt.count(),
             s.acked_bytes);
    for (const auto& [time, port, p, transport, message] : observed.packets)
        line("capture", time.count(), port, p.connection, p.sequence, p.bytes, p.kind, p.flags, p.entropy);
    for (const CounterResult& counter : counters) {
        for (const auto& [node, value] : counter.by_node) line(counter.name.c_str(), node, value);
    }
    line("totals", totals.digest, totals.packets_sent, totals.packets_delivered, totals.packets_dropped,
         totals.packets_in_flight, totals.packet_hops, totals.simulated.count());
    return text;
}

std::uint64_t Outcome::counted(std::string_view name) const {
    const CounterResult& counter =
        counters.at(std::ranges::find(counters, name, &CounterResult::name) - counters.begin());
    std::uint64_t total = 0;
    for (const auto& [node, value] : counter.by_node) total += value;
    return total;
}

bool Outcome::conserves_packets() const {
    std::uint64_t hops = 0;
    for (const PortResult& port : ports) hops += port.packets;
    const auto adds_up = [&](const FlowResult& flow) {
        const std::uint64_t ended = flow.delivered_packets + flow.dropped_packets;
        return ended <= flow.sent_packets && flow.sent_packets - ended <= totals.packets_in_flight;
    };
    return totals.packets_sent == totals.packets_delivered + totals.packets_dropped + totals.packets_in_flight &&
           hops == totals.packet_hops && std::ranges::all_of(flows, adds_up);
}

Time last_finish(const Outcome& outcome) { return std::ranges::max(outcome.flows, {}, &FlowResult::finish).finish; }

Outcome run_alone(const NetworkSpec& spec, const Registry& registry) {
    sim::Team team;
    Network network(spec, registry, team);
    Outcome outcome;
    run_leg(network, 0, sim::never, outcome);
    return tidied(std::move(outcome));
}

Outcome run_scrambled(const NetworkSpec& spec, std::uint64_t seed, Time about_end, const Registry& registry) {
    sim::Random random(seed, 0x5c);
    std::vector<Time> stops = random_times(random.below(4), about_end, random);
    stops.push_back(sim::never);
    const std::vector<Time> moves = random_times(random.below(8), about_end, random);
    Outcome outcome;
    std::vector<sim::Bytes> saved;
    for (const Time stop : stops) {
        const int ranks = static_cast<int>(stops.size() == 1 ? 2 + random.below(4) : 1 + random.below(5));
        NetworkOptions options{.protocol = random.chance(0.5) ? sim::Protocol::window : sim::Protocol::null_message,
                               .saved = SavedStates::of(saved)};
        if (random.chance(0.7)) options.owners = random_owners(spec, ranks, random);
        if (random.chance(0.2)) options.balance = Balance::automatic;
        std::vector<sim::Bytes> next;
        run_ranks(ranks, random.bits(), [&](sim::Team& team) {
            Network network(spec, registry, team, options);
            for (const Time move : moves) {
                if (move < network.now() || move > stop) continue;
                if (!run_leg(network, team.rank(), move, outcome)) return;
                move_at_random(network, spec, ranks, sim::Random(seed, move.count()));
            }
            if (run_leg(network, team.rank(), stop, outcome)) next.push_back(network.save());
        });
        if (next.empty()) break;
        saved = std::move(next);
    }
    return tidied(std::move(outcome));
}

std::string fault_in(const NetworkSpec& spec, std::uint64_t seed, const Outcome& alone, const Registry& registry) {
    if (!alone.conserves_packets()) return "packets are not conserved";
    for (const FlowResult& flow : alone.flows) {
        if (flow.finish != sim::never && flow.ideal_fct != sim::never && flow.finish - flow.start < flow.ideal_fct)
            return "a flow beats its ideal time";
    }
    if (spec.duration == sim::never && alone.totals.packets_in_flight) return "the run ends with packets in flight";
    const Time about_end = alone.deadlocked ? std::chrono::milliseconds(1) : alone.totals.simulated;
    std::istringstream one(alone.text()), several(run_scrambled(spec, seed, about_end, registry).text());
    for (std::string a, b; std::getline(one, a);) {
        if (!std::getline(several, b) || a != b) return "one rank has \"" + a + "\", several have \"" + b + '"';
    }
    return {};
}

}  // namespace fmsim::test
