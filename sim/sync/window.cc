// Every request is one reduction, so all ranks get the same grants.
#include "sim/sync/exchange.h"

namespace fmsim::sim {
namespace {

class Window final : public Synchronizer {
public:
    Window(TeamEndpoint& endpoint, const SyncSetup& setup, RankGraph graph)
        : endpoint_(endpoint),
          setup_(setup),
          graph_(std::move(graph)),
          exchange_(endpoint, setup, graph_),
          grants_(setup) {}

    void send(int to, Time earliest, std::span<const std::byte> batch) override {
        exchange_.send(to, earliest, grants_.granted(), batch);
    }

    Grant request(Time limit, bool wants_pause) override {
        Exchange::Request request(exchange_);
        if (graph_.part != Part::working) return exchange_.await_end_of_round();
        exchange_.start_reduction(std::max(setup_.participant.next_event(), grants_.granted()), {}, wants_pause);
        std::optional<Tally> all;
        while (!(all = exchange_.poll_reduction())) endpoint_.wait();
        const Grant grant = grants_.next(all->next, all->bound, limit, all->pause != 0);
        if (grant.ends_round) {
            exchange_.announce_end_of_round(grant);
            exchange_.begin_round();
        } else if (grant.before == all->bound) {
            request.held_back_by(graph_.shortest_channels[all->bounding_rank]);
        }
        return grant;
    }

    Protocol protocol() const override { return Protocol::window; }

private:
    TeamEndpoint& endpoint_;
    SyncSetup setup_;
    RankGraph graph_;
    Exchange exchange_;
    CommonGrants grants_;
};

}  // namespace

std::unique_ptr<Synchronizer> make_window(TeamEndpoint& endpoint, const SyncSetup& setup, RankGraph graph) {
    return std::make_unique<Window>(endpoint, setup, std::move(graph));
}

}  // namespace fmsim::sim
