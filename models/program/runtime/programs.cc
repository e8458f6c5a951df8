#include "models/program/runtime/programs.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/connection/persistent_connections.h"

namespace fmsim::models {
namespace {

/// std::ranges::equal_range, whose result Clang 14 cannot make with libstdc++.
template <class T, class Key>
std::span<const T> equal_span(const std::vector<T>& sorted, std::uint32_t value, Key key) {
    return {std::ranges::lower_bound(sorted, value, {}, key), std::ranges::upper_bound(sorted, value, {}, key)};
}

}  // namespace

/// One program on this rank, and its view of the host that is acting.
class Programs::Running final : public ModelContext<ProgramContext> {
public:
    Running(Programs& owner, std::uint32_t number, const ProgramType& program_type)
        : ModelContext(owner.rank_, owner.rank_.counters.of(program_type)),
          type(&program_type),
          spec(std::make_unique<ProgramSpec>(rank_.spec.programs[number])),
          owner_(owner),
          number_(number),
          hooks_(*spec->planned),
          states_(spec->hosts.size()) {}
    Running(Programs& owner, RunningProgram& driver)
        : ModelContext(owner.rank_, {}), owner_(owner), number_(none), hooks_(driver) {}

    /// The driver has neither. The second is a copy, as the spec's list may grow.
    const ProgramType* const type = nullptr;
    const std::unique_ptr<const ProgramSpec> spec;

    bool runs_on(NodeId node) const { return !spec || std::ranges::binary_search(spec->hosts, node); }
    /// The state at one of its hosts, which is empty until a hook runs there.
    OwnedState& state_at(NodeId node) {
        return states_[std::ranges::lower_bound(spec->hosts, node) - spec->hosts.begin()];
    }
    void* make_state_at(NodeId node) {
        if (!spec) return nullptr;
        OwnedState& state = state_at(node);
        if (!state) state = make_state(type->host);
        return state.get();
    }

    void call(auto hook, const auto&... arguments) {
        if (runs_on(host())) (hooks_.*hook)(make_state_at(host()), arguments..., *this);
    }

    std::vector<Wait> waits(NodeId node) {
        const void* state = state_at(node).get();
        return state ? hooks_.waits(state, node) : std::vector<Wait>();
    }

    NodeId host() const override { return rank_.here; }
    void start(std::uint32_t number) override {
        const auto is_own = [&](const FlowSpec& flow) {
            return flow.from == host() && flow.trigger == FlowSpec::by_program;
        };
        if (!spec || number >= spec->flows || !is_own(rank_.spec.flows[spec->first_flow + number]))
            throw std::logic_error(
                fmt::format("a program starts message {}, which is not its host's to start", number));
        owner_.start_at(spec->first_flow + number, now());
    }
    void send(NodeId to, std::uint64_t bytes, std::uint64_t tag) override {
        if (!spec || !runs_on(to)) throw std::logic_error("a program sends to a node that is not one of its hosts");
        owner_.start_at(owner_.add_message(number_, to, bytes, spec->transport, tag), now());
    }
    void set_timer(Time at, std::uint64_t tag) override { owner_.set_timer(number_, at, tag); }
    void post(const Posting& posting) override {
        const std::uint32_t program = with_job();
        const JobMessage& message = posting.message;
        if (!spec->job->has_message(posting.number) || message.from != host() || message.to == host() ||
            !runs_on(message.to))
            throw std::logic_error(fmt::format("a program posts message {}, which is not its host's", posting.number));
        owner_.persistent_.post(program, posting);
    }
    void begin_collective(std::uint64_t number) override { owner_.log.begin_collective(with_job(), number); }
    void end_collective(std::uint64_t number, Time begun_at) override {
        owner_.log.end_collective(with_job(), number, begun_at);
    }
    void begin_iteration(std::uint64_t number) override { owner_.log.begin_iteration(with_job(), number); }
    void end_iteration(std::uint64_t number, Time compute) override {
        owner_.log.end_iteration(with_job(), number, compute);
    }
    void begin_call(std::uint64_t number) override { owner_.log.begin_call(with_job(), number); }
    void end_call(std::uint64_t number) override { owner_.log.end_call(with_job(), number); }
    void note_activity(HostActivity activity, Time start) override {
        owner_.log.note_activity(with_job(), static_cast<std::uint64_t>(activity), start);
    }
    void finish() override { owner_.finish(with_job()); }

private:
    /// The program's number, for what only one with a job may do.
    std::uint32_t with_job() const {
        if (!spec || !spec->job) throw std::logic_error("a program that has no job acts as if it had one");
        return number_;
    }

