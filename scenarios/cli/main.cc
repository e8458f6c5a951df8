#include "fm/job/placement.h"
#include "scenarios/cli/command_line.h"
#include "scenarios/cli/failure.h"

int main(int argc, char** argv) {
    using namespace fmsim::scenarios::cli;
    return status_of([&] {
        fmsim::fm::leave_places_to_parent_program();
        return run_command_line(argc, argv);
    });
}
