#include <fmt/format.h>

#include "scenarios/cli/commands.h"
#include "scenarios/cli/console.h"
#include "scenarios/cli/failure.h"
#include "scenarios/explain/explanation.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios::cli {
namespace {

std::optional<std::uint64_t> chosen_flow(const Arguments& arguments) {
    if (!arguments.flow) return std::nullopt;
    try {
        return parse_count(*arguments.flow);
    } catch (const ValueError& error) {
        throw InputError(error.cause("--flow", *arguments.flow));
    }
}

Explanation explain_with_progress(const Arguments& arguments) {
    const std::optional<std::uint64_t> flow = chosen_flow(arguments);
    StatusLine line(arguments.quiet);
    return explain(arguments.input, flow, build_with(arguments.plugins), [&](sim::Time reached) {
        if (line.is_due()) line.show(fmt::format("Running again: {} simulated", rough_time(reached)));
    });
}

}  // namespace

int explain_command(const Arguments& arguments) {
    const Explanation explanation = explain_with_progress(arguments);
    say(arguments.json ? as_json(explanation) : as_text(explanation));
    return exit_done;
}

}  // namespace fmsim::scenarios::cli
