// fm_ranks [--start N [--hosts LIST]] CASE...
// Joins the job of its environment, or starts one. "contract" stands for all cases of the contract.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "tests/fm/ranks/cases.h"

namespace {

using namespace fmsim;

fm::Job enter_job(std::deque<std::string>& words) {
    const auto option = [&](const char* name) {
        std::string value;
        if (words.size() < 2 || words[0] != name) return value;
        value = words[1];
        words.erase(words.begin(), words.begin() + 2);
        return value;
    };
    const std::string ranks = option("--start"), hosts = option("--hosts");
    const fm::JobOptions options{.compatibility = option("--build")};
    if (ranks.empty() || fm::Job::inherited_placement()) return fm::Job::join(options);
    return fm::Job::start({std::stoi(ranks), hosts.empty() ? std::vector<std::string>() : fm::parse_hosts(hosts)},
                          options);
}

void run(fm::Job& job, const std::string& name) {
    if (const auto scenes = test::scenes(); scenes.contains(name)) return scenes.at(name)(job);
    bool found = false;
    for (const auto& [case_name, body] : test::contract_cases()) {
        if (name != "contract" && name != case_name) continue;
        found = true;
        try {
            body(job);
        } catch (const std::logic_error& error) {
            job.fail(fmt::format("{}, rank {}, {}", case_name, job.rank(), error.what()));
        }
        job.endpoint().barrier();
    }
    if (!found) job.fail("no case " + name);
}

}  // namespace

int main(int argc, char** argv) try {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    std::deque<std::string> words(argv + 1, argv + argc);
    fm::Job job = enter_job(words);
    for (const std::string& name : words) run(job, name);
    job.close();
    if (job.rank() == 0) fmt::print("passed on {} ranks over {}\n", job.size(), job.transport());
    return 0;
} catch (const fm::JobFailed& failure) {
    fmt::print("failed: {}\n", failure.what());
    return failure.exit_status();
} catch (const fm::Error& error) {
    fmt::print("refused: {}\n", error.what());
    return 2;
}
