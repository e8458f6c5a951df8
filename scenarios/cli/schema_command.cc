#include <cstdio>

#include "scenarios/cli/commands.h"
#include "scenarios/cli/failure.h"
#include "scenarios/load/schema.h"
#include "scenarios/run/sources.h"

namespace fmsim::scenarios::cli {

int schema_command(const Arguments& arguments) {
    std::fputs(scenario_schema(registry_with(arguments.plugins)).c_str(), stdout);
    return exit_done;
}

}  // namespace fmsim::scenarios::cli