    Programs& owner_;
    const std::uint32_t number_;
    RunningProgram& hooks_;
    std::vector<OwnedState> states_;
};

Programs::~Programs() = default;

Programs::Programs(RankContext& rank, FlowTable& flows, PersistentConnections& persistent, TriggerSignals signals,
                   const Registry& registry, RunningProgram* driver)
    : log(rank),
      rank_(rank),
      flows_(flows),
      persistent_(persistent),
      signals_(signals),
      registry_(registry),
      order_(rank),
      driver_(driver ? std::make_unique<Running>(*this, *driver) : nullptr) {}

void Programs::extend_to(const Extent& extent) {
    const NetworkSpec& spec = rank_.spec;
    for (std::uint32_t number = extent_.programs; number < extent.programs; ++number) {
        const ProgramType& type = find_model(registry_.programs(), spec.programs[number].model);
        running_.push_back(std::make_unique<Running>(*this, number, type));
    }
    order_.extend_to(extent.programs);
    log.extend_to(extent.programs);
    // What is added refers only to its own flows and triggers, so both lists stay in order.
    std::vector<FlowId> waiting = spec.flows.untimed(extent_.flows, extent.flows);
    std::erase_if(waiting, [&](FlowId id) { return spec.flows[id].trigger == FlowSpec::by_program; });
    std::ranges::stable_sort(waiting, {}, [&](FlowId id) { return spec.flows[id].trigger; });
    triggered_.insert(triggered_.end(), waiting.begin(), waiting.end());
    const auto added = dependencies_.insert(dependencies_.end(), spec.dependencies.begin() + extent_.dependencies,
                                            spec.dependencies.begin() + extent.dependencies);
    std::ranges::stable_sort(added, dependencies_.end(), {}, &Dependency::flow);
    dependencies_met_.resize(extent.triggers);
    extent_ = extent;
}

void Programs::begin() {
    const Extent listed = rank_.spec.listed();
    for (const FlowId id : rank_.spec.flows.untimed(0, listed.flows)) flows_.expect({id, rank_.spec.flows[id]});
    begin_programs(0, listed.programs);
}

void Programs::begin_added(const Extent& before, const Extent& after) {
    FlowId id = before.flows;
    for (const FlowSpec& flow : rank_.spec.flows.range(id, after.flows - id)) {
        if (!flow.is_posted()) flows_.expect({id, flow});
        if (flow.trigger == none && rank_.owns(rank_.here = flow.from)) start_at(id, flow.start);
        ++id;
    }
    begin_programs(before.programs, after.programs);
}

void Programs::begin_programs(std::uint32_t first, std::uint32_t end) {
    for (std::uint32_t number = first; number < end; ++number) {
        for (const NodeId host : rank_.spec.programs[number].hosts) {
            if (rank_.owns(rank_.here = host) && !order_.waits(number, host)) start_program(number);
        }
    }
}

void Programs::start_program(std::uint32_t program) {
    rank_.set_timer(Kind::program_start, std::max(rank_.spec.programs[program].start, rank_.now())).tag = program;
}

void Programs::finish(std::uint32_t program) {
    // A job may compute after its last packet.
    rank_.lasts_until(rank_.now());
    persistent_.close_when_drained(program);
    for (const std::uint32_t next : order_.finish(program, rank_.here)) start_program(next);
}

std::vector<Stall> Programs::stalls() {
    std::vector<Stall> stalls;
    for (std::uint32_t number = 0; number < running_.size(); ++number) {
        Running& program = *running_[number];
        if (!program.spec->job) continue;
        for (const NodeId host : program.spec->hosts) {
            if (rank_.owns(host) && !order_.has_finished(number, host))
                stalls.push_back({number, host, order_.awaited(number, host), program.waits(host)});
        }
    }
    return stalls;
}

void Programs::start_at(FlowIndex flow, Time time) {
    rank_.set_timer(Kind::flow_start, time).connection = flows_.connection_of(flow);
}

FlowIndex Programs::add_message(std::uint32_t program, NodeId to, std::uint64_t bytes, std::uint32_t transport,
                                std::uint64_t tag) {
    if (to >= rank_.spec.nodes.size() || to == rank_.here)
        throw std::invalid_argument("a transfer must go to another node of the network");
    if (bytes == 0 || bytes > max_flow_bytes)
        throw std::invalid_argument("a transfer has from 1 byte to the limit of 2^60");
    if (rank_.spec.transports.at(transport).traits.is_stream())
        throw std::invalid_argument("a transfer needs a transport that is not a stream");
    return flows_.add_unplanned({rank_.here, to, bytes, rank_.now(), transport}, program, tag);
}

void Programs::set_timer(std::uint32_t program, Time at, std::uint64_t tag) {
    if (at < rank_.now())
        throw std::invalid_argument(fmt::format("a timer at node {} is set for the past", rank_.here));
    Event& timer = rank_.set_timer(Kind::program_timer, at);
    timer.tag = program;
    timer.sequence = tag;
}

std::uint32_t Programs::start_transfer(NodeId to, std::uint64_t bytes, std::uint64_t tag) {
    const FlowIndex flow = add_message(none, to, bytes, rank_.spec.drive.transport, tag);
    const std::uint32_t number = count_before(rank_.here, flows_.unplanned(flow).number);
    Event& start = rank_.kernel.set_late_timer(rank_.now(), rank_.here, number);
    start.kind = static_cast<std::uint8_t>(Kind::flow_start);
    start.connection = flows_.connection_of(flow);
    return number;
}

void Programs::on_timer(const Event& event) {
    if (kind_of(event) == Kind::trigger_signal) return signal(event.tag);
    if (kind_of(event) == Kind::program_start) return running_[event.tag]->call(&RunningProgram::on_start);
    if (kind_of(event) == Kind::message_completed)
        return running_[event.tag]->call(&RunningProgram::on_completion, event.sequence);
    (event.tag == none ? driver_ : running_[event.tag])->call(&RunningProgram::on_timer, event.sequence);
}

void Programs::meet_dependencies(FlowId flow, Completion when) {
    for (const Dependency& dependency :
         equal_span(dependencies_, flow, [](const Dependency& each) { return each.flow; })) {
        if (dependency.when == when) signal(dependency.trigger);
    }
}

void Programs::signal(std::uint32_t number) {
    const NetworkSpec& spec = rank_.spec;
    const Trigger& trigger = spec.triggers[number];
    if (trigger.node != rank_.here) return signals_.pass_on(number);
    if (++dependencies_met_[number] != trigger.needs) return;
    for (const FlowId waiting : equal_span(triggered_, number, [&](FlowId id) { return spec.flows[id].trigger; }))
        start_at(waiting, std::max(spec.flows[waiting].start, rank_.now() + trigger.gap));
}

void Programs::tell(FlowIndex flow, Hook hook) {
    if (!FlowTable::is_planned(flow)) {
        const UnplannedMessage& message = flows_.unplanned(flow);
        const FlowSpec& spec = message.spec;
        if (Running* program = (message.program == none ? driver_ : running_.at(message.program)).get())
            program->call(hook, Message{spec.from, spec.to, spec.bytes, count_before(spec.from, message.number), false,
                                        message.tag});
        return;
    }
    const std::vector<ProgramSpec>& programs = rank_.spec.programs;
    const auto after = std::ranges::upper_bound(programs, flow, {}, &ProgramSpec::first_flow);
    if (after == programs.begin()) return;
    const std::uint32_t number = flow - std::prev(after)->first_flow;
    if (number >= std::prev(after)->flows) return;
    const FlowSpec spec = rank_.spec.flows[flow];
    running_[after - programs.begin() - 1]->call(hook, Message{spec.from, spec.to, spec.bytes, number, true, 0});
}

void Programs::on_received(FlowIndex flow) {
    completed_ += flows_.has_row(flow);
    if (FlowTable::is_planned(flow)) meet_dependencies(flow, Completion::received);
    tell(flow, &RunningProgram::on_received);
}

void Programs::on_acknowledged(FlowIndex flow) {
    if (FlowTable::is_planned(flow)) meet_dependencies(flow, Completion::acknowledged);
    tell(flow, &RunningProgram::on_acknowledged);
}

void Programs::on_gave_up(FlowIndex flow) { tell(flow, &RunningProgram::on_gave_up); }

void Programs::on_chunk(std::uint32_t program, const Arrival& arrival) {
    completed_ += arrival.is_whole && rank_.spec.programs[program].flows > 0;
    running_[program]->call(&RunningProgram::on_chunk, arrival);
}

void Programs::signal_completion(std::uint32_t program, std::uint64_t number, NodeId sender, Time at) {
    Event& event = rank_.send(Kind::message_completed, at, sender);
    event.tag = program;
    event.sequence = number;
}

void Programs::save(const NodeArchives& archives) {
    order_.save(archives);
    for (std::uint32_t number = 0; number < rank_.spec.programs.size(); ++number) {
        Running& program = *running_[number];
        for (NodeId host : program.spec->hosts) {
            void* const state = program.state_at(host).get();
            if (!state) continue;
            archives.group(host, "program_at_host", [&](Archive& archive) {
                archive("program", number);
                archive("node", host);
                archive.model(*program.type, program.type->host, state);
            });
        }
    }
    for (std::uint32_t trigger = 0; trigger < dependencies_met_.size(); ++trigger) {
        if (dependencies_met_[trigger] == 0) continue;
        archives.group(rank_.spec.triggers[trigger].node, "trigger", [&](Archive& archive) {
            archive("id", trigger);
            archive("dependencies", dependencies_met_[trigger]);
        });
    }
}

void Programs::load(Archive& archive) {
    order_.load(archive);
    archive.each("trigger", [&] {
        std::uint32_t trigger = none;
        archive("id", trigger);
        archive.require(trigger < dependencies_met_.size());
        if (rank_.owns(rank_.spec.triggers[trigger].node)) archive("dependencies", dependencies_met_[trigger]);
    });
    archive.each("program_at_host", [&] {
        std::uint32_t number = none;
        NodeId host = none;
        archive("program", number);
        archive("node", host);
        archive.require(number < rank_.spec.programs.size() && running_[number]->runs_on(host));
        Running& program = *running_[number];
        if (rank_.owns(host)) archive.model(*program.type, program.type->host, program.make_state_at(host));
    });
}

void Programs::archive_counts(Archive& archive) {
    log.archive(archive);
    std::uint64_t completed = archive.reading() ? 0 : completed_;
    archive("flows_completed", completed);
    if (archive.reading()) completed_ += completed;
}

void Programs::release() {
    order_.release();
    for (std::uint32_t trigger = 0; trigger < dependencies_met_.size(); ++trigger) {
        if (!rank_.owns(rank_.spec.triggers[trigger].node)) dependencies_met_[trigger] = 0;
    }
    for (const auto& program : running_) {
        if (!program->spec) continue;
        for (const NodeId host : program->spec->hosts) {
            if (!rank_.owns(host)) program->state_at(host).reset();
        }
    }
}

bool Programs::expects(const Event& saved) const {
    const Kind kind = kind_of(saved);
    if (kind == Kind::trigger_signal) return saved.tag < dependencies_met_.size();
    if (saved.tag >= rank_.spec.programs.size()) return false;
    const Job* job = rank_.spec.programs[saved.tag].job.get();
    if (kind == Kind::message_completed) return job && job->has_message(saved.sequence);
    return kind == Kind::program_start || kind == Kind::program_timer;
}

}  // namespace fmsim::models
