#include "models/program/training/training.h"

#include <fmsim/models/wire_time.h>
#include <fmt/format.h>

#include <cmath>

namespace fmsim::models {

using Status = TrainingHost::Status;

/// One host's part, for the length of a hook.
class Training::Gpu {
public:
    Gpu(const Training& program, Host& state, ProgramContext& host)
        : program_(program),
          all_(program.job_->all),
          number_(program.job_->stage_of(host.host())),
          stage_(program.job_->stages[number_]),
          state_(state),
          progress_(state.progress),
          host_(host) {}

    /// Takes steps until one has to be waited for.
    void go_on() {
        state_.since = host_.now();
        for (state_.status = Status::idle; state_.status == Status::idle;) {
            if (progress_.pass == 2 * program_.shape_.micro_batches()) {
                if (!end_iteration()) return;
                continue;
            }
            const Pass current = pass();
            const std::vector<Step>& steps = stage_.passes[current.direction];
            if (progress_.step < steps.size()) {
                take(steps[progress_.step++], current);
            } else {
                ++progress_.pass;
                progress_.step = 0;
            }
        }
    }

    void on_computed() {
        progress_.compute += host_.now() - state_.since;
        resume(pass().direction == forward_pass ? HostActivity::forward : HostActivity::backward);
    }

    void on_ended(RunId run) {
        if (run.series == stage_.tensor || run.series == stage_.expert) return resume(HostActivity::waiting);
        for (const std::size_t direction : {forward_pass, backward_pass}) {
            if (run.series != stage_.receives[direction]) continue;
            if (state_.status == Status::awaits_stage && pass().direction == direction)
                return resume(HostActivity::waiting);
            ++state_.arrived[direction];
        }
        for (const std::size_t kind : {shared_gradients, expert_gradients}) {
            if (run.series != stage_.gradients[kind]) continue;
            ++progress_.reductions_ended[kind];
            reduce_gradients();
            if (state_.status == Status::awaits_gradients && are_reduced()) resume(HostActivity::waiting);
        }
    }

private:
    Pass pass() const { return program_.pass_at(number_, progress_.pass); }
    /// Returns whether it has ended already.
    bool begin(std::uint64_t series, std::uint64_t index) {
        return all_.begin(state_.runs, {series, state_.iteration, index}, host_);
    }
    void resume(HostActivity done) {
        host_.note_activity(done, state_.since);
        go_on();
    }

    void take(const Step& step, const Pass& current) {
        switch (step.kind) {
            case Step::Kind::compute:
                state_.status = Status::computing;
                return host_.set_timer(host_.now() + slowed(step.duration), 0);
            case Step::Kind::tensor_allreduce:
                if (!begin(stage_.tensor, progress_.tensor_runs++)) state_.status = Status::in_collective;
                return;
            case Step::Kind::expert_alltoall:
                if (!begin(stage_.expert, progress_.expert_runs++)) state_.status = Status::in_collective;
                return;
            case Step::Kind::receive:
                if (state_.arrived[current.direction] == 0) {
                    state_.status = Status::awaits_stage;
                } else {
                    --state_.arrived[current.direction];
                }
                return;
            case Step::Kind::send:
                begin(stage_.sends[current.direction], current.micro_batch);
                return;
            case Step::Kind::gradients_ready:
                progress_.layers_ready += current.micro_batch + 1 == program_.shape_.micro_batches();
                return reduce_gradients();
        }
    }

    Time slowed(Time duration) const {
        if (!std::ranges::binary_search(program_.slow_hosts_, host_.host())) return duration;
        return Time(std::llround(static_cast<double>(duration.count()) * program_.slow_factor_));
    }

    /// Those of one kind go one after another, as on a CUDA stream.
    void reduce_gradients() {
        for (const std::size_t kind : {shared_gradients, expert_gradients}) {
            std::uint64_t &begun = progress_.reductions_begun[kind], &ended = progress_.reductions_ended[kind];
            while (begun == ended && begun < progress_.layers_ready) {
                const std::uint64_t index = begun++;
                ended += stage_.gradients[kind] == Stage::no_series || begin(stage_.gradients[kind], index);
            }
        }
    }
    bool are_reduced() const { return std::ranges::min(progress_.reductions_ended) == stage_.layers; }

