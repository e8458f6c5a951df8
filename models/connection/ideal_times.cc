#include "models/connection/ideal_times.h"

#include <cmath>

#include "models/link/rate_trace.h"

namespace fmsim::models {
namespace {

using Wide = sim::Uint128;

Wide wide(Time time) { return static_cast<std::uint64_t>(time.count()); }
Time narrow(Wide picoseconds) { return picoseconds > wide(sim::max_time) ? sim::never : clamped_time(picoseconds); }
Wide time_on(const NetworkSpec& spec, const LinkProfile& link, std::uint32_t bytes) {
    return wide(least_wire_time(spec, link, bytes));
}

/// A flow's packets, in bytes without a link's overhead: `full_count` full ones, and then the last.
struct Packets {
    Packets(const FlowSpec& flow, const TransportTraits& transport)
        : header(transport.header_bytes),
          full(transport.payload_bytes + header),
          full_count(flow.bytes ? packets_in(flow.bytes, transport) - 1 : 0),
          last(static_cast<std::uint32_t>(flow.bytes - full_count * transport.payload_bytes) + header),
          ack(transport.ack_bytes) {}

    std::uint32_t header;
    std::uint32_t full;
    std::uint64_t full_count;
    std::uint32_t last;
    std::uint32_t ack;
};

/// From the first bit's departure, in picoseconds.
struct OneWay {
    /// The arrival of one packet alone.
    Wide full = 0, empty = 0;
    /// The arrival of all of them, and the time that they take to leave the narrowest place.
    Wide all = 0, sending = 0;
};

/// Each link stores and forwards. The full packets clear a link at the pace of the slowest link so far, and the last
/// packet leaves when both it has arrived and they have gone.
class OnePath {
public:
    OnePath(const NetworkSpec& spec, const Packets& packets) : spec_(spec), packets_(packets) {}

    void add(const LinkProfile& link) {
        const Wide full = time_on(spec_, link, packets_.full), last = time_on(spec_, link, packets_.last);
        const std::uint64_t count = packets_.full_count;
        delay_ += wide(link.delay);
        sent_.full += full;
        sent_.empty += time_on(spec_, link, packets_.header);
        slowest_full_ = std::max(slowest_full_, full);
        sent_.all = std::max(sent_.all, count ? sent_.full + (count - 1) * slowest_full_ : 0) + last;
        sent_.sending = std::max(sent_.sending, count * full + last);
    }
    OneWay times() const { return {delay_ + sent_.full, delay_ + sent_.empty, delay_ + sent_.all, sent_.sending}; }

private:
    const NetworkSpec& spec_;
    const Packets& packets_;
    Wide delay_ = 0, slowest_full_ = 0;
    OneWay sent_;
};

/// A trace carries less than its peak rate would. All packets have to cross its link, from when the first can be there,
/// and the last to do so has the rest of the way before it.
class AcrossTraces {
public:
    /// The first bit leaves no earlier than `start`.
    AcrossTraces(const NetworkSpec& spec, const Packets& packets, Wide start)
        : spec_(spec), packets_(packets), start_(start), first_(start) {}

