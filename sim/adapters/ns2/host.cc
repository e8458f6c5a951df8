#include "sim/adapters/ns2/host.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

namespace fmsim::sim::ns2 {
namespace {

// Counted from a vtable's first function. Two words about the type stand before that.
constexpr std::size_t vtable_prefix = 2;
constexpr std::size_t handle_slot = 2;
constexpr std::size_t run_slot = 7, cancel_slot = 8, insert_slot = 9, lookup_slot = 10;
/// Those of Scheduler. What the calendar queue adds, it calls only from the ones that we replace.
constexpr std::size_t scheduler_slots = 16;
constexpr int packet_data_type = 1, encapsulated_type = 32;
constexpr std::size_t ttl_in_ip_header = 16;

[[noreturn]] void reject(std::string_view detail) {
    throw std::runtime_error(fmt::format("the program is not ns-2.35 as Debian builds it: {}", detail));
}

template <class Pointer = void*>
Pointer symbol(const char* name) {
    void* const address = dlsym(RTLD_DEFAULT, name);
    if (!address) reject(fmt::format("it has no symbol {}", name));
    return reinterpret_cast<Pointer>(address);
}

void* const* vtable(const char* name) { return symbol<void* const*>(name) + vtable_prefix; }

int field(const Packet& packet, std::size_t offset) {
    int value = 0;
    std::memcpy(&value, packet.headers + offset, sizeof value);
    return value;
}

}  // namespace

Host::Host()
    : event_uid_(symbol<std::int64_t*>("_ZN9Scheduler4uid_E")),
      packet_uid_(symbol<std::int32_t*>("_ZN5Agent7uidcnt_E")),
      generator_(symbol<Generator**>("_ZN3RNG8default_E")),
      script_handler_(symbol("at_handler")),
      header_bytes_(symbol<const int*>("_ZN6Packet7hdrlen_E")),
      common_offset_(symbol<const int*>("_ZN7hdr_cmn7offset_E")),
      ip_offset_(symbol<const int*>("_ZN6hdr_ip7offset_E")),
      packet_data_vtable_(vtable("_ZTV10PacketData")),
      free_packets_(symbol<Packet**>("_ZN6Packet5free_E")),
      copy_(symbol<decltype(copy_)>("_ZNK6Packet4copyEv")),
      copy_data_(symbol<decltype(copy_data_)>("_ZN10PacketData4copyEv")),
      free_(symbol<decltype(free_)>("_ZN6Packet4freeEPS_")),
      advance_(symbol<decltype(advance_)>("_ZN3RNG13advance_stateEll")),
      static_memory_(symbol<const std::byte*>("__data_start"), symbol<const std::byte*>("_end")) {
    if (const std::string_view version = symbol<const char*>("version_string"); version != "2.35")
        reject(fmt::format("its version is {}", version));
    void* const* const calendar = vtable("_ZTV17CalendarScheduler");
    if (calendar[run_slot] != symbol("_ZN9Scheduler3runEv") ||
        calendar[insert_slot] != symbol("_ZN17CalendarScheduler6insertEP5Event") ||
        calendar[scheduler_slots - 1] != symbol("_ZN9Scheduler5resetEv"))
        reject("its scheduler has other virtual functions");
}

void Host::set(const Counters& counters) const {
    *event_uid_ = counters.event_uid;
    *packet_uid_ = static_cast<std::int32_t>(counters.packet_uid);
    random() = counters.random;
}

RandomState Host::far_after(const RandomState& state) const {
    Generator scratch{{}, state};
    advance_(&scratch, 50, 0);
    return scratch.state;
}

void Host::dispatch(Event& event) {
    using Handle = void (*)(void*, Event*);
    event.uid = -event.uid;
    (*static_cast<Handle* const*>(event.handler))[handle_slot](event.handler, &event);
}

int Host::time_to_live(const Packet& packet) const { return field(packet, *ip_offset_ + ttl_in_ip_header); }

bool Host::encapsulates(const Packet& packet) const { return field(packet, *common_offset_) == encapsulated_type; }

Packet& Host::new_packet() const {
    if (Packet* const packet = *free_packets_) {
        *free_packets_ = std::exchange(packet->next, nullptr);
        packet->in_use = true;
        return *packet;
    }
    // ns-2 has no function that makes a packet, as the compiler inlined it. It has one that copies.
    static std::vector<std::byte> zeros;
    zeros.resize(header_bytes());
    Packet blank{};
    blank.headers = zeros.data();
    return *copy_(&blank);
}

void Host::give_data(Packet& packet, std::span<const std::byte> bytes) const {
    const PacketData data{packet_data_vtable_, packet_data_type, bytes.data(), static_cast<int>(bytes.size())};
    packet.data = copy_data_(&data);
}

void Host::free(Packet& packet) const {
    packet.uid = 0;
    if (packet.data) return free_(&packet);
    // ns-2 would clear its 4 KB of headers, though it does so again when it next uses the packet.
    packet.in_use = false;
    packet.next = std::exchange(*free_packets_, &packet);
}

bool Host::owns_code(const void* address) {
    static const void* const end = dlsym(RTLD_DEFAULT, "__data_start");
    static const void* const base = [] {
        Dl_info executable{};
        dladdr(end, &executable);
        return executable.dli_fbase;
    }();
    return !std::less{}(address, base) && std::less{}(address, end);
}

void take_over(Scheduler& scheduler, const SchedulerCalls& calls) {
    static std::array<void*, vtable_prefix + scheduler_slots> table;
    std::copy_n(scheduler.vtable - vtable_prefix, table.size(), table.begin());
    void** const slots = table.data() + vtable_prefix;
    slots[run_slot] = reinterpret_cast<void*>(calls.run);
    slots[cancel_slot] = reinterpret_cast<void*>(calls.cancel);
    slots[insert_slot] = reinterpret_cast<void*>(calls.insert);
    slots[lookup_slot] = reinterpret_cast<void*>(calls.lookup);
    scheduler.vtable = slots;
}

}  // namespace fmsim::sim::ns2
