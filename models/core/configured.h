#pragma once

#include <fmsim/models/registry.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

struct DeleteState {
    const StateType* type = nullptr;
    void operator()(void* state) const {
        type->destroy(state);
        ::operator delete(state);
    }
};

/// Some state of a model's, with its type erased.
using OwnedState = std::unique_ptr<void, DeleteState>;

/// `make` constructs the object in the memory that it is given.
OwnedState construct_state(const StateType& type, auto make) {
    std::unique_ptr<void, void (*)(void*)> memory(::operator new(type.bytes), ::operator delete);
    make(memory.get());
    return {memory.release(), {&type}};
}

/// A copy of `prototype`, or without one a fresh object.
inline OwnedState make_state(const StateType& type, const void* prototype = nullptr) {
    return construct_state(type, [&](void* memory) { type.copy(memory, prototype); });
}

template <class Type>
const Type& find_model(const std::vector<Type>& family, const ModelChoice& choice) {
    if (const Type* type = Registry::find(family, choice.name)) return *type;
    throw std::invalid_argument("no model is called \"" + choice.name + '"');
}

/// A registered model with its settings applied once. Each user then starts from a copy of the state.
template <class Type>
class Configured {
public:
    Configured(const Type& type, const ModelChoice& choice)
        : type_(&type), prototype_(construct_state(type.state, [&](void* memory) {
              type.construct(memory, Settings(type.keys, choice.values));
          })) {}
    Configured(const std::vector<Type>& family, const ModelChoice& choice)
        : Configured(find_model(family, choice), choice) {}

    const Type* operator->() const { return type_; }
    const Type& operator*() const { return *type_; }
    const void* prototype() const { return prototype_.get(); }
    OwnedState make_state() const { return models::make_state(type_->state, prototype()); }

private:
    const Type* type_;
    OwnedState prototype_;
};

}  // namespace fmsim::models
