#include "models/program/programs.h"

#include <fmt/format.h>

#include <algorithm>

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
          spec(&rank_.spec.programs[number]),
          owner_(owner),
          number_(number),
          model_(type->make(Settings(type->keys, spec->model.values))),
          hooks_(*model_),
          states_(spec->hosts.size()) {}
    Running(Programs& owner, std::uint32_t number, RunningProgram& embedded)
        : ModelContext(owner.rank_, {}), owner_(owner), number_(number), hooks_(embedded) {}

    /// Both are null for the embedded program.
    const ProgramType* const type = nullptr;
    const ProgramSpec* const spec = nullptr;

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
        owner_.send(number_, to, bytes, spec->transport, tag);
    }
    void set_timer(Time at, std::uint64_t tag) override { owner_.set_timer(number_, at, tag); }

private:
    Programs& owner_;
    const std::uint32_t number_;
    const std::unique_ptr<AnyProgram> model_;
    RunningProgram& hooks_;
    std::vector<OwnedState> states_;
};

Programs::~Programs() = default;

Programs::Programs(RankContext& rank, FlowTable& flows, const Registry& registry, RunningProgram* embedded)
    : rank_(rank),
      flows_(flows),
      triggered_(rank.spec.flows.untimed()),
      dependencies_(rank.spec.dependencies),
      dependencies_met_(rank.spec.triggers.size()) {
    const NetworkSpec& spec = rank.spec;
    const auto next_number = [&] { return static_cast<std::uint32_t>(running_.size()); };
    for (const ProgramSpec& program : spec.programs)
        running_.push_back(
            std::make_unique<Running>(*this, next_number(), find_model(registry.programs(), program.model)));
    if (embedded) running_.push_back(std::make_unique<Running>(*this, next_number(), *embedded));

    std::erase_if(triggered_, [&](FlowId id) { return spec.flows[id].trigger == FlowSpec::by_program; });
    std::ranges::stable_sort(triggered_, {}, [&](FlowId id) { return spec.flows[id].trigger; });
    std::ranges::stable_sort(dependencies_, {}, &Dependency::flow);
}

void Programs::begin() {
    for (const FlowId id : rank_.spec.flows.untimed()) flows_.expect({id, rank_.spec.flows[id]});
    for (std::uint32_t number = 0; number < rank_.spec.programs.size(); ++number) {
        const ProgramSpec& program = rank_.spec.programs[number];
        for (const NodeId host : program.hosts) {
            if (rank_.owns(rank_.here = host)) rank_.set_timer(Kind::program_start, program.start).tag = number;
        }
    }
}

void Programs::start_at(FlowIndex flow, Time time) {
    rank_.set_timer(Kind::flow_start, time).connection = flows_.connection_of(flow);
}

std::uint32_t Programs::send(std::uint32_t program, NodeId to, std::uint64_t bytes, std::uint32_t transport,
                             std::uint64_t tag) {
    if (to >= rank_.spec.nodes.size() || to == rank_.here)
        throw std::invalid_argument("a transfer must go to another node of the network");
    if (bytes == 0 || bytes > max_flow_bytes)
        throw std::invalid_argument("a transfer has from 1 byte to the limit of 2^60");
    if (rank_.spec.transports.at(transport).traits.is_stream())
        throw std::invalid_argument("a transfer needs a transport that is not a stream");
    const FlowIndex flow = flows_.add_unplanned({rank_.here, to, bytes, rank_.now(), transport}, program, tag);
    start_at(flow, rank_.now());
    return flows_.unplanned(flow).number;
}

void Programs::set_timer(std::uint32_t program, Time at, std::uint64_t tag) {
    if (at < rank_.now())
        throw std::invalid_argument(fmt::format("a timer at node {} is set for the past", rank_.here));
    Event& timer = rank_.set_timer(Kind::program_timer, at);
    timer.tag = program;
    timer.sequence = tag;
}

std::uint32_t Programs::send_embedded(NodeId to, std::uint64_t bytes, std::uint32_t transport, std::uint64_t tag) {
    return send(static_cast<std::uint32_t>(rank_.spec.programs.size()), to, bytes, transport, tag);
}

void Programs::set_embedded_timer(Time at, std::uint64_t tag) {
    set_timer(static_cast<std::uint32_t>(rank_.spec.programs.size()), at, tag);
}

void Programs::on_timer(const Event& event) {
    if (kind_of(event) == Kind::program_start) return running_[event.tag]->call(&RunningProgram::on_start);
    running_[event.tag]->call(&RunningProgram::on_timer, event.sequence);
}

void Programs::meet_dependencies(FlowId flow, Completion when) {
    const NetworkSpec& spec = rank_.spec;
    for (const Dependency& dependency :
         equal_span(dependencies_, flow, [](const Dependency& each) { return each.flow; })) {
        const Trigger& trigger = spec.triggers[dependency.trigger];
        if (dependency.when != when || ++dependencies_met_[dependency.trigger] != trigger.needs) continue;
        for (const FlowId waiting :
             equal_span(triggered_, dependency.trigger, [&](FlowId id) { return spec.flows[id].trigger; })) {
            start_at(waiting, std::max(spec.flows[waiting].start, rank_.now() + trigger.gap));
        }
    }
}

void Programs::tell(FlowIndex flow, Hook hook) {
    if (!flows_.is_planned(flow)) {
        const UnplannedMessage& message = flows_.unplanned(flow);
        const FlowSpec& spec = message.spec;
        return running_.at(message.program)
            ->call(hook, Message{spec.from, spec.to, spec.bytes, message.number, false, message.tag});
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
    if (flows_.is_planned(flow)) {
        ++completed_;
        meet_dependencies(flow, Completion::received);
    }
    tell(flow, &RunningProgram::on_received);
}

void Programs::on_acknowledged(FlowIndex flow) {
    if (flows_.is_planned(flow)) meet_dependencies(flow, Completion::acknowledged);
    tell(flow, &RunningProgram::on_acknowledged);
}

void Programs::on_gave_up(FlowIndex flow) { tell(flow, &RunningProgram::on_gave_up); }

void Programs::save(const NodeArchives& archives) {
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
    std::uint64_t completed = archive.reading() ? 0 : completed_;
    archive("flows_completed", completed);
    if (archive.reading()) completed_ += completed;
}

void Programs::release() {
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
    return (kind == Kind::program_start || kind == Kind::program_timer) && saved.tag < rank_.spec.programs.size();
}

}  // namespace fmsim::models
