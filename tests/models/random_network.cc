#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "models/link/rate_trace.h"
#include "tests/models/runs.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;

/// No expression here draws twice, as compilers order a call's arguments differently.
class Generator {
public:
    Generator(std::uint64_t seed, const Registry& registry) : registry_(registry), random_(seed, 0x6e) {
        spec_.seed = seed;
        symmetric_ = random_.chance(0.4);
        has_classes_ = random_.chance(0.3);
        add_graph();
        spec_.routing = {one_of<Metric>({Metric::hops, Metric::hops, Metric::delay, Metric::weight}),
                         any_model(registry_.path_choosers(), 0.3), one_of<Time>({0us, 0us, 30us})};
        if (random_.chance(0.4)) spec_.duration = moment() + 50us;
        for (std::uint64_t flows = 1 + random_.below(12); flows-- > 0;) add_flow();
        if (random_.chance(0.4)) add_changes();
        // From a stream of their own, so that a seed's network is otherwise the same with and without them.
        const sim::Random rest = std::exchange(random_, sim::Random(seed, 0x69));
        if (random_.chance(0.3)) add_irregular_links();
        random_ = rest;
        if (random_.chance(0.1)) add_bandwidths();
        if (random_.chance(0.5)) add_switch_profiles();
        if (random_.chance(0.5)) add_recording();
    }

