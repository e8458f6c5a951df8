#pragma once

#include <fmsim/models/congestion_control.h>
#include <fmsim/models/path_chooser.h>
#include <fmsim/models/program.h>
#include <fmsim/models/queue.h>
#include <fmsim/models/transport.h>

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace fmsim::models {

/// The models that scenarios can name. All of it is inline, so that a plugin needs no symbol of the program.
class Registry {
public:
    /// A model takes the place of a built-in one of its name. Throws std::invalid_argument if another has that name.
    /// Congestion controls for different transports may share one.
    template <class T>
    void add() {
        if constexpr (std::is_base_of_v<CongestionControl, T>) {
            insert(congestion_controls_,
                   {StatefulType::of<T>(), T::for_tcp, T::for_rdma, T::for_transport, T::wants_telemetry,
                    T::wants_delivery_rate, call<const T, &T::ecn_capable>, call<const T, &T::notification_interval>,
                    call<const T, &T::credit_policy>, call<T, &T::on_ack>, call<T, &T::on_lost_packet>,
                    call<T, &T::on_start>, call<T, &T::on_loss>, call<T, &T::on_timeout>, call<T, &T::on_notification>,
                    call<T, &T::on_timer>});
        } else if constexpr (std::is_base_of_v<Queue, T>) {
            static_assert(T::lanes > 0);
            insert(queues_, {StatefulType::of<T>(), T::lanes, call<const T, &T::marks>, call<T, &T::admit>,
                             call<T, &T::classify>, call<T, &T::evict>, call<T, &T::pick>, call<T, &T::release>});
        } else if constexpr (std::is_base_of_v<PathChooser, T>) {
            insert(path_choosers_, {StatefulType::of<T>(), T::wants_every_packet, T::reorders, call<T, &T::choose>});
        } else if constexpr (requires { typename T::Sender; }) {
            insert(transports_, TransportType::of<T>());
        } else {
            static_assert(
                requires { typename T::Host; }, "not a kind of model");
            insert(programs_, ProgramType::of<T>());
        }
    }

    const std::vector<CongestionControlType>& congestion_controls() const { return congestion_controls_; }
    const std::vector<QueueType>& queues() const { return queues_; }
    const std::vector<PathChooserType>& path_choosers() const { return path_choosers_; }
    const std::vector<TransportType>& transports() const { return transports_; }
    const std::vector<ProgramType>& programs() const { return programs_; }

    /// The model called `name` in one of the lists above, or null.
    template <class Type>
    static const Type* find(const std::vector<Type>& family, std::string_view name) {
        for (const Type& type : family) {
            if (type.name == name) return &type;
        }
        return nullptr;
    }

    /// The congestion control called `name` that `transport` accepts, or null.
    const CongestionControlType* find_control(const TransportType& transport, std::string_view name) const {
        for (const CongestionControlType& control : congestion_controls_) {
            if (control.name == name && transport.accepts(control)) return &control;
        }
        return nullptr;
    }

private:
    friend Registry built_in_models();

    template <class T, auto Member, class Result, class... Arguments>
    static Result call(std::conditional_t<std::is_const_v<T>, const void*, void*> state, Arguments... arguments) {
        // With ->* itself, g++ 12 wrongly warns of aliasing where the member is inherited from a base that has state.
        return std::invoke(Member, static_cast<T*>(state), arguments...);
    }

    template <class Type>
    void insert(std::vector<Type>& family, Type type) {
        type.is_built_in = adds_built_ins_;
        const auto is_rival = [&](const Type& earlier) { return are_rivals(earlier, type); };
        const auto first = std::ranges::find_if(family, is_rival);
        if (first == family.end()) return family.push_back(std::move(type));
        if (std::ranges::any_of(family, [&](const Type& earlier) { return is_rival(earlier) && !earlier.is_built_in; }))
            throw std::invalid_argument("a model is already called \"" + type.name + '"');
        family.erase(std::remove_if(first + 1, family.end(), is_rival), family.end());
        *first = std::move(type);
    }

    static bool are_rivals(const ModelType& a, const ModelType& b) { return a.name == b.name; }
    static bool are_rivals(const CongestionControlType& a, const CongestionControlType& b) {
        return a.name == b.name && a.shares_a_transport_with(b);
    }

    std::vector<CongestionControlType> congestion_controls_;
    std::vector<QueueType> queues_;
    std::vector<PathChooserType> path_choosers_;
    std::vector<TransportType> transports_;
    std::vector<ProgramType> programs_;
    bool adds_built_ins_ = false;
};

/// A registry of the models that fmsim ships.
Registry built_in_models();

/// Adds the models of a shared library, which stays loaded. Throws std::runtime_error if it is not a plugin.
void load_plugin(Registry& registry, const std::string& path);

}  // namespace fmsim::models

/// Opens the function by which a plugin registers its models: `FMSIM_PLUGIN(registry) { registry.add<Mine>(); }`.
/// The number in the symbol is that of the layouts above: a plugin built for others is refused, not misread.
#define FMSIM_PLUGIN(name) \
    extern "C" __attribute__((visibility("default"))) void fmsim_plugin_2(fmsim::models::Registry&(name))
