#pragma once

#include "models/program/training/placement.h"
#include "models/program/training/training_job.h"

namespace fmsim::models {

/// Where a GPU is in its iteration.
struct IterationProgress {
    /// Counts forward and backward passes together, in the order of the schedule.
    std::uint64_t pass = 0;
    std::uint64_t step = 0;
    std::uint64_t tensor_runs = 0;
    std::uint64_t expert_runs = 0;
    /// Layers whose gradients are final, and for each kind how many reductions have begun and ended.
    std::uint64_t layers_ready = 0;
    std::array<std::uint64_t, 2> reductions_begun{};
    std::array<std::uint64_t, 2> reductions_ended{};
    Time compute{};
};

struct TrainingHost {
    enum class Status : std::uint8_t { idle, computing, in_collective, awaits_stage, awaits_gradients };

    RunsUnderWay runs;
    std::uint64_t iteration = 0;
    IterationProgress progress;
    /// By pass: the micro-batches that have come from the neighbouring stage, and are not yet taken up.
    std::array<std::uint64_t, 2> arrived{};
    Status status = Status::idle;
    Time since{};
};

/// Training of a transformer with tensor, pipeline, data and expert parallelism. The pipeline follows 1F1B: after a few
/// forward passes to fill it, a stage takes one forward and one backward pass in turn. In the last backward pass, each
/// layer's gradients are reduced while the next layer is computed.
class Training : public Program<TrainingHost> {
public:
    static constexpr const char* name = "training";
    static constexpr bool has_job = true;
    static constexpr bool has_rows = false;
    static std::vector<Key> keys();
    explicit Training(const Settings& settings);

    double count_messages(Plan& plan) const;
    void plan(Plan& plan);

    void on_start(Host& state, ProgramContext& host) const;
    void on_timer(Host& state, std::uint64_t, ProgramContext& host) const;
    void on_chunk(Host& state, const Arrival& arrival, ProgramContext& host) const;
    void on_completion(Host& state, std::uint64_t number, ProgramContext& host) const;
    std::vector<Wait> waits(const Host& state, NodeId host) const;

private:
    class Gpu;
    struct Pass {
        std::size_t direction;
        std::uint64_t micro_batch;
    };

    Pass pass_at(std::uint64_t stage, std::uint64_t position) const;

    ModelShape shape_;
    TrainingOptions options_;
    Placement placement_;
    /// Sorted.
    std::vector<NodeId> slow_hosts_;
    double slow_factor_;
    std::shared_ptr<const TrainingJob> job_;
};

}  // namespace fmsim::models
