#include "scenarios/python/simulation.h"

#include <fmt/format.h>
#include <pybind11/pybind11.h>

#include <utility>

#include "scenarios/python/interpreter.h"

namespace fmsim::scenarios::python {
namespace {

// They arise without the GIL, and Python's filters may turn one into an exception, so they wait until the call is over.
thread_local std::vector<std::string> warnings;

}  // namespace

struct Simulation::Engine {
    sim::Team team;
    std::unique_ptr<DrivenRun> run;
};

/// Keeps all other calls from the run, for one that lets go of the GIL.
class Simulation::Claim {
public:
    explicit Claim(Simulation& owner) : run(owner.idle_run()), owner_(owner) { owner_.is_claimed_ = true; }
    ~Claim() {
        owner_.now_ = run.now();
        owner_.is_claimed_ = false;
        if (owner_.ended_) owner_.close();
    }

    DrivenRun& run;

private:
    Simulation& owner_;
};

Simulation::Simulation(const Source& source, const std::optional<std::string>& text, const std::string& out, bool force)
    : fork_generation_(fork_generation()) {
    const DrivenOptions options{
        .driver = models::Driver::steering, .out = out, .force = force, .warn = [](const std::string& warning) {
            warnings.push_back(warning);
        }};
    const WithoutGil released;
    engine_ = std::make_unique<Engine>();
    engine_->run = std::make_unique<DrivenRun>(source, text, engine_->team, nullptr, options);
}

Simulation::Simulation(Simulation& original, const std::string& out, bool force)
    : now_(original.now_), fork_generation_(fork_generation()) {
    const Claim claim(original);
    const WithoutGil released;
    engine_ = std::make_unique<Engine>();
    engine_->run = claim.run.fork(engine_->team, out, force);
}

Simulation::~Simulation() { close(); }

DrivenRun& Simulation::idle_run() {
    if (ended_) throw std::logic_error(fmt::format("the simulation is {}", ended_));
    if (fork_generation_ != fork_generation()) {
        throw std::logic_error(
            "the simulation belongs to the process that made it, whose files it uses; make one in this process");
    }
    if (is_claimed_) {
        throw std::logic_error(
            "the simulation is in another call, which another thread has made or a signal handler has interrupted");
    }
    return *engine_->run;
}

bool Simulation::run_rounds(DrivenRun& run, sim::Time end) {
    for (;;) {
        bool goes_on = false;
        {
            const WithoutGil released;
            goes_on = run.advance(end);
        }
        now_ = run.now();
        if (!goes_on || now_ >= end) return goes_on;
        if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
        // Another thread or a handler has closed it, or a handler has forked.
        if (ended_ || fork_generation_ != fork_generation()) idle_run();
    }
}

bool Simulation::run_until(sim::Time end) {
    const Claim claim(*this);
    return run_rounds(claim.run, end);
}

DrivenRun::Outcome Simulation::finish(bool at_once) {
    const Claim claim(*this);
    try {
        if (at_once) {
            claim.run.end_now();
        } else if (!claim.run.has_failed_in_model()) {
            run_rounds(claim.run, sim::never);
        }
    } catch (const std::runtime_error&) {
        // A failure in the model leaves results, whose summary will say why.
        if (!claim.run.has_failed_in_model()) throw;
    }
    ended_ = "finished";
    const WithoutGil released;
    const std::size_t of_loading = claim.run.scenario().warnings.size();
    DrivenRun::Outcome outcome = claim.run.finish();
    warnings.insert(warnings.end(), outcome.summary.warnings.begin() + of_loading, outcome.summary.warnings.end());
    return outcome;
}

void Simulation::close() {
    if (!ended_) ended_ = "closed";
    // A forked child's copy shares its open files with the parent's, so not even its destructors may run.
    if (fork_generation_ != fork_generation()) std::ignore = engine_.release();
    if (!is_claimed_) engine_.reset();
}

std::vector<std::string> take_warnings() { return std::exchange(warnings, {}); }

}  // namespace fmsim::scenarios::python
