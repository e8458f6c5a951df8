// Transports: what turns a message into packets, and makes sure that they arrive. See docs/transports.md.
#pragma once

#include <fmsim/models/capture.h>
#include <fmsim/models/connection.h>
#include <fmsim/models/model_type.h>

#include <memory>
#include <string>

namespace fmsim::models {

/// What `record` shows of a sender.
struct SenderStatus {
    std::uint64_t acked_bytes = 0;  ///< In order or not.
    double window_bytes = 0;        ///< 0 where there is none, as for the others.
    double pacing_rate = 0;
    Time smoothed_rtt{};
    Time base_rtt{};
};

/// The congestion control that the key `cc` has chosen, as its constructor left it.
struct ChosenControl {
    const CongestionControlType& type;
    const void* state;
};

/// Values for some of a transport's keys, which a scenario chooses with the key `preset`. They go to the keys that it
/// does not write, so the transport reads only those keys.
struct Preset {
    static constexpr const char* key = "preset";

    std::string name;
    /// `a.b` is the key `b` of the congestion control `a`.
    std::vector<std::pair<std::string, Value>> values;
};

/// Derive from this, and hide the members that should differ. The object holds only settings: it is made from
/// `const Settings&`, and with a `default_control` also from `const ChosenControl&`. What changes is in the three
/// kinds of state, which checkpoints hold: see Fields.
template <class SenderState, class ReceiverState = NoState, class HostState = NoState>
struct Transport : Model {
    using Sender = SenderState;
    using Receiver = ReceiverState;
    using Host = HostState;
    using Sink = SinkOf<Receiver, Host>;

    /// With one, the transport has the key `cc`, which may name any control that it `accepts`.
    static constexpr const char* default_control = nullptr;
    static bool accepts(const CongestionControlType&) { return false; }

    /// With any, the transport has the key `preset`.
    static std::vector<Preset> presets() { return {}; }

    /// A stream's traits have a rate. It cannot be a `protocol`, and its keys stand only in its own entries.
    static constexpr bool is_stream = false;

    /// Whether it keeps to Route::hold and on_hold.
    static constexpr bool can_be_held = false;

    // Every transport has these three.
    TransportTraits traits() const = delete;
    void on_start(Sender&, Source&, const Route&) const = delete;
    /// At the receiver. The packet may be trimmed, or a duplicate.
    void on_packet(Sink&, const Packet&) const = delete;

    /// With this, its connections can persist, as those of collectives do: more data has come after on_start.
    void on_data(Sender&, Source&) const = delete;

    /// At the sender, unless that has closed.
    void on_reply(Sender&, Source&, const Packet&) const {}
    void on_timer(Sender&, Source&) const {}
    void on_turn(Sender&, Source&, const Turn&) const {}
    void on_hold(Sender&, Source&, const Hold&) const {}
    void on_receiver_timer(Sink&) const {}
    void on_host_timer(Host&, TransportContext&) const {}

    SenderStatus status(const Sender&, const Source& source) const { return {source.bytes_in(source.acked())}; }
    /// Whether state from a checkpoint is safe to go on from.
    bool is_possible(const Sender&, const Source&) const { return true; }
    /// The packet as IPv4, for a pcap file.
    std::string capture(const Packet& packet, const CapturedMessage&) const { return as_datagram(packet); }
};

/// A transport with its settings, and its type erased.
class AnyTransport {
public:
    virtual ~AnyTransport() = default;
    virtual TransportTraits traits() const = 0;
    virtual void on_start(void* sender, Source&, const Route&) const = 0;
    virtual void on_data(void* sender, Source&) const = 0;
    virtual void on_reply(void* sender, Source&, const Packet&) const = 0;
    virtual void on_timer(void* sender, Source&) const = 0;
    virtual void on_turn(void* sender, Source&, const Turn&) const = 0;
    virtual void on_hold(void* sender, Source&, const Hold&) const = 0;
    virtual void on_packet(TransportContext&, SinkProgress&, const Packet&) const = 0;
    virtual void on_receiver_timer(TransportContext&, SinkProgress&, std::uint32_t connection, NodeId from,
                                   NodeId to) const = 0;
    virtual void on_host_timer(void* host, TransportContext&) const = 0;
    virtual SenderStatus status(const void* sender, const Source&) const = 0;
    virtual bool is_possible(const void* sender, const Source&) const = 0;
    virtual std::string capture(const Packet&, const CapturedMessage&) const = 0;
};

template <class T>
concept PersistentTransport = requires(const T& model, typename T::Sender& sender, Source& source) {
    model.on_data(sender, source);
};

template <class T>
class TransportOf final : public AnyTransport {
    using Sender = typename T::Sender;

public:
    explicit TransportOf(const auto&... arguments) : model_(arguments...) {}