    /// Returns whether the next has begun.
    bool end_iteration() {
        if (!are_reduced()) {
            state_.status = Status::awaits_gradients;
            return false;
        }
        host_.end_iteration(state_.iteration, std::exchange(progress_, {}).compute);
        if (++state_.iteration >= program_.options_.iterations) {
            host_.finish();
            return false;
        }
        host_.begin_iteration(state_.iteration);
        return true;
    }

    const Training& program_;
    const Collectives& all_;
    const std::uint64_t number_;
    const Stage& stage_;
    Host& state_;
    IterationProgress& progress_;
    ProgramContext& host_;
};

std::vector<Key> Training::keys() {
    std::vector<Key> keys = ModelShape::keys();
    keys.insert(keys.end(), {Key::required("flops", Unit::number, 1),
                             {"iterations", Unit::integer, {1}, 1, 1e9},
                             {"recompute", Unit::flag, {0}},
                             Key::optional("slow.hosts", Unit::node).as(Key::Form::one_or_list),
                             Key::optional("slow.factor", Unit::number, 1, 1e6)});
    std::ranges::move(Placement::keys(), std::back_inserter(keys));
    std::ranges::move(CollectiveKeys::keys(CollectiveKind::allreduce), std::back_inserter(keys));
    return keys;
}

Training::Training(const Settings& settings)
    : shape_(settings),
      options_{settings.number("flops"), settings.flag("recompute"), settings.count("iterations"),
               CollectiveKeys(settings, CollectiveKind::allreduce)},
      placement_(settings),
      slow_factor_(std::max(settings.number("slow.factor"), 1.0)) {
    if (settings.has("slow.hosts") != settings.has("slow.factor"))
        throw KeyError("slow", "needs both hosts and factor");
    const Value& slow = settings.value("slow.hosts");
    if (!slow.is_absent) slow_hosts_ = nodes_in(slow.is_list ? slow : Value::list({slow}));
    std::ranges::sort(slow_hosts_);
}

double Training::count_messages(Plan& plan) const {
    placement_.reserve_given(plan, shape_.gpus());
    return 0;
}

void Training::plan(Plan& plan) {
    std::vector<NodeId> hosts = placement_.place(plan, shape_.gpus());
    job_ = std::make_shared<TrainingJob>(plan, shape_, options_, hosts);
    if (job_->seconds_of_compute() * slow_factor_ > in_seconds(sim::max_time - plan.start()))
        throw KeyError("flops", "is too low for an iteration to end within the time limit");
    std::ranges::sort(hosts);
    if (!std::ranges::includes(hosts, slow_hosts_))
        throw KeyError("slow.hosts", "names a host that the job does not use");
    plan.set_job(job_);
    plan.run_on(std::move(hosts));
}

Training::Pass Training::pass_at(std::uint64_t stage, std::uint64_t position) const {
    const std::uint64_t all = shape_.micro_batches(), ahead = std::min(shape_.pipeline - 1 - stage, all);
    if (position < ahead) return {forward_pass, position};
    if (position >= 2 * all - ahead) return {backward_pass, position - all};
    const std::uint64_t turn = position - ahead;
    return turn % 2 == 0 ? Pass{forward_pass, ahead + turn / 2} : Pass{backward_pass, turn / 2};
}

void Training::on_start(Host& state, ProgramContext& host) const {
    host.begin_iteration(0);
    Gpu(*this, state, host).go_on();
}

void Training::on_timer(Host& state, std::uint64_t, ProgramContext& host) const {
    Gpu(*this, state, host).on_computed();
}

void Training::on_chunk(Host& state, const Arrival& arrival, ProgramContext& host) const {
    if (const auto run = job_->all.on_chunk(state.runs, arrival, host)) Gpu(*this, state, host).on_ended(*run);
}

void Training::on_completion(Host& state, std::uint64_t number, ProgramContext& host) const {
    if (const auto run = job_->all.on_completion(state.runs, number, host)) Gpu(*this, state, host).on_ended(*run);
}

std::vector<Wait> Training::waits(const Host& state, NodeId host) const {
    std::vector<Wait> waits = job_->all.waits(state.runs, host);
    if (state.status != Status::awaits_stage) return waits;
    const auto [direction, micro_batch] = pass_at(job_->stage_of(host), state.progress.pass);
    const std::string operation =
        fmt::format("the {} pass of micro-batch {} of iteration {}", direction == forward_pass ? "forward" : "backward",
                    micro_batch, state.iteration);
    waits.insert(waits.begin(), {operation, job_->sender_to(host, direction)});
    return waits;
}

}  // namespace fmsim::models
