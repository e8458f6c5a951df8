// A run with an observer has a loop of its own, so that the events of all other runs are not even asked about it.
#include "models/run/rank.h"

namespace fmsim::models {

void Rank::observe(Observer& observer) {
    context.observer = &observer;
    observer.attach(context);
    // That takes a FIFO port's packets off their shortest way, on which nobody is told of them.
    for (Port& port : forwarding.ports.all()) port.watched |= !port.queued;
}

void Rank::run_observed(Time limit, std::uint64_t budget) {
    struct {
        Rank& rank;

        static void prefetch(const Event&) {}
        static bool prepare(const Event&) { return false; }
        void handle(const Event& event, bool) {
            rank.context.here = event.target;
            rank.context.observer->before(event);
            rank.handle_unprepared(event);
            rank.context.observer->after(event);
        }
    } handler{*this};
    context.kernel.run_before(limit, budget, handler);
}

}  // namespace fmsim::models
