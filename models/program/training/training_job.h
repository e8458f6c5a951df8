#pragma once

#include <array>

#include "models/program/collective/collective_keys.h"
#include "models/program/training/model_shape.h"

namespace fmsim::models {

/// What a GPU does next in a micro-batch's pass.
struct Step {
    enum class Kind : std::uint8_t {
        compute,
        // These two hold up the pass until they have ended.
        tensor_allreduce,
        expert_alltoall,
        /// Waits for the neighbouring stage.
        receive,
        // These two go on beside the pass.
        send,
        /// A layer's gradients are final, if this is the last micro-batch.
        gradients_ready,
    };

    Kind kind;
    Time duration{};
};

/// Indices for the two passes of a micro-batch, and for the two kinds of gradients.
inline constexpr std::size_t forward_pass = 0, backward_pass = 1;
inline constexpr std::size_t shared_gradients = 0, expert_gradients = 1;

/// What the GPUs of one stage of the pipeline do.
struct Stage {
    static constexpr std::uint64_t no_series = ~std::uint64_t{0};

    std::uint64_t layers = 0;
    std::array<std::vector<Step>, 2> passes;
    // Series of the job.
    std::uint64_t tensor = no_series;
    std::uint64_t expert = no_series;
    std::array<std::uint64_t, 2> gradients{no_series, no_series};
    /// By pass.
    std::array<std::uint64_t, 2> sends{no_series, no_series};
    std::array<std::uint64_t, 2> receives{no_series, no_series};
};

struct TrainingOptions {
    double flops;
    bool recomputes;
    std::uint64_t iterations;
    CollectiveKeys collectives;
};

/// A model laid out on hosts. Tensor ranks are adjacent, then data, then pipeline.
class TrainingJob final : public Job {
public:
    TrainingJob(const Plan& plan, const ModelShape& shape, const TrainingOptions& options, std::vector<NodeId> hosts);

    std::uint64_t messages() const override { return all.messages(); }
    JobMessage message(std::uint64_t number) const override { return all.message(number); }
    Volume volume() const override { return all.volume(); }
    std::uint64_t collectives() const override { return all.collectives(); }
    CollectiveRun collective(std::uint64_t number) const override { return all.collective(number); }
    std::uint64_t iterations() const override { return options_.iterations; }
    /// The first GPU of each stage.
    std::vector<Track> tracks() const override;

    std::uint64_t stage_of(NodeId host) const { return rank_of(host) / gpus_per_stage(); }
    /// The host from which a pass comes to this one.
    NodeId sender_to(NodeId host, std::size_t pass) const;
    /// The most that one GPU computes in an iteration.
    double seconds_of_compute() const;

    Collectives all;
    std::vector<Stage> stages;

private:
    std::uint64_t gpus_per_stage() const { return shape_.tensor * shape_.data; }
    std::uint64_t rank_of(NodeId host) const { return ranks_.of(host); }
    void add_passes(std::uint64_t stage);
    void add_collectives(const Plan& plan, std::uint64_t stage);
    /// Among the groups of `size` ranks, `stride` apart, into which `ranks` fall. `no_series` for groups of one.
    std::uint64_t add_series(const Plan& plan, const char* name, Range ranks, std::uint64_t size, std::uint64_t stride,
                             CollectiveKind kind, double bytes, std::uint64_t runs, Member root = 0);

    ModelShape shape_;
    TrainingOptions options_;
    std::vector<NodeId> hosts_;
    HostPositions ranks_;
};

}  // namespace fmsim::models