    TransportTraits traits() const override { return model_.traits(); }
    void on_start(void* sender, Source& source, const Route& route) const override {
        model_.on_start(*static_cast<Sender*>(sender), source, route);
    }
    void on_data([[maybe_unused]] void* sender, [[maybe_unused]] Source& source) const override {
        if constexpr (PersistentTransport<T>) model_.on_data(*static_cast<Sender*>(sender), source);
    }
    void on_reply(void* sender, Source& source, const Packet& packet) const override {
        model_.on_reply(*static_cast<Sender*>(sender), source, packet);
    }
    void on_timer(void* sender, Source& source) const override {
        model_.on_timer(*static_cast<Sender*>(sender), source);
    }
    void on_turn(void* sender, Source& source, const Turn& turn) const override {
        model_.on_turn(*static_cast<Sender*>(sender), source, turn);
    }
    void on_hold(void* sender, Source& source, const Hold& hold) const override {
        model_.on_hold(*static_cast<Sender*>(sender), source, hold);
    }
    void on_packet(TransportContext& context, SinkProgress& progress, const Packet& packet) const override {
        typename T::Sink sink(context, progress, packet.connection, packet.source, packet.destination);
        model_.on_packet(sink, packet);
    }
    void on_receiver_timer(TransportContext& context, SinkProgress& progress, std::uint32_t connection, NodeId from,
                           NodeId to) const override {
        typename T::Sink sink(context, progress, connection, from, to);
        model_.on_receiver_timer(sink);
    }
    void on_host_timer(void* host, TransportContext& context) const override {
        model_.on_host_timer(*static_cast<typename T::Host*>(host), context);
    }
    SenderStatus status(const void* sender, const Source& source) const override {
        return model_.status(*static_cast<const Sender*>(sender), source);
    }
    bool is_possible(const void* sender, const Source& source) const override {
        return model_.is_possible(*static_cast<const Sender*>(sender), source);
    }
    std::string capture(const Packet& packet, const CapturedMessage& message) const override {
        return model_.capture(packet, message);
    }

private:
    T model_;
};

struct TransportType : ModelType {
    StateType sender, receiver, host;
    bool is_stream;
    bool can_be_held;
    bool can_persist;
    /// Empty for a transport without congestion controls.
    std::string default_control;
    bool (*accepts)(const CongestionControlType&);
    std::unique_ptr<AnyTransport> (*make)(const Settings&, const ChosenControl*);
    std::vector<Preset> presets = {};

    template <class T>
    static TransportType of() {
        constexpr bool has_control = std::is_constructible_v<T, const Settings&, const ChosenControl&>;
        TransportType type{ModelType::of<T>(),
                           StateType::of<typename T::Sender>(),
                           StateType::of<typename T::Receiver>(),
                           StateType::of<typename T::Host>(),
                           T::is_stream,
                           T::can_be_held,
                           PersistentTransport<T>,
                           "",
                           T::accepts,
                           [](const Settings& settings,
                              [[maybe_unused]] const ChosenControl* control) -> std::unique_ptr<AnyTransport> {
                               if constexpr (has_control) {
                                   return std::make_unique<TransportOf<T>>(settings, *control);
                               } else {
                                   return std::make_unique<TransportOf<T>>(settings);
                               }
                           }};
        if constexpr (has_control) type.default_control = T::default_control;
        type.presets = T::presets();
        if (!type.presets.empty()) type.keys.push_back(Key::choice(Preset::key, {"none"}));
        for (const Preset& preset : type.presets) type.keys.back().words.push_back(preset.name);
        return type;
    }
};

}  // namespace fmsim::models
