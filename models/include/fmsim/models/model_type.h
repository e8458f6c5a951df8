// Models with their types erased, as a Registry keeps them.
#pragma once

#include <fmsim/models/fields.h>
#include <fmsim/models/model.h>

#include <cstddef>
#include <new>
#include <string>
#include <vector>

namespace fmsim::models {

struct ModelType {
    std::string name;
    std::uint32_t version;
    std::vector<Key> keys;
    std::vector<std::string> counters;
    bool is_built_in = false;

    template <class Model>
    static ModelType of() {
        return {Model::name, Model::version, Model::keys(), Model::counters()};
    }
};

/// How to keep some state of a model's.
struct StateType {
    std::size_t bytes;
    void (*copy)(void* to, const void* from);  ///< Into memory that holds no object. From null, it makes a fresh one.
    void (*destroy)(void* state);
    void (*fields)(void* state, Fields&);

    template <class State>
    static constexpr StateType of() {
        static_assert(alignof(State) <= 8);
        return {sizeof(State),
                [](void* to, const void* from) {
                    if constexpr (std::is_default_constructible_v<State>) {
                        if (!from) return void(new (to) State());
                    }
                    new (to) State(*static_cast<const State*>(from));
                },
                [](void* state) { static_cast<State*>(state)->~State(); },
                [](void* state, Fields& field) { field("state", *static_cast<State*>(state)); }};
    }
};

/// A model whose object is its own state: each user of it has a copy of one that the constructor made.
struct StatefulType : ModelType {
    StateType state;
    void (*construct)(void* state, const Settings&);

    template <class Model>
    static StatefulType of() {
        return {ModelType::of<Model>(), StateType::of<Model>(),
                [](void* memory, [[maybe_unused]] const Settings& settings) {
                    if constexpr (std::is_constructible_v<Model, const Settings&>) {
                        new (memory) Model(settings);
                    } else {
                        new (memory) Model();
                    }
                }};
    }
};

}  // namespace fmsim::models
