#include "models/program/runtime/job_log.h"

namespace fmsim::models {

void JobLog::extend_to(std::uint32_t end) {
    for (auto number = static_cast<std::uint32_t>(first_spans_.size() - 1); number < end; ++number) {
        const ProgramSpec& program = rank_.spec.programs[number];
        first_spans_.push_back(first_spans_.back() + spans_of(program));
        if (!program.job) continue;
        for (const Track& track : program.job->tracks()) {
            if (!tracks_.emplace(std::pair(number, track.host), tracks_.size()).second)
                throw std::logic_error("a job has two tracks for one host");
        }
    }
}

std::uint64_t JobLog::span_of_iteration(std::uint32_t program, std::uint64_t number) const {
    if (number >= rank_.spec.programs[program].job->iterations())
        throw std::logic_error("a program names an iteration that its job lacks");
    return first_spans_[program] + number;
}

std::uint64_t JobLog::span_of_collective(std::uint32_t program, std::uint64_t number) const {
    const Job& job = *rank_.spec.programs[program].job;
    if (number >= job.collectives()) throw std::logic_error("a program names a collective that its job lacks");
    return first_spans_[program] + job.iterations() + number;
}

std::uint64_t JobLog::span_of_call(std::uint32_t program, std::uint64_t number) const {
    const Job& job = *rank_.spec.programs[program].job;
    if (number >= job.calls()) throw std::logic_error("a program names a call that its job lacks");
    return first_spans_[program] + job.iterations() + job.collectives() + number;
}

void JobLog::add(const SpanShare& share) {
    spans_.try_emplace(share.span, SpanShare{share.span}).first->second.add(share);
}

void JobLog::begin_iteration(std::uint32_t program, std::uint64_t number) {
    add({span_of_iteration(program, number), rank_.now()});
}

void JobLog::end_iteration(std::uint32_t program, std::uint64_t number, Time compute) {
    add({span_of_iteration(program, number), sim::never, rank_.now(), 1, compute});
}

void JobLog::begin_collective(std::uint32_t program, std::uint64_t number) {
    add({span_of_collective(program, number), rank_.now()});
}

void JobLog::end_collective(std::uint32_t program, std::uint64_t number, Time start) {
    add({span_of_collective(program, number), sim::never, rank_.now(), 1});
    note_activity(program, ActivityShare::first_collective + number, start);
}

void JobLog::begin_call(std::uint32_t program, std::uint64_t number) {
    add({span_of_call(program, number), rank_.now()});
}

void JobLog::end_call(std::uint32_t program, std::uint64_t number) {
    add({span_of_call(program, number), sim::never, rank_.now(), 1});
}

void JobLog::note_activity(std::uint32_t program, std::uint64_t what, Time start) {
    const auto track = tracks_.find({program, rank_.here});
    if (track != tracks_.end() && start >= Time{} && start < rank_.now())
        activities_.push_back({track->second, start, rank_.now(), what});
}

JobShares JobLog::take() {
    JobShares shares{.activities = std::exchange(activities_, {})};
    for (const auto& [span, share] : std::exchange(spans_, {})) shares.spans.push_back(share);
    return shares;
}

void JobLog::archive(Archive& archive) {
    JobShares shares = take();
    const auto add_all = [&] {
        for (const SpanShare& share : shares.spans) add(share);
        activities_.insert(activities_.end(), shares.activities.begin(), shares.activities.end());
    };
    add_all();
    archive.list("span", shares.spans, [&](SpanShare& share) {
        archive("share", share);
        archive.require(share.span < max_spans && std::min({share.start, share.finish, share.compute}) >= Time{});
    });
    archive.list("activity", shares.activities, [&](ActivityShare& share) {
        archive("share", share);
        archive.require(share.track < none && share.start >= Time{} && share.start < share.finish);
    });
    if (archive.reading()) add_all();
}

}  // namespace fmsim::models
