#include "scenarios/cli/failure.h"

#include <fmsim/fm/job.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "scenarios/cli/console.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios::cli {
namespace {

struct Failure {
    int status;
    std::string message;
};

Failure current_failure(int rank) {
    try {
        throw;
    } catch (const InputError& error) {
        return {exit_bad_input, error.what()};
    } catch (const fm::JobFailed& error) {
        return {error.exit_status(), error.what()};
    } catch (const fm::Error& error) {
        return {error.code() == fm::ErrorCode::bad_setup ? exit_bad_input : exit_failed, error.what()};
    } catch (const std::bad_alloc&) {
        return {exit_failed, fmt::format("rank {} ran out of memory; more ranks share the network's state, and "
                                         "fmsim check tells what the routes take",
                                         rank)};
    } catch (const std::filesystem::filesystem_error& error) {
        return {exit_failed, fmt::format("cannot use {}: {}", error.path1().string(), error.code().message())};
    } catch (const std::exception& error) {
        return {exit_failed, error.what()};
    }
}

}  // namespace

int report_failure(fm::Job* job, std::string_view advice) {
    const Failure failure = current_failure(job ? job->rank() : 0);
    if (job) job->fail(failure.message, failure.status);
    if (!job || !job->forked()) say_error(failure.message + std::string(advice));
    return failure.status;
}

int fail_silently(fm::Job& job) {
    const Failure failure = current_failure(job.rank());
    job.fail(failure.message, failure.status);
    return failure.status;
}

int status_of(const std::function<int()>& command) {
    try {
        return command();
    } catch (const std::exception&) {
        return report_failure();
    }
}

bool output_was_written() {
    if (std::fflush(stdout) != 0 || std::ferror(stdout)) return false;
    // A network file system reports a full disk only when a descriptor is closed.
    const int copy = ::dup(STDOUT_FILENO);
    return copy < 0 || ::close(copy) == 0;
}

}  // namespace fmsim::scenarios::cli
