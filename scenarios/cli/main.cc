#include <fcntl.h>
#include <unistd.h>

#include "fm/job/placement.h"
#include "scenarios/cli/command_line.h"
#include "scenarios/cli/failure.h"

namespace {

/// A file or socket would take the number of a stream that was closed, and get what is printed. Writing still fails.
void fill_closed_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
    }
}

}  // namespace

int main(int argc, char** argv) {
    using namespace fmsim::scenarios::cli;
    fill_closed_streams();
    return status_of([&] {
        fmsim::fm::leave_places_to_parent_program();
        return run_command_line(argc, argv);
    });
}
