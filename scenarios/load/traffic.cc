#include "scenarios/load/traffic.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "models/program/single_flow.h"
#include "scenarios/load/after.h"
#include "scenarios/load/model_keys.h"
#include "scenarios/load/program_entry.h"
#include "scenarios/load/trace_entry.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

const TrafficKind& read_kind(Node& keys, const std::vector<TrafficKind>& kinds) {
    if (!keys.find("kind")) {
        // If `kind` itself is misspelt, that is the message to give.
        for (const Node& member : keys.members()) {
            const std::string hint = did_you_mean(member.key, {"kind"});
            if (!hint.empty()) keys.fail(fmt::format("has the unknown key {}{}", in_quotes(member.key), hint));
        }
    }
    return read_named(keys.at("kind"), kinds);
}

}  // namespace

std::vector<TrafficKind> traffic_kinds(const models::Registry& registry) {
    static const auto transfer = models::ProgramType::of<models::SingleTransfer>();
    static const auto stream = models::ProgramType::of<models::SingleStream>();
    std::vector<TrafficKind> kinds;
    for (const models::TransportType& transport : registry.transports())
        kinds.push_back({transport.name, transport.is_stream ? &stream : &transfer, &transport});
    for (const models::ProgramType& program : registry.programs()) kinds.push_back({program.name, &program, nullptr});
    kinds.push_back({"trace", nullptr, nullptr});
    for (TrafficKind& kind : kinds) {
        const auto add = [&](DeclaredKeys keys) { kind.keys.insert(kind.keys.end(), keys.begin(), keys.end()); };
        add(declared::entry);
        kind.program ? add(loaders_keys_for(*kind.program)) : add(declared::trace);
        if (!kind.transport) add(declared::entry_protocol);
    }
    return kinds;
}

Traffic::Traffic(std::list<Node>& entries, TrafficContext& context, TransportReader& transports,
                 const models::Registry& registry)
    : context_(context), first_entry_(context.scenario.entries.size()) {
    Scenario& scenario = context.scenario;
    context.jobs.clear();
    const std::vector<TrafficKind> kinds = traffic_kinds(registry);
    std::set<std::string_view> names;
    double total = 0;
    for (Node& keys : entries) {
        const Node* name = keys.find("name");
        if (name && is_digits(read_name(*name))) name->refuse("would be taken for an entry's position; add a letter");
        if (name && !names.insert(name->text).second) name->refuse("names another entry already");
        const TrafficKind& kind = read_kind(keys, kinds);
        const models::TransportType& protocol = kind.transport ? *kind.transport : transports.protocol_of(keys);
        keys.allow_keys(names_of(kind.keys) + (kind.program ? outer_names(*kind.program) : Words{}) +
                        transports.keys(protocol));
        if (kind.program && kind.program->has_job && !protocol.can_persist) {
            keys.fail(fmt::format("needs connections that persist, which {} lacks: a transport has them with on_data",
                                  protocol.name));
        }
        const Time start = read_time(keys.fill("start", "0s"));
        Entry& entry = entries_.emplace_back(keys, kind.name, context_, transports.read(keys, protocol), start);
        total += plans_.emplace_back(kind.program ? plan_program(entry, *kind.program) : plan_trace(entry)).flows;
        entry.check_total(total);
        scenario.entries.push_back({name ? name->text : std::to_string(scenario.entries.size())});
    }
}

void Traffic::add_flows() {
    Scenario& scenario = context_.scenario;
    for (std::size_t i = 0; i < plans_.size(); ++i) {
        TrafficEntry& entry = scenario.entries[first_entry_ + i];
        entry.first_flow = static_cast<FlowId>(scenario.spec.flows.size());
        entries_[i].begin();
        std::exchange(plans_[i].add, {})();
        entry.flows = static_cast<std::uint32_t>(scenario.spec.flows.size() - entry.first_flow);
        if (entries_[i].has_job) entry.job = context_.jobs.back().program;
    }
    chain_jobs(context_);
}

}  // namespace fmsim::scenarios
