#include "sim/adapters/ns2/calls.h"

#include <fmt/format.h>

#include "sim/adapters/ns2/wire.h"

namespace fmsim::sim::ns2 {

Outcome Calls::on(int leader, const std::function<Outcome()>& work) {
    if (leader != world_.peers.rank()) return follow(leader);
    Outcome outcome = work();
    std::string details;
    pack(details, outcome.status);
    for (const std::string& value : outcome.values) pack_text(details, value);
    tell(Step::end, details);
    return outcome;
}

void Calls::evaluate(std::string_view script) {
    tell(Step::evaluate, script);
    run(script);
}

void Calls::claim(ObjectId id, Site site) {
    std::string details;
    pack(details, id);
    pack(details, site);
    tell(Step::claim, details);
    settle(id, site);
}

void Calls::settle(ObjectId id, Site site) {
    const Object& object = world_.objects[id];
    if (object.site == no_site)
        world_.objects.settle(id, site);
    else if (world_.placement->rank(object) != world_.placement->rank_of[site])
        world_.peers.refuse(fmt::format("the script lets a node use {}, of another rank's node, during the run",
                                        world_.objects.describe(id)));
}

void Calls::tell(Step step, std::string_view details) {
    std::string& printed = world_.output.collected();
    std::string message;
    pack(message, step);
    pack(message, world_.host.counters());
    pack_text(message, printed);
    pack_text(message, details);
    world_.peers.send_to_others(message);
    if (world_.peers.rank() == 0) world_.output.deliver(printed);
    printed.clear();
}

Outcome Calls::follow(int leader) {
    for (;;) {
        const std::string bytes = world_.peers.receive(leader);
        Unpacker message(bytes);
        const auto step = message.take<Step>();
        world_.host.set(message.take<Counters>());
        const std::string_view printed = message.take_text();
        if (world_.peers.rank() == 0) world_.output.deliver(printed);
        const std::string_view text = message.take_text();
        Unpacker details(text);
        if (step == Step::evaluate) {
            run(text);
        } else if (step == Step::claim) {
            const auto id = details.take<ObjectId>();
            settle(id, details.take<Site>());
        } else {
            Outcome outcome{details.take<int>()};
            while (!details.empty()) outcome.values.emplace_back(details.take_text());
            return outcome;
        }
    }
}

void Calls::run(std::string_view script) {
    const Scene scene(world_.stage, world_.output, {});
    // A trace's callback gets the line that it would have written.
    evaluate_(std::string(world_.output.corrected(script)));
}

}  // namespace fmsim::sim::ns2
