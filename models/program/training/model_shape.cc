#include "models/program/training/model_shape.h"

#include <fmt/format.h>

namespace fmsim::models {
namespace {

double real(std::uint64_t count) { return static_cast<double>(count); }

}  // namespace

std::vector<Key> ModelShape::keys() {
    // So that no product of three can wrap.
    constexpr double most = 1e6;
    return {Key::required("model.layers", Unit::integer, 1, 1e4),
            Key::required("model.hidden", Unit::integer, 1, 1e7),
            Key::required("model.sequence", Unit::integer, 1, 1e9),
            {"model.vocabulary", Unit::integer, {0}, 0, 1e9},
            Key::optional("model.experts", Unit::integer, 1, most),
            {"model.top_k", Unit::integer, {1}, 1, most},
            {"parallel.tensor", Unit::integer, {1}, 1, most},
            {"parallel.pipeline", Unit::integer, {1}, 1, most},
            {"parallel.data", Unit::integer, {1}, 1, most},
            {"parallel.expert", Unit::integer, {1}, 1, most},
            {"micro_batch", Unit::integer, {1}, 1, most},
            Key::required("global_batch", Unit::integer, 1, 1e9),
            {"value_size", Unit::size, {2}, 1, 16}};
}

ModelShape::ModelShape(const Settings& settings)
    : layers(settings.count("model.layers")),
      hidden(settings.count("model.hidden")),
      sequence(settings.count("model.sequence")),
      vocabulary(settings.count("model.vocabulary")),
      tensor(settings.count("parallel.tensor")),
      pipeline(settings.count("parallel.pipeline")),
      data(settings.count("parallel.data")),
      expert(settings.count("parallel.expert")),
      experts(settings.has("model.experts") ? settings.count("model.experts") : expert),
      top_k(settings.count("model.top_k")),
      micro_batch(settings.count("micro_batch")),
      global_batch(settings.count("global_batch")),
      value_bytes(settings.count("value_size")) {
    if (pipeline > layers) throw KeyError("parallel.pipeline", fmt::format("is more than the {} layers", layers));
    if (data % expert != 0) throw KeyError("parallel.expert", fmt::format("does not divide parallel.data, {}", data));
    if (experts % expert != 0)
        throw KeyError("model.experts", fmt::format("is not a multiple of parallel.expert, {}", expert));
    if (top_k > experts) throw KeyError("model.top_k", fmt::format("is more than model.experts, {}", experts));
    if (global_batch % (micro_batch * data) != 0) {
        throw KeyError("global_batch",
                       fmt::format("is not a multiple of micro_batch times parallel.data, {}", micro_batch * data));
    }
}

double ModelShape::attention_operations() const {
    return real(micro_batch * sequence) * real(hidden) * real(8 * hidden + 4 * sequence) / real(tensor);
}

double ModelShape::feed_forward_operations() const {
    return real(micro_batch * sequence) * real(16 * hidden * hidden) * real(top_k) / real(tensor);
}

double ModelShape::output_operations() const {
    return real(micro_batch * sequence) * real(2 * hidden * vocabulary) / real(tensor);
}

double ModelShape::activation_bytes() const { return real(micro_batch * sequence) * real(hidden * value_bytes); }

/// The embedding's parameters are counted as spread evenly over the layers.
double ModelShape::shared_gradient_bytes() const {
    const double feed_forward = expert > 1 ? 0 : real(8 * hidden * hidden) * real(experts);
    const double parameters = real(4 * hidden * hidden) + feed_forward + real(vocabulary * hidden) / real(layers);
    return parameters * real(value_bytes) / real(tensor);
}

double ModelShape::expert_gradient_bytes() const {
    const std::uint64_t own_experts = expert > 1 ? experts / expert : 0;
    return real(8 * hidden * hidden) * real(own_experts * value_bytes) / real(tensor);
}

}  // namespace fmsim::models
