#include "scenarios/load/switching.h"

#include <fmt/format.h>

#include <optional>

#include "models/survey.h"

namespace fmsim::scenarios {
namespace {

std::optional<models::EcnRamp> read_ramp(Node& keys) {
    if (keys.is_scalar()) {
        if (!read_flag(keys)) return std::nullopt;
        keys.kind = Node::Kind::map;
    }
    keys.allow_keys({"kmin", "kmax", "pmax", "per"});
    models::EcnRamp ramp;
    ramp.kmin_bytes = read_size(keys.fill("kmin", format_size(ramp.kmin_bytes)));
    const Node& kmax = keys.fill("kmax", format_size(ramp.kmax_bytes));
    ramp.kmax_bytes = read_size(kmax);
    if (ramp.kmax_bytes < ramp.kmin_bytes) kmax.refuse("is below kmin, " + format_size(ramp.kmin_bytes));
    ramp.pmax = read_probability(keys.fill("pmax", format_number(ramp.pmax)));
    ramp.per = read_rate(keys.fill("per", format_rate(ramp.per)));
    return ramp;
}

}  // namespace

models::SwitchSpec read_switch(Node& keys) {
    keys.allow_keys({"buffer", "pfc", "ecn"});
    models::SwitchSpec spec;
    spec.buffer_bytes = read_size(keys.fill("buffer", "0B"));
    const Node& pfc = keys.fill("pfc", "false");
    spec.pfc = read_flag(pfc);
    if (spec.pfc && spec.buffer_bytes == 0) pfc.fail("needs a shared buffer beside it, such as buffer: 32MB");
    if (Node* ecn = keys.find("ecn")) {
        if (const auto ramp = read_ramp(*ecn)) spec.marking = models::Marking::all, spec.ramp = *ramp;
    }
    return spec;
}

void check_pfc_buffer(Node& keys, const models::NetworkSpec& spec) {
    if (!spec.switches.pfc) return;
    const std::uint64_t least = models::least_pfc_buffer_bytes(spec);
    if (spec.switches.buffer_bytes >= least) return;
    keys.at("buffer").refuse(fmt::format(
        "cannot hold the pause headroom of every port of a switch; these links need at least {}", format_size(least)));
}

models::RoutingSpec read_routing(Node& keys, const models::Registry& registry) {
    keys.members("{metric: hops, multipath: ecmp}");
    const auto& choosers = registry.path_choosers();
    const models::PathChooserType& chosen = read_named(keys.fill("multipath", "ecmp"), choosers);
    keys.allow_keys(Words{"metric", "multipath", "convergence"} + names_of(choosers));
    for (const models::PathChooserType& type : choosers) {
        if (keys.find(type.name)) read_model_section(keys, type);
    }
    return {static_cast<models::Metric>(read_choice(keys.fill("metric", "hops"), {"hops", "delay", "weight"})),
            read_model_section(keys, chosen), read_time(keys.fill("convergence", "0s"))};
}

}  // namespace fmsim::scenarios