    void add(const LinkProfile& link) {
        const Wide crossing = time_on(spec_, link, packets_.last);
        last_ = std::max(last_, first_) + crossing;
        if (link.trace != none && first_ <= wide(sim::max_time)) {
            const Wide bytes =
                Wide{packets_.full_count} * (packets_.full + link.overhead_bytes) + packets_.last + link.overhead_bytes;
            // A packet may use what the one before it has left of a picosecond.
            const Time from = std::max(clamped_time(first_) - Time{1}, Time{});
            const RateTrace& trace = *spec_.rate_traces[link.trace];
            const Time end = trace.time_of(trace.picobits_until(from) + bytes * picobits_per_byte, from);
            last_ = std::max(last_, wide(end));
            sending_ = std::max(sending_, wide(end) - first_);
        }
        first_ += crossing + wide(link.delay);
        last_ += wide(link.delay);
    }
    void raise(OneWay& way) const {
        way.all = std::max(way.all, last_ - start_);
        way.sending = std::max(way.sending, sending_);
    }

private:
    const NetworkSpec& spec_;
    const Packets& packets_;
    const Wide start_;
    /// The earliest that any packet has come so far, and that all have.
    Wide first_, last_ = 0;
    Wide sending_ = 0;
};

/// However packets are spread, one link of each cut has to send its share of them, of which only the first need not
/// wait.
OneWay over_all(const AllPaths::Bounds& paths, const Packets& packets) {
    OneWay way{paths.latency[0], paths.latency[2]};
    const auto count = static_cast<double>(packets.full_count);
    for (const AllPaths::Cut& cut : paths.cuts) {
        const auto time_for = [&](double full_packets) {
            return static_cast<Wide>(std::floor(std::max(full_packets, 0.0) / cut.full_packets_per_picosecond + 0.5));
        };
        const auto links = static_cast<double>(cut.links);
        if (packets.full_count) way.all = std::max(way.all, paths.latency[0] + time_for(count - links));
        way.all = std::max(way.all, paths.latency[1] + time_for(count + 1 - links));
        way.sending = std::max(way.sending, time_for(count + static_cast<double>(packets.last) / packets.full));
    }
    return way;
}

}  // namespace

Time stream_offset(const TransportTraits& traits, std::uint64_t number) {
    return sending_time(number * traits.payload_bytes, traits.stream_rate);
}

IdealTimes::IdealTimes(const RouteWalk& walk, FlowTable& flows)
    : walk_(walk),
      flows_(flows),
      switches_spray_(!walk.topology().spec().routing.multipath.is_built_in(Ecmp::name) &&
                      !walk.topology().spec().routing.multipath.is_built_in(SinglePath::name)),
      all_paths_(walk.topology(), walk.routes()) {}

Ideal IdealTimes::note(FlowIndex flow) {
    const Ideal ideal = of(flow);
    SourceRecord& record = flows_.source(flow);
    record.ideal_fct = ideal.fct;
    record.ideal_send = ideal.send;
    record.base_rtt = ideal.route.base_rtt;
    return ideal;
}

void IdealTimes::revise(FlowIndex flow) {
    if (!walk_.topology().spec().links_may_change()) return;
    const Ideal ideal = of(flow);
    SourceRecord& record = flows_.source(flow);
    record.ideal_fct = std::min(record.ideal_fct, ideal.fct);
    record.ideal_send = std::min(record.ideal_send, ideal.send);
}

Ideal IdealTimes::of(FlowIndex index) {
    const Topology& topology = walk_.topology();
    const SourceRecord& record = flows_.source(index);
    const FlowSpec& flow = record.spec;
    const std::uint32_t connection = flow.is_posted() ? record.carrier : flows_.connection_of(index);
    const TransportTraits& transport = topology.spec().traits_of(flow);
    const Packets packets(flow, transport);

    Ideal ideal;
    OnePath path(topology.spec(), packets);
    bool has_trace = false;
    const bool arrives = walk_(flow.from, flow.to, connection, [&](const Topology::Edge& edge) {
        const LinkProfile& link = topology.profile_of(edge.port);
        if (ideal.route.line_rate == BitRate{}) ideal.route.line_rate = ideal.route.least_rate = link.rate;
        if (link.rate.bits_per_second < ideal.route.least_rate.bits_per_second) ideal.route.least_rate = link.rate;
        path.add(link);
        has_trace |= link.trace != none;
    });
    if (!arrives) {
        if (topology.edges(flow.from).empty())
            throw std::invalid_argument("a message leaves a GPU that has no link out of its server");
        ideal.route.line_rate = ideal.route.least_rate =
            topology.profile_of(topology.edges(flow.from).front().port).rate;
        return ideal;
    }
    OneWay there = path.times();
    Wide back = 0;
    if (transport.ack_bytes > 0) {
        walk_(flow.to, flow.from, connection, [&](const Topology::Edge& edge) {
            const LinkProfile& link = topology.profile_of(edge.port);
            back += wide(link.delay) + time_on(topology.spec(), link, packets.ack);
        });
        ideal.route.base_rtt = narrow(there.full + back);
    }
    if (flow.bytes == 0) return ideal;

    bool is_one_path = true;
    if (switches_spray_ || transport.varies_entropy) {
        const AllPaths::Sizes sizes{packets.full, packets.last, packets.header};
        const AllPaths::Bounds* paths = all_paths_.between(flow.from, flow.to, sizes);
        is_one_path = !paths || paths->is_one_path;
        if (!is_one_path) there = over_all(*paths, packets);
        if (transport.has_handshake && (paths = all_paths_.between(flow.to, flow.from, sizes)))
            back = paths->latency[2];
    }
    const Wide handshake = transport.has_handshake && !record.finds_connection_open ? there.empty + back : 0;
    if (has_trace && is_one_path) {
        AcrossTraces traces(topology.spec(), packets, wide(record.start) + handshake);
        walk_(flow.from, flow.to, connection,
              [&](const Topology::Edge& edge) { traces.add(topology.profile_of(edge.port)); });
        traces.raise(there);
    }
    if (transport.is_stream())
        there.all = std::max(there.all, wide(stream_offset(transport, packets.full_count)) + there.full);
    ideal.fct = narrow(handshake + there.all);
    ideal.send = narrow(there.sending);
    return ideal;
}

}  // namespace fmsim::models
