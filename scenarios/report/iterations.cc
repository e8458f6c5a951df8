#include "scenarios/report/iterations.h"

#include <algorithm>
#include <cmath>

#include "scenarios/report/table_reader.h"
#include "scenarios/results/ranking.h"

namespace fmsim::scenarios {
namespace {

constexpr std::size_t most_jobs = 8;
constexpr std::size_t most_steps = 200;

IterationStep step_of(std::span<const Iteration> iterations) {
    const Iteration& last = iterations.back();
    IterationStep step{iterations[0].number, last.number, iterations[0].start_ns, last.finish_ns, 0, 0, 0};
    for (const Iteration& iteration : iterations) {
        step.mean_ns += iteration.time_ns();
        step.longest_ns = std::max(step.longest_ns, iteration.time_ns());
        step.exposed_ns += iteration.exposed_ns;
    }
    step.mean_ns /= static_cast<double>(iterations.size());
    step.exposed_ns /= static_cast<double>(iterations.size());
    return step;
}

}  // namespace

bool Iteration::has_ended() const { return !std::isnan(finish_ns); }

IterationTable read_iterations(const std::filesystem::path& file) {
    enum { entry, number, start, finish };
    TableReader rows(file, {"entry", "iteration", "start_ns", "finish_ns"});
    const std::optional<std::size_t> exposed = rows.add_column("exposed_ns");
    IterationTable table;
    for (std::string current; rows.next_row();) {
        if (table.jobs == 0 || rows.text(entry) != current) {
            current = rows.text(entry);
            if (++table.jobs <= most_jobs) table.first_jobs.push_back({current});
        }
        const Iteration iteration{rows.count(number), rows.number(start), rows.number(finish),
                                  exposed ? rows.number(*exposed) : no_figure};
        if (iteration.has_ended() && !(iteration.time_ns() >= 0))
            throw InputError(rows.where(), "the row has no start_ns before its finish_ns");
        table.ended += iteration.has_ended();
        if (table.jobs <= most_jobs) table.first_jobs.back().iterations.push_back(iteration);
    }
    return table;
}

std::vector<IterationStep> steps_of(std::span<const Iteration> iterations) {
    std::vector<Iteration> ended;
    std::ranges::copy_if(iterations, std::back_inserter(ended), &Iteration::has_ended);
    const std::size_t length = (ended.size() + most_steps - 1) / most_steps;
    std::vector<IterationStep> steps;
    for (std::size_t first = 0; first < ended.size(); first += length)
        steps.push_back(step_of(std::span(ended).subspan(first, std::min(length, ended.size() - first))));
    return steps;
}

}  // namespace fmsim::scenarios
