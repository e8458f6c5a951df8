#pragma once

#include "models/program/collective/collectives.h"

namespace fmsim::models {

/// `algorithm`, `channels` and `chunk`, which every program with collectives has.
struct CollectiveKeys {
    /// `algorithm` offers those of this kind.
    static std::vector<Key> keys(CollectiveKind kind) {
        std::vector<std::string> algorithms;
        for (const Algorithm algorithm : algorithms_of(kind)) algorithms.emplace_back(name_of(algorithm));
        return {Key::choice("algorithm", std::move(algorithms)),
                Key{"channels", Unit::integer, Value::word("auto"), 1, max_channels}.or_words({"auto"}),
                Key{"chunk", Unit::size, Value::word("auto"), 1, max_flow_bytes}.or_words({"auto"})};
    }

    CollectiveKeys(const Settings& settings, CollectiveKind kind) {
        for (const Algorithm each : algorithms_of(kind)) {
            if (name_of(each) == settings.word("algorithm")) algorithm = each;
        }
        if (settings.count("channels")) channels = static_cast<std::uint32_t>(settings.count("channels"));
        if (settings.count("chunk")) chunk_bytes = settings.count("chunk");
    }

    std::optional<Algorithm> algorithm;
    std::optional<std::uint32_t> channels;
    std::optional<std::uint64_t> chunk_bytes;
};

}  // namespace fmsim::models
