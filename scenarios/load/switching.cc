#include "scenarios/load/switching.h"

#include <fmt/format.h>

#include "models/links/shared_buffer.h"

namespace fmsim::scenarios {
namespace {

models::EcnRamp read_ramp(Node& keys) {
    keys.allow_keys({"kmin", "kmax", "pmax", "per"});
    models::EcnRamp ramp;
    Node& kmin = keys.fill("kmin", "auto");
    Node& kmax = keys.fill("kmax", "auto");
    ramp.fits_port = is_auto(kmin) && is_auto(kmax);
    if (!ramp.fits_port) {
        if (is_auto(kmin)) kmin.text = format_size(ramp.kmin_bytes);
        if (is_auto(kmax)) kmax.text = format_size(ramp.kmax_bytes);
        ramp.kmin_bytes = read_size(size_in(kmin));
        ramp.kmax_bytes = read_size(kmax);
        if (ramp.kmax_bytes < ramp.kmin_bytes) kmax.refuse("is below kmin, " + format_size(ramp.kmin_bytes));
    }
    ramp.pmax = read_probability(keys.fill("pmax", format_number(ramp.pmax)));
    ramp.per = read_rate(keys.fill("per", format_rate(ramp.per)));
    return ramp;
}

}  // namespace

models::SwitchSpec read_switch(Node& keys) {
    keys.allow_keys({"buffer", "pfc", "ecn"});
    models::SwitchSpec spec;
    spec.buffer_bytes = read_size(size_in(keys.fill("buffer", "0B")));
    const Node& pfc = keys.fill("pfc", "false");
    spec.pfc = read_flag(pfc);
    if (spec.pfc && spec.buffer_bytes == 0) pfc.fail("needs a shared buffer beside it, such as buffer: 32MB");
    Node& ecn = keys.fill("ecn", "auto");
    if (is_auto(ecn)) return spec;
    spec.marking = ecn.is_scalar() && !read_flag(ecn) ? models::Marking::off : models::Marking::all;
    if (spec.marking == models::Marking::off) return spec;
    if (ecn.is_scalar()) ecn.kind = Node::Kind::map;
    spec.ramp = read_ramp(ecn);
    return spec;
}

void check_pfc_buffer(Node& keys, const models::NetworkSpec& spec) {
    if (!spec.switches.pfc) return;
    const std::uint64_t least = models::least_pfc_buffer_bytes(spec);
    if (spec.switches.buffer_bytes >= least) return;
    size_in(keys.at("buffer"))
        .refuse(fmt::format("cannot hold the pause headroom of every port of a switch; these links need at least {}",
                            format_size(least)));
}

models::RoutingSpec read_routing(Node& keys, const models::Registry& registry, bool has_weights) {
    keys.members("{metric: hops, multipath: ecmp}");
    const auto& choosers = registry.path_choosers();
    const models::PathChooserType& chosen = read_named(keys.fill("multipath", "ecmp"), choosers);
    keys.allow_keys(Words{"metric", "multipath", "convergence"} + names_of(choosers));
    for (const models::PathChooserType& type : choosers) {
        if (keys.find(type.name)) read_model_section(keys, type);
    }
    return {static_cast<models::Metric>(
                read_choice(keys.fill("metric", has_weights ? "weight" : "hops"), {"hops", "delay", "weight"})),
            read_model_section(keys, chosen), read_time(keys.fill("convergence", "0s"))};
}

}  // namespace fmsim::scenarios
