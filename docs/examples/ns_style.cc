// A small simulator in the style of ns-2: time in a double, one event queue, and nodes that pass packets over links.
// Compiled as it is, it needs nothing of fmsim. With -DFEDERATED it is a federate, and prints the same on any ranks.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <queue>
#include <random>
#include <tuple>
#include <vector>

#ifdef FEDERATED
#include <fmsim/sim/federate.h>
#endif

namespace {

// The network: a torus of routers, each of which also sends packets to others at random.
constexpr int side = 20;
constexpr int node_count = side * side;
constexpr double link_delay = 0.001 / 3;
constexpr double sending_time = 0.0001;
constexpr double longest_backlog = 3 * sending_time;
constexpr double stop_time = 0.1;
constexpr double report_delay = 1;

/// The next node to the east, or to the south.
int neighbour(int node, bool east) {
    return east ? node / side * side + (node + 1) % side : (node + side) % node_count;
}

struct Tally {
    std::uint64_t sent = 0;
    std::uint64_t delivered = 0;
    std::uint64_t dropped = 0;
    double delay = 0;
};

/// Plain data, so that it can cross ranks as bytes.
struct Event {
    enum Kind { timer, packet, stop, report } kind;
    int node;
    int destination = 0;
    double born = 0;
    Tally tally{};

    // The order of events. A counter of the whole queue would break ties differently for each partition.
    double time = 0;
    int origin = 0;
    std::uint64_t origin_count = 0;

    bool operator>(const Event& other) const {
        return std::tie(time, origin, origin_count) > std::tie(other.time, other.origin, other.origin_count);
    }
};

struct Node {
    std::minstd_rand random;
    std::uint64_t events_scheduled = 0;
    double link_free_at[2] = {};
    Tally tally;
};

class Simulator {
public:
    void run() {
        begin();
        for (int node = 0; node < node_count; ++node) {
            if (!is_local(node)) continue;
            nodes_[node].random.seed(node + 1);
            schedule(node, 0, {Event::timer, node});
            schedule(node, stop_time + 1, {Event::stop, node});
        }
        while (advance()) {
            while (!queue_.empty() && queue_.top().time == now_) {
                const Event event = queue_.top();
                queue_.pop();
                handle(event);
            }
        }
        end();
    }

private:
    double next_time() const { return queue_.empty() ? INFINITY : queue_.top().time; }

    void schedule(int origin, double time, Event event) {
        event.time = time;
        event.origin = origin;
        event.origin_count = nodes_[origin].events_scheduled++;
        post(event);
    }

    /// Changes no node but the event's own.
    void handle(Event event) {
        Node& node = nodes_[event.node];
        if (event.kind == Event::timer) {
            ++node.tally.sent;
            forward({Event::packet, event.node, static_cast<int>(node.random() % node_count), now_});
            const double next = now_ + sending_time * static_cast<double>(1 + node.random() % 30);
            if (next < stop_time) schedule(event.node, next, event);
        } else if (event.kind == Event::packet) {
            forward(event);
        } else if (event.kind == Event::stop) {
            schedule(event.node, now_ + report_delay, {Event::report, 0, 0, 0, node.tally});
        } else {
            add_up(event.tally);
        }
    }

    void forward(Event packet) {
        const int here = packet.node;
        Node& node = nodes_[here];
        if (packet.destination == here) {
            ++node.tally.delivered;
            node.tally.delay += now_ - packet.born;
            return;
        }
        const bool east = packet.destination % side != here % side;
        double& free_at = node.link_free_at[east];
        if (free_at - now_ > longest_backlog) return void(++node.tally.dropped);
        // The link cuts through, so an idle one delivers at exactly its delay.
        const double departure = std::max(free_at, now_);
        free_at = departure + sending_time;
        packet.node = neighbour(here, east);
        schedule(here, departure + link_delay, packet);
    }

    /// At node 0, in the order of the nodes: a sum of doubles depends on the order of its terms.
    void add_up(const Tally& tally) {
        total_ = {total_.sent + tally.sent, total_.delivered + tally.delivered, total_.dropped + tally.dropped,
                  total_.delay + tally.delay};
        if (++reports_ < node_count) return;
        std::printf("%d nodes sent %ju packets: %ju dropped, %ju delivered after %.17g s on average\n", node_count,
                    std::uintmax_t{total_.sent}, std::uintmax_t{total_.dropped}, std::uintmax_t{total_.delivered},
                    total_.delay / static_cast<double>(total_.delivered));
    }

    // All that federating changes.
#ifndef FEDERATED
    bool is_local(int /*node*/) const { return true; }
    void post(const Event& event) { queue_.push(event); }
    bool advance() { return (now_ = next_time()) != INFINITY; }
    void begin() {}
    void end() {}
#else
    int rank_of(int node) const { return node * federate_.count() / node_count; }
    bool is_local(int node) const { return rank_of(node) == federate_.id(); }

    void post(const Event& event) {
        if (is_local(event.node)) return queue_.push(event);
        federate_.send_seconds(rank_of(event.node), event.time, &event, sizeof event);
    }

    bool advance() {
        now_ = federate_.advance_seconds(next_time());
        while (const auto message = federate_.receive()) {
            Event event{};
            std::memcpy(&event, message->bytes.data(), sizeof event);
            queue_.push(event);
        }
        return now_ != INFINITY;
    }

    void declare_channel(int from, int to, double delay) {
        if (is_local(from) && !is_local(to)) federate_.declare_channel(rank_of(to), fmsim::sim::from_seconds(delay));
    }

    void begin() {
        for (int node = 0; node < node_count; ++node) {
            for (const bool east : {false, true}) declare_channel(node, neighbour(node, east), link_delay);
            declare_channel(node, 0, report_delay);
        }
    }

    void end() { federate_.leave(); }

    fmsim::sim::Federate federate_;
#endif

    double now_ = 0;
    std::priority_queue<Event, std::vector<Event>, std::greater<>> queue_;
    std::vector<Node> nodes_ = std::vector<Node>(node_count);
    Tally total_;
    int reports_ = 0;
};

}  // namespace

int main() {
    Simulator simulator;
    simulator.run();
}