    const NetworkSpec& spec() const { return spec_; }

private:
    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[random_.below(choices.size())];
    }
    std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(random_.below(bound)); }
    Time moment() { return random_.chance(0.5) ? below(30) * 10us : Time(random_.below(400'000'000)); }

    /// What a key is worth where its default of 0 means "none" or "automatic", in a run of under a millisecond.
    Value typical_value(Unit unit) {
        switch (unit) {
            case Unit::time:
                return {one_of({2e6, 2e7, 2e7, 1e8})};
            case Unit::rate:
                return {one_of({1e8, 777e6, 8e9})};
            case Unit::size:
                return {one_of({1e3, 3e4})};
            case Unit::queue_size:
                return one_of<Value>({{5, true}, {6000, false}});
            default:
                return {1};
        }
    }

    Value any_value(const Key& key) {
        Value value = key.default_value;
        if (key.unit == Unit::flag) return {random_.chance(0.5) ? 1.0 : 0.0};
        if (key.unit == Unit::word || (!key.words.empty() && random_.chance(0.2)))
            return Value::word(key.words[below(key.words.size())]);
        // Defaults for the Internet would never come into play here.
        const bool too_slow = key.unit == Unit::time && value.number > 1e8;
        if (!too_slow && !key.is_required && random_.chance(0.4)) return value;
        if (too_slow || value.number == 0) {
            value = typical_value(key.unit);
        } else {
            value.number *= one_of({0.5, 2.0, key.unit == Unit::number && value.number < 0.01 ? 50 : 0.1});
        }
        if (key.unit != Unit::number) value.number = std::ceil(value.number);
        return {std::clamp(value.number, key.least, key.most), value.in_packets};
    }

    /// Values are drawn until `make` accepts them together.
    auto with_any_values(const ModelType& type, auto make) {
        for (;;) {
            ModelChoice model{type.name, {}, !type.is_built_in};
            for (const Key& key : type.keys) model.values.push_back(any_value(key));
            try {
                return make(model);
            } catch (const std::invalid_argument&) {
                continue;
            }
        }
    }

    ModelChoice configured(const StatefulType& type) {
        return with_any_values(type, [&](const ModelChoice& model) {
            const Configured<StatefulType> trial(type, model);
            return model;
        });
    }

    /// The first of a family is the usual one, and has a faster path of its own to test.
    template <class Type>
    ModelChoice any_model(const std::vector<Type>& family, double extra_share_of_first) {
        return configured(family[random_.chance(extra_share_of_first) ? 0 : below(family.size())]);
    }

    LinkProfile any_link() {
        return {.rate = one_of({gbps(1), gbps(10), gbps(10), gbps(100), mbps(3333)}),
                .delay = one_of<Time>({0us, 1ns, 1us, 1us, 1us, 2500ns, 20us, 300us}),
                .overhead_bytes = one_of({0u, 0u, 38u}),
                .loss = one_of({0.0, 0.0, 0.0, 0.0, 0.0, 0.01, 0.1}),
                .weight = one_of({1.0, 1.0, 2.0, 0.5})};
    }

    QueueSpec any_queue() {
        const auto limit = one_of<QueueSize>({{1000, true}, {1000, true}, {12, true}, {2, true}, {20'000, false}});
        return {any_model(registry_.queues(), 0.4), limit, random_.chance(0.3), random_.chance(0.8)};
    }

    void add_graph() {
        const LinkProfile usual_link = any_link();
        const QueueSpec usual_queue = any_queue();
        const auto join = [&](NodeId a, NodeId b) {
            const LinkProfile link = symmetric_ ? usual_link : any_link();
            if (a == b) return;
            spec_.link(a, b, link, symmetric_ ? usual_queue : any_queue());
            if (symmetric_ || random_.chance(0.8)) return;
            const LinkProfile back = any_link();
            spec_.links.back().profiles[1] = spec_.profile(back, any_queue())[1];
        };
        const std::uint32_t switches = 1 + below(7);
        spec_.nodes.assign(switches, Role::forwarder);
        for (NodeId node = 1; node < switches; ++node) {
            if (random_.chance(0.95)) join(node, below(node));
        }
        for (std::uint32_t extra = below(2 * switches); extra-- > 0;) {
            const NodeId from = below(switches);
            join(from, below(switches));
        }
        for (std::uint32_t hosts = 2 + below(8); hosts-- > 0;) {
            const NodeId host = spec_.add(Role::host);
            join(host, below(switches));
            if (random_.chance(0.2)) join(host, below(host));
        }
    }

    TransportSpec any_transport() {
        const TransportType* type = &registry_.transports()[below(registry_.transports().size())];
        // A stream has little to go wrong.
        if (type->is_stream) type = &registry_.transports()[below(registry_.transports().size())];
        std::vector<const CongestionControlType*> controls;
        for (const CongestionControlType& control : registry_.congestion_controls()) {
            if (type->accepts(control)) controls.push_back(&control);
        }
        const ModelChoice cc = controls.empty() ? ModelChoice{} : configured(*controls[below(controls.size())]);
        const auto traffic_class = static_cast<std::uint8_t>(has_classes_ ? one_of({0, 1, 3}) : 0);
        return with_any_values(
            *type, [&](const ModelChoice& model) { return transport_spec(registry_, model, cc, traffic_class); });
    }

    void add_flow() {
        const NodeId from = spec_.source_of(below(2 * spec_.links.size()));
        const NodeId to =
            symmetric_ && random_.chance(0.7) ? spec_.links.back().a : spec_.source_of(below(2 * spec_.links.size()));
        if (from == to) return;
        const TransportSpec transport = symmetric_ && !spec_.flows.empty() ? spec_.transports.back() : any_transport();
        std::uint64_t bytes = one_of({1, 1400, 14'000, 70'000, 280'000});
        const TransportTraits& traits = transport.traits;
        bytes = std::min<std::uint64_t>(bytes, 400 * traits.payload_bytes);
        if (traits.is_stream()) bytes = (bytes / traits.payload_bytes + 1) * traits.payload_bytes;
        if (!traits.is_stream() && spec_.duration != sim::never && random_.chance(0.1)) bytes = 0;
        const FlowId flow = spec_.flow(from, to, bytes, transport, symmetric_ ? Time{} : moment());
        const FlowId earlier = below(flow + 1);
        const FlowSpec& cause = spec_.flows[earlier];
        if (earlier == flow || (cause.to != from && cause.from != from)) return;
        spec_.flows.stored(flow).trigger = static_cast<std::uint32_t>(spec_.triggers.size());
        spec_.dependencies.push_back(
            {earlier, cause.to == from ? Completion::received : Completion::acknowledged, spec_.flows[flow].trigger});
        spec_.triggers.push_back({from, 1, one_of<Time>({0us, 7us})});
    }

    void add_changes() {
        using enum LinkChange::Kind;
        for (std::uint32_t changes = 1 + below(4); changes-- > 0;) {
            const LinkId link = below(spec_.links.size());
            const Time at = moment();
            if (random_.chance(0.3)) {
                const std::array drawn{any_link(), any_link()};
                const bool alike = random_.chance(0.7);
                const auto first = static_cast<std::uint32_t>(spec_.profiles.size());
                for (const PortId port : {2 * link, 2 * link + 1}) {
                    const LinkProfile& changed = drawn[alike ? 0 : port % 2];
                    LinkProfile profile = spec_.profile_of(port);
                    profile.rate = changed.rate, profile.delay = changed.delay, profile.loss = changed.loss;
                    spec_.profiles.push_back(profile);
                }
                spec_.changes.push_back({at, link, set, {first, first + 1}});
                continue;
            }
            spec_.changes.push_back({at, link, down});
            if (random_.chance(0.7)) spec_.changes.push_back({at + moment(), link, up});
        }
        std::ranges::stable_sort(spec_.changes, {}, &LinkChange::at);
    }

    RateTrace any_trace() {
        const std::uint32_t length = 1 + below(6);
        if (random_.chance(0.5)) {
            std::vector<RateTrace::Opportunity> opportunities;
            for (Time at{}; opportunities.size() < length;) {
                at += (1 + below(4)) * 5us;
                opportunities.push_back({at, 1500 * (1 + random_.below(7))});
            }
            return RateTrace::of_opportunities(opportunities, 5us);
        }
        std::vector<RateTrace::Step> steps;
        for (Time at{}; steps.size() < length; at += 1us + moment() / 8)
            steps.push_back({at, one_of({BitRate{}, gbps(1), gbps(25), mbps(3333)})});
        steps.back().rate = gbps(10);
        return RateTrace(steps, random_.chance(0.7) ? steps.back().at + 15us : sim::never);
    }

    std::uint32_t irregular(LinkProfile link) {
        if (random_.chance(0.5)) {
            link.trace = static_cast<std::uint32_t>(spec_.rate_traces.size());
            link.rate = spec_.rate_traces.emplace_back(std::make_shared<const RateTrace>(any_trace()))->mean_rate();
        }
        link.jitter = one_of<Time>({0us, 0us, 100ns, 30us});
        if (random_.chance(0.2)) link.bursts = {0.02, 0.3, one_of({1.0, 0.5})};
        spec_.profiles.push_back(link);
        return static_cast<std::uint32_t>(spec_.profiles.size() - 1);
    }

    /// Traces, jitter and bursts of loss, from the start or from a change on, and outages.
    void add_irregular_links() {
        for (std::uint32_t links = 1 + below(4); links-- > 0;) {
            const PortId port = below(2 * spec_.links.size());
            ProfilePair& usual = spec_.links[port / 2].profiles;
            ProfilePair changed = usual;
            changed[port % 2] = irregular(spec_.profile_of(port));
            if (random_.chance(0.4)) {
                usual = changed;
                continue;
            }
            const Time at = moment();
            const bool is_outage = random_.chance(0.7);
            if (is_outage) {
                spec_.profiles.back().in_outage = true;
                spec_.profiles.back().trace = none;
            }
            spec_.changes.push_back({at, port / 2, LinkChange::Kind::set, changed});
            if (random_.chance(0.7) || (is_outage && spec_.duration == sim::never))
                spec_.changes.push_back({at + moment(), port / 2, LinkChange::Kind::set, usual});
        }
        std::ranges::stable_sort(spec_.changes, {}, &LinkChange::at);
    }

    void add_bandwidths() {
        spec_.bandwidths.resize(spec_.nodes.size());
        for (NodeBandwidth& node : spec_.bandwidths) {
            node.up = one_of({BitRate{}, gbps(1), gbps(12)});
            node.down = one_of({BitRate{}, gbps(1), gbps(12)});
        }
    }

    SwitchSpec any_switch() {
        SwitchSpec profile;
        if (random_.chance(0.8)) {
            profile.pfc = one_of<ClassSet>({0, all_classes, all_classes, 0b1001});
            profile.buffer_bytes =
                one_of({0, 20'000, 300'000}) + (profile.pfc ? least_pfc_buffer_bytes(spec_) : 10'000);
        }
        profile.marking = one_of({Marking::automatic, Marking::automatic, Marking::all, Marking::off});
        if (random_.chance(0.7)) profile.ramp = {3000, 30'000, 0.5, {}, false};
        profile.alpha = one_of({0.125, 0.125, 1.0});
        profile.ramp.at_dequeue = random_.chance(0.3);
        profile.headroom.only_when_full = random_.chance(0.3);
        profile.resume_gap_bytes = one_of({3000, 3000, 1});
        if (random_.chance(0.3)) profile.ports = {{gbps(10), 0.5, 2000, 9000, 1}};
        if (profile.pfc && random_.chance(0.3)) {
            profile.reserve_bytes = 1500;
            profile.buffer_bytes += 2 * spec_.links.size() * traffic_classes * profile.reserve_bytes;
        }
        profile.trims = random_.chance(0.3);
        if (random_.chance(0.5)) profile.weights = {1, 3, 1, 0.5};
        return profile;
    }

    void add_switch_profiles() {
        spec_.switches = {any_switch()};
        if (random_.chance(0.6)) return;
        spec_.switches.push_back(any_switch());
        for (const Role role : spec_.nodes) spec_.switch_profiles.push_back(role == Role::forwarder ? below(2) : 0);
    }

    void add_recording() {
        // A lost handshake makes a run last many seconds.
        spec_.record.interval = spec_.duration != sim::never ? 10us : one_of<Time>({20ms, 300ms});
        spec_.record.ports = {below(2 * spec_.links.size())};
        spec_.record.captures = {below(spec_.links.size())};
        if (!spec_.flows.empty()) spec_.record.flows = {below(spec_.flows.size())};
        if (random_.chance(0.5)) return;
        spec_.record.start = below(60) * spec_.record.interval / 2;
        spec_.record.stop = spec_.record.start + (1 + below(60)) * spec_.record.interval;
    }

    const Registry& registry_;
    sim::Random random_;
    Builder spec_;
    /// Equal links and equal starts, for ties.
    bool symmetric_;
    bool has_classes_;
};

}  // namespace

NetworkSpec random_network(std::uint64_t seed, const Registry& registry) { return Generator(seed, registry).spec(); }

}  // namespace fmsim::test
