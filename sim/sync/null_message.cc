// Chandy, Misra and Bryant's protocol: a rank promises each receiver a time before which it will send nothing more, and
// may go as far as the least promise that it holds. Reductions, which stop nobody, skip idle time and end rounds.
#include "sim/sync/exchange.h"

namespace fmsim::sim {
namespace {

/// Promises that lead to no event are creeping through idle time. After so many, a reduction is the quicker way.
constexpr int promises_before_reduction = 3;
/// After so many, the rank stays silent until the reduction is back.
constexpr int promises_during_reduction = 8;

/// How far a rank that no promise holds back may lead. Going further takes a reduction, so it must span many
/// lookaheads; but it also bounds the events that wait for the slowest rank, and the time that a pause takes.
Time longest_lead(const RankGraph& graph, Time longest_step) {
    static constexpr int lookaheads = 64;
    const auto many = [](Time lookahead) { return std::min(lookahead, max_time / lookaheads) * lookaheads; };
    return graph.shortest == never ? longest_step : std::clamp(longest_step, many(graph.shortest), many(graph.longest));
}

struct Promise {
    Time none_before;
    CriticalPath path;
};

class NullMessage final : public Synchronizer {
public:
    NullMessage(TeamEndpoint& endpoint, const SyncSetup& setup, RankGraph graph)
        : endpoint_(endpoint),
          setup_(setup),
          graph_(std::move(graph)),
          exchange_(endpoint, setup, graph_),
          handler_(endpoint.whole(), [this](fm::Message& message) { on_promise(message); }) {
        setup_.longest_step = longest_lead(graph_, setup.longest_step);
        reset(setup.start);
    }

    void send(int to, Time earliest, std::span<const std::byte> batch) override {
        exchange_.send(to, earliest, given_.at(to), batch);
        unflushed_ = true;
    }

    Grant request(Time limit, bool wants_pause) override {
        Exchange::Request request(exchange_);
        if (graph_.part != Part::working) return end_round(exchange_.await_end_of_round());
        endpoint_.whole().extract();
        int idle_promises = 0;
        for (;;) {
            const auto arrivals_before = arrivals();
            const auto all = exchange_.reducing() ? exchange_.poll_reduction() : std::nullopt;
            if (const auto end = all ? learn(*all, limit) : std::nullopt) return end_round({*end, true, all->next});

            const Time cap = std::min({limit, horizon_, pause_at_});
            const Time reach = std::min(safe(), cap);
            const Time next = std::max(setup_.participant.next_event(), granted_);
            const bool silent = exchange_.reducing() && idle_promises > promises_during_reduction;
            if (!silent && promise(std::min(next, reach))) ++idle_promises;
            if (std::exchange(unflushed_, false)) endpoint_.flush();

            const bool runnable = next < reach && !agreeing_on_pause_;
            const bool stuck = !runnable && (reach == cap || idle_promises > promises_before_reduction);
            const bool asked = wants_pause || agreeing_on_pause_ || exchange_.called();
            // A rank without work also returns after each reduction, or its caller could never ask for a pause.
            if (all && !runnable) return {granted_ = std::max(granted_, std::min(reach, all->next))};
            if (!all && !exchange_.reducing() && (stuck || asked)) {
                exchange_.start_reduction(next, granted_, wants_pause);
            } else if (runnable) {
                return grant(next, reach);
            } else if (arrivals() == arrivals_before) {
                if (reach < cap) request.held_back_by(graph_.channels_here[least_promising()]);
                endpoint_.wait();
            }
        }
    }

    Protocol protocol() const override { return Protocol::null_message; }

private:
    std::uint64_t arrivals() const { return exchange_.arrivals() + promises_received_; }

    /// Requires that there is a sender.
    int least_promising() const {
        return std::ranges::min(graph_.senders, {}, [&](int sender) { return held_[sender]; });
    }

    Time safe() const { return graph_.senders.empty() ? never : std::max(held_[least_promising()], reduced_bound_); }

    /// No longer than the lookahead: two ranks that each took all they could would take turns, and never work at once.
    Grant grant(Time next, Time reach) {
        ++setup_.ledger.grants;
        granted_ = std::min(reach, saturating_add(next, graph_.least_lookahead[endpoint_.rank()]));
        return {granted_};
    }

    /// Returns whether any receiver got a better promise. `earliest` bounds this rank's events from now on.
    bool promise(Time earliest) {
        // Until the round's first reduction is back, a receiver may not have forgotten the last round's promises.
        if (horizon_ == round_start_ || earliest <= promised_from_) return false;
        promised_from_ = earliest;
        for (const Neighbour& to : graph_.receivers) {
            given_[to.rank] = saturating_add(earliest, to.lookahead);
            const Promise promise{given_[to.rank], setup_.ledger.meter.path()};
            endpoint_.send(to.rank, handler_.id(), std::as_bytes(std::span(&promise, 1)));
            unflushed_ = true;
        }
        return true;
    }

    void on_promise(fm::Message& message) {
        ++promises_received_;
        Promise promise{};
        message.receive(&promise, sizeof promise);
        held_[endpoint_.source_of(message)] = promise.none_before;
        setup_.ledger.meter.hear(promise.path, WaitMeter::Route::message);
    }

    /// Returns where the round ends, if it does. Ranks have different grants, so a pause takes two reductions: one
    /// tells all to take no more, and the next finds the furthest, up to which all then run.
    std::optional<Time> learn(const Tally& all, Time limit) {
        if (all.next >= limit) return limit == never ? all.granted : std::max(limit, all.granted);
        if (std::exchange(agreeing_on_pause_, false)) pause_at_ = all.granted;
        if (all.next >= pause_at_) return pause_at_;
        agreeing_on_pause_ = all.pause != 0 && pause_at_ == never && all.granted > round_start_;
        reduced_bound_ = std::max(reduced_bound_, all.bound);
        horizon_ = std::max(horizon_, horizon(all.next, setup_.longest_step));
        return std::nullopt;
    }

    /// Events added between rounds void the promises, so those in transit must arrive before they are all forgotten.
    Grant end_round(const Grant& end) {
        WaitMeter& meter = setup_.ledger.meter;
        meter.settle();
        exchange_.announce_end_of_round(end);
        endpoint_.barrier();
        meter.hear(meter.path(), WaitMeter::Route::reduction);
        exchange_.begin_round();
        reset(end.before);
        return end;
    }

    void reset(Time start) {
        round_start_ = granted_ = reduced_bound_ = horizon_ = start;
        promised_from_ = Time::min();
        pause_at_ = never;
        agreeing_on_pause_ = false;
        held_.assign(endpoint_.size(), start);
        given_.assign(endpoint_.size(), start);
    }

    TeamEndpoint& endpoint_;
    SyncSetup setup_;
    RankGraph graph_;
    Exchange exchange_;

    std::vector<Time> held_;   ///< The promises from each rank,
    std::vector<Time> given_;  ///< and to each.
    Time promised_from_{};
    Time round_start_{};
    Time granted_{};
    Time reduced_bound_{};  ///< Every batch with an event before it has been received.
    Time horizon_{};
    Time pause_at_{};
    bool agreeing_on_pause_ = false;
    bool unflushed_ = false;
    std::uint64_t promises_received_ = 0;
    ScopedHandler handler_;
};

}  // namespace

std::unique_ptr<Synchronizer> make_null_message(TeamEndpoint& endpoint, const SyncSetup& setup, RankGraph graph) {
    return std::make_unique<NullMessage>(endpoint, setup, std::move(graph));
}

}  // namespace fmsim::sim
