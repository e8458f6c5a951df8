#include "models/program/schedule/replay.h"

#include <fmt/format.h>

#include <utility>

namespace fmsim::models {
namespace {

using Kind = Operation::Kind;
using Processor = ReplayState::Processor;

}  // namespace

void ReplayState::Timeline::fields(Fields& field) {
    field.finite("compute", compute);
    field.finite("since", since);
    field("activity", activity);
    field("is_shown", is_shown);
    field.require(activity <= HostActivity::waiting);
}

Replay::Replay(const ScheduleJob& job, ReplayState& state, ProgramContext& host)
    : job_(job), state_(state), host_(host), rank_(job.rank_of(host.host())), graph_(job.schedule().graph_of(rank_)) {}

void Replay::on_start() {
    begin_iteration();
    go_on();
}

void Replay::on_timer(std::uint64_t tag) {
    const auto operation = static_cast<std::uint32_t>(tag);
    if (const Operation& ended = graph_.operations.at(operation); ended.kind == Kind::compute)
        state_.processors[ended.processor].computing = Processor::idle;
    end(operation);
    go_on();
}

void Replay::on_chunk(const Arrival& arrival) {
    const std::uint64_t unfinished = state_.unfinished;
    const std::optional<ScheduleJob::Transfer> transfer = job_.transfer_of(arrival.number);
    if (!transfer) {
        on_run_ended(job_.runs().on_chunk(state_.runs, arrival, host_));
    } else if (transfer->is_reply) {
        end_send(transfer->send.operation);
    } else if (arrival.is_whole) {
        on_message(transfer->send, transfer->iteration);
    }
    if (state_.unfinished < unfinished) go_on();
}

void Replay::on_completion(std::uint64_t number) {
    if (const std::optional<ScheduleJob::Transfer> transfer = job_.transfer_of(number)) {
        end_send(transfer->send.operation);
    } else {
        on_run_ended(job_.runs().on_completion(state_.runs, number, host_));
    }
    go_on();
}

void Replay::begin_iteration() {
    host_.begin_iteration(state_.iteration);
    state_.timeline = {.since = host_.now()};
    state_.unfinished = graph_.operations.size();
    for (const std::uint32_t root : graph_.roots) become_ready(root);
}

void Replay::go_on() {
    for (;;) {
        do {
            for (; !ready_.empty(); ready_.pop_front()) start(ready_.front());
        } while (serve_processors());
        update_timeline(state_.unfinished == 0);
        if (state_.unfinished > 0) return;
        host_.end_iteration(state_.iteration, state_.timeline.compute);
        if (++state_.iteration == job_.iterations()) return host_.finish();
        begin_iteration();
    }
}

/// Starts one operation, since that may make a more urgent one ready than the next in a queue. False if none can start.
bool Replay::serve_processors() {
    std::erase_if(state_.processors, [](const auto& entry) {
        return entry.second.computing == Processor::idle && entry.second.queue.empty();
    });
    for (auto& [number, processor] : state_.processors) {
        if (processor.computing != Processor::idle) continue;
        const auto [takes_time, since, operation] = processor.queue.extract(processor.queue.begin()).value();
        if (takes_time) processor.computing = operation;
        ready_.push_back(operation);
        return true;
    }
    return false;
}

void Replay::become_ready(std::uint32_t operation) {
    const Operation& ready = graph_.operations[operation];
    if (ready.processor == Operation::no_processor) return ready_.push_back(operation);
    const Time since = job_.schedule().serves_oldest_first ? host_.now() : Time{};
    state_.processors[ready.processor].queue.emplace(ready.kind == Kind::compute, since, operation);
}

void Replay::start(std::uint32_t operation) {
    const Operation& started = graph_.operations.at(operation);
    release_successors(operation, true);
    switch (started.kind) {
        case Kind::join:
            return end(operation);
        case Kind::compute:
            return host_.set_timer(host_.now() + started.time, operation);
        case Kind::send:
            return start_send(operation);
        case Kind::receive:
            if (const auto send = state_.matcher.post(job_.schedule(), {rank_, operation}, state_.iteration))
                match(*send, operation);
            return;
        case Kind::collective:
            const std::optional<std::uint64_t> series = job_.series_of(started);
            if (!series) return end(operation);
            if (job_.runs().begin(state_.runs, {*series, state_.iteration, 0}, host_)) return end_collective(operation);
            state_.in_series[*series] = operation;
    }
}

void Replay::start_send(std::uint32_t operation) {
    const Operation& send = graph_.operations[operation];
    const bool is_local = send.peer == rank_;
    if (send.mode == Operation::Mode::eager || (is_local && send.mode == Operation::Mode::acknowledged)) {
        end(operation);
    } else {
        state_.sending.insert(operation);
    }
    if (is_local) return on_message({rank_, operation}, state_.iteration);
    post({{rank_, operation}, state_.iteration, false}, send.mode == Operation::Mode::acknowledged);
}

void Replay::end(std::uint32_t operation) {
    --state_.unfinished;
    release_successors(operation, false);
}

void Replay::release_successors(std::uint32_t operation, bool on_start) {
    for (const OperationGraph::Edge& edge : graph_.successors(operation)) {
        if (edge.is_on_start != on_start) continue;
        if (const std::uint32_t needed = graph_.operations[edge.after].dependencies; needed > 1) {
            if (++state_.met[edge.after] < needed) continue;
            state_.met.erase(edge.after);
        }
        become_ready(edge.after);
    }
}

void Replay::end_collective(std::uint32_t operation) {
    const Time delay = graph_.operations.at(operation).time;
    delay > Time{} ? host_.set_timer(host_.now() + delay, operation) : end(operation);
}

void Replay::on_run_ended(std::optional<RunId> run) {
    if (!run) return;
    end_collective(state_.in_series.at(run->series));
    state_.in_series.erase(run->series);
}

void Replay::on_message(RankOperation send, std::uint64_t iteration) {
    if (const auto receive = state_.matcher.arrive(job_.schedule(), send, iteration)) match(send, *receive);
}

void Replay::match(RankOperation send, std::uint32_t receive) {
    if (job_.schedule()[send].mode == Operation::Mode::rendezvous) {
        // The sender cannot know of the match unless it is told.
        send.rank == rank_ ? end_send(send.operation) : post({send, state_.iteration, true}, false);
    }
    end(receive);
}

void Replay::end_send(std::uint32_t operation) {
    if (state_.sending.erase(operation) > 0) end(operation);
}

void Replay::post(const ScheduleJob::Transfer& transfer, bool is_signaled) {
    const std::uint64_t number = job_.number_of(transfer);
    const JobMessage message = job_.message(number);
    host_.post({number, message, message.bytes, message.bytes, is_signaled});
}

void Replay::update_timeline(bool ends_iteration) {
    // While only the CPU works, the GPU neither computes nor waits for the network.
    HostActivity activity = HostActivity::waiting;
    bool is_shown = state_.processors.empty();
    for (const auto& [number, processor] : state_.processors) {
        if (const Operation& running = graph_.operations.at(processor.computing); !running.is_overhead) {
            activity = running.activity;
            is_shown = true;
        }
    }
    ReplayState::Timeline& line = state_.timeline;
    if (activity == line.activity && is_shown == line.is_shown && !ends_iteration) return;
    if (line.is_shown && line.since < host_.now()) host_.note_activity(line.activity, line.since);
    if (line.activity != HostActivity::waiting) line.compute += host_.now() - line.since;
    line = {line.compute, host_.now(), activity, is_shown};
}

std::vector<Wait> waits_of(const ScheduleJob& job, const ReplayState& state, NodeId host) {
    const ImportedSchedule& schedule = job.schedule();
    const std::uint32_t rank = job.rank_of(host);
    std::vector<Wait> waits;
    std::set<NodeId> named;
    const auto add = [&](std::uint32_t operation, NodeId awaited) {
        if (!named.insert(awaited).second) return;
        std::string text = schedule.describe({rank, operation});
        if (job.iterations() > 1) text += fmt::format(" of iteration {}", state.iteration);
        waits.push_back({std::move(text), awaited});
    };
    // Runs and series are numbered in the same order.
    auto collective = state.in_series.begin();
    for (const auto& run : state.runs) {
        if (!run.second.has_begun() || collective == state.in_series.end()) continue;
        for (const Wait& wait : job.runs().waits({run}, host)) add(collective->second, wait.awaited);
        ++collective;
    }
    for (const std::uint32_t send : state.sending) add(send, job.host_of(schedule[{rank, send}].peer));
    std::set<std::uint64_t> wildcard_tags;
    for (const auto& [slot, receive] : state.matcher.posted) {
        const Operation& wanted = schedule[{rank, receive}];
        if (wanted.peer != Operation::any_rank) {
            add(receive, job.host_of(wanted.peer));
        } else if (wildcard_tags.insert(wanted.tag).second) {
            for (const std::uint32_t sender : job.senders_to(rank, wanted.tag)) add(receive, job.host_of(sender));
        }
    }
    return waits;
}

}  // namespace fmsim::models
