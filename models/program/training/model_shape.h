#pragma once

#include <fmsim/models/settings.h>

#include <vector>

namespace fmsim::models {

/// A transformer, and how it is divided among GPUs as Megatron-LM does it (Narayanan et al., SC 2021).
struct ModelShape {
    static std::vector<Key> keys();
    /// Throws KeyError for sizes that do not fit each other.
    explicit ModelShape(const Settings& settings);

    std::uint64_t gpus() const { return tensor * data * pipeline; }
    /// In each iteration, on each replica of the pipeline.
    std::uint64_t micro_batches() const { return global_batch / (micro_batch * data); }
    /// The first stages have one more where they do not divide.
    std::uint64_t layers_in(std::uint64_t stage) const { return layers / pipeline + (stage < layers % pipeline); }

    // One GPU's operations in the forward pass of a micro-batch: for the two halves of a layer, and after the last.
    double attention_operations() const;
    double feed_forward_operations() const;
    double output_operations() const;

    /// What passes between layers, for a micro-batch.
    double activation_bytes() const;
    /// One GPU's gradients for a layer: those that all its replicas have, and those of its own experts.
    double shared_gradient_bytes() const;
    double expert_gradient_bytes() const;

    std::uint64_t layers, hidden, sequence, vocabulary;
    std::uint64_t tensor, pipeline, data, expert;
    /// In each layer, and how many of them a token visits.
    std::uint64_t experts, top_k;
    std::uint64_t micro_batch, global_batch;
    std::uint64_t value_bytes;
};

}  // namespace fmsim::models
