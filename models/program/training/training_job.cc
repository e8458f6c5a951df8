#include "models/program/training/training_job.h"

#include <fmsim/models/wire_time.h>
#include <fmt/format.h>

#include <cmath>

namespace fmsim::models {

TrainingJob::TrainingJob(const Plan& plan, const ModelShape& shape, const TrainingOptions& options,
                         std::vector<NodeId> hosts)
    : all(plan, options.iterations),
      stages(shape.pipeline),
      shape_(shape),
      options_(options),
      hosts_(std::move(hosts)),
      ranks_(hosts_) {
    for (std::uint64_t stage = 0; stage < stages.size(); ++stage) {
        add_passes(stage);
        add_collectives(plan, stage);
    }
}

void TrainingJob::add_passes(std::uint64_t number) {
    using enum Step::Kind;
    Stage& stage = stages[number];
    stage.layers = shape_.layers_in(number);
    const bool is_first = number == 0, is_last = number + 1 == stages.size();
    std::vector<Step>* pass = nullptr;
    const auto add = [&](Step::Kind kind, bool applies) {
        if (applies) pass->push_back({kind});
    };
    const auto work = [&](double operations) {
        const double seconds = operations / options_.flops;
        if (seconds > in_seconds(sim::max_time)) throw KeyError("flops", "is too low to end within the time limit");
        if (operations > 0) pass->push_back({compute, Time(std::llround(seconds * 1e12))});
    };
    const auto attention = [&](double factor) {
        work(factor * shape_.attention_operations());
        add(tensor_allreduce, shape_.tensor > 1);
    };
    // Tokens go to their experts, and come back.
    const auto feed_forward = [&](double factor) {
        add(expert_alltoall, shape_.expert > 1);
        work(factor * shape_.feed_forward_operations());
        add(tensor_allreduce, shape_.tensor > 1);
        add(expert_alltoall, shape_.expert > 1);
    };
    const auto forward_layer = [&] {
        attention(1);
        feed_forward(1);
    };

    pass = &stage.passes[forward_pass];
    add(receive, !is_first);
    for (std::uint64_t layer = 0; layer < stage.layers; ++layer) forward_layer();
    if (is_last) work(shape_.output_operations());
    add(send, !is_last);

    pass = &stage.passes[backward_pass];
    add(receive, !is_last);
    if (is_last) work(2 * shape_.output_operations());
    for (std::uint64_t layer = 0; layer < stage.layers; ++layer) {
        if (options_.recomputes) forward_layer();
        feed_forward(2);
        attention(2);
        add(gradients_ready, true);
    }
    add(send, !is_first);
}

void TrainingJob::add_collectives(const Plan& plan, std::uint64_t number) {
    using enum CollectiveKind;
    Stage& stage = stages[number];
    const ModelShape& s = shape_;
    const Range own{number * gpus_per_stage(), (number + 1) * gpus_per_stage()};
    const double activation = s.activation_bytes();
    const std::uint64_t blocking = s.micro_batches() * stage.layers * (options_.recomputes ? 6 : 4);
    stage.tensor = add_series(plan, "tensor", own, s.tensor, 1, allreduce, activation, blocking);
    stage.expert = add_series(plan, "expert", own, s.expert, s.tensor, alltoall,
                              activation * static_cast<double>(s.top_k), blocking);
    stage.gradients[shared_gradients] =
        add_series(plan, "data", own, s.data, s.tensor, allreduce, s.shared_gradient_bytes(), stage.layers);
    if (s.expert > 1) {
        stage.gradients[expert_gradients] = add_series(plan, "data", own, s.data / s.expert, s.tensor * s.expert,
                                                       allreduce, s.expert_gradient_bytes(), stage.layers);
    }
    if (number + 1 == stages.size()) return;
    Stage& next = stages[number + 1];
    const Range both{own.first, own.end + gpus_per_stage()};
    stage.sends[forward_pass] = next.receives[forward_pass] =
        add_series(plan, "pipeline", both, 2, gpus_per_stage(), send, activation, s.micro_batches(), 0);
    next.sends[backward_pass] = stage.receives[backward_pass] =
        add_series(plan, "pipeline", both, 2, gpus_per_stage(), send, activation, s.micro_batches(), 1);
}

std::uint64_t TrainingJob::add_series(const Plan& plan, const char* name, Range ranks, std::uint64_t size,
                                      std::uint64_t stride, CollectiveKind kind, double bytes, std::uint64_t runs,
                                      Member root) {
    if (size == 1) return Stage::no_series;
    const auto hosts = std::span(hosts_).subspan(ranks.first, ranks.end - ranks.first);
    Groups groups{name, in_spaced_groups(hosts, size, stride), static_cast<std::uint32_t>(size),
                  options_.collectives.channels};
    // Collectives refuses what is too large.
    const auto whole_bytes = static_cast<std::uint64_t>(std::min(std::ceil(bytes), 2.0 * max_flow_bytes));
    const auto algorithm = kind == CollectiveKind::allreduce ? options_.collectives.algorithm : std::nullopt;
    return all.add_series(plan, {all.add_groups(plan, std::move(groups)), kind, whole_bytes, runs, algorithm, root,
                                 options_.collectives.chunk_bytes});
}

NodeId TrainingJob::sender_to(NodeId host, std::size_t pass) const {
    return hosts_.at(pass == forward_pass ? rank_of(host) - gpus_per_stage() : rank_of(host) + gpus_per_stage());
}

std::vector<Track> TrainingJob::tracks() const {
    std::vector<Track> tracks;
    for (std::uint64_t stage = 0; stage < stages.size(); ++stage)
        tracks.push_back({fmt::format("stage {}", stage), hosts_[stage * gpus_per_stage()]});
    return tracks;
}

double TrainingJob::seconds_of_compute() const {
    double most = 0;
    for (const Stage& stage : stages) {
        double seconds = 0;
        for (const std::vector<Step>& pass : stage.passes) {
            for (const Step& step : pass) seconds += in_seconds(step.duration);
        }
        most = std::max(most, seconds * static_cast<double>(shape_.micro_batches()));
    }
    return most;
}

}  // namespace fmsim::models
