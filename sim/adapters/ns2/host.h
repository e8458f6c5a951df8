// What the module knows of ns-2.35's insides. Debian ships no headers, so the layouts are declared here, and the
// variables and functions are found by their symbols in the executable.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace fmsim::sim::ns2 {

/// A group of C++ objects that point to each other, and so must share a rank: usually one node with its agents and
/// its outgoing queues.
using Site = std::int32_t;
inline constexpr Site no_site = -1;

/// ns-2's scheduler links events through their first two words. Ours takes its place, and uses them as it likes.
struct Event {
    std::int64_t tag;    ///< The event's site; until the nodes are placed, the object that scheduled it.
    std::size_t ticket;  ///< For the queue.
    void* handler;
    double time;
    std::int64_t uid;  ///< Counts up as events are scheduled, and breaks ties. Positive only while it is queued.
};

/// An event of `$ns at`.
struct ScriptEvent : Event {
    char* script;
};

struct PacketData {
    const void* vtable;
    int type;
    const std::byte* bytes;
    int length;
};

struct Packet : Event {
    std::byte* headers;
    PacketData* data;
    bool in_use;
    int other_references;
    Packet* next;
    std::array<std::byte, 192> wireless_fields;
};

/// The base of every C++ object that Tcl can name.
struct TclObject {
    void* const* vtable;
    const char* name;
    void* bound_variables;
    void* traced_variables;
};

struct Scheduler : TclObject {
    double clock;
    int halted;
};

/// A TclObject that takes packets. Events point to its `handler`.
struct NsObject : TclObject {
    void* handler;
    int debug;
};

/// What events for this object point to, if it takes packets.
inline void* handler_of(TclObject* object) { return object + 1; }

struct LinkDelay : NsObject {
    NsObject* target;
    NsObject* drop_target;
    double bandwidth;
    double delay;
    Event transmitted;
    int dynamic;  ///< Whether the link can fail. It then keeps the packets that are in flight.
};

using RandomState = std::array<double, 6>;

struct Generator : TclObject {
    RandomState state;
};

/// The variables that every node's events advance.
struct Counters {
    std::int64_t event_uid;
    std::int64_t packet_uid;
    RandomState random;

    bool operator==(const Counters&) const = default;
};

class Host {
public:
    /// Throws if this process is not ns-2.35 as the module knows it.
    Host();

    Counters counters() const { return {*event_uid_, *packet_uid_, random()}; }
    void set(const Counters& counters) const;
    std::int64_t event_uid() const { return *event_uid_; }
    std::int32_t packet_uid() const { return *packet_uid_; }

    /// The generator that everything draws from unless it was given another.
    Generator* shared_generator() const { return *generator_; }
    RandomState& random() const { return shared_generator()->state; }
    /// The state 2^50 draws later.
    RandomState far_after(const RandomState& state) const;

    bool is_script(const Event& event) const { return event.handler == script_handler_; }
    /// What Scheduler::dispatch does, but for setting the clock.
    static void dispatch(Event& event);

    std::size_t header_bytes() const { return *header_bytes_; }
    int time_to_live(const Packet& packet) const;
    /// Such a packet points to the one inside it.
    bool encapsulates(const Packet& packet) const;
    bool is_plain_bytes(const PacketData& data) const { return data.vtable == packet_data_vtable_; }
    /// Its headers may hold what an earlier packet left.
    Packet& new_packet() const;
    /// Gives a packet without data a copy of these bytes.
    void give_data(Packet& packet, std::span<const std::byte> bytes) const;
    void free(Packet& packet) const;

    /// Whether this address is of ns-2's own code.
    static bool owns_code(const void* address);
    /// All of its global and static variables.
    std::span<const std::byte> static_memory() const { return static_memory_; }

private:
    std::int64_t* event_uid_;
    std::int32_t* packet_uid_;
    Generator** generator_;
    void* script_handler_;
    const int* header_bytes_;
    const int* common_offset_;
    const int* ip_offset_;
    const void* packet_data_vtable_;
    Packet** free_packets_;
    Packet* (*copy_)(const Packet*);
    PacketData* (*copy_data_)(const PacketData*);
    void (*free_)(Packet*);
    void (*advance_)(Generator*, long exponent, long steps);
    std::span<const std::byte> static_memory_;
};

/// What a scheduler's virtual functions are to do.
struct SchedulerCalls {
    void (*run)(Scheduler*);
    void (*cancel)(Scheduler*, Event*);
    void (*insert)(Scheduler*, Event*);
    Event* (*lookup)(Scheduler*, std::int64_t uid);
};

/// Changes this one object. The one that was changed before must be gone.
void take_over(Scheduler& scheduler, const SchedulerCalls& calls);

}  // namespace fmsim::sim::ns2
