#include <fmsim/federate.h>
#include <fmsim/sim/transfers.h>
#include <fmsim/transfers.h>

#include <string>

using fmsim::sim::Federate;
using fmsim::sim::FederateError;
using fmsim::sim::Protocol;
using fmsim::sim::Time;

struct fmsim_transfers {
    fmsim::sim::Transfers transfers;
};

struct fmsim_federate {
    Federate federate;
    std::optional<Federate::Message> received = {};
    std::optional<fmsim_transfers> network = {};
};

namespace {

thread_local std::string last_error;

/// Not inline: g++ 16 takes the address of `last_error` before it enters the handlers, and so loses the exception.
[[gnu::noinline]] void remember(const std::exception& error) { last_error = error.what(); }

template <class Call>
fmsim_status guarded(Call call) noexcept {
    try {
        call();
        return FMSIM_OK;
    } catch (const FederateError& error) {
        remember(error);
        return FMSIM_REFUSED;
    } catch (const std::exception& error) {
        remember(error);
        return FMSIM_FAILED;
    }
}

Protocol protocol_of(fmsim_sync sync) {
    if (sync == FMSIM_SYNC_AUTO) return Protocol::automatic;
    if (sync == FMSIM_SYNC_WINDOW) return Protocol::window;
    if (sync == FMSIM_SYNC_NULL_MESSAGE) return Protocol::null_message;
    throw FederateError("sync is not one of the FMSIM_SYNC_ values");
}

template <class T>
T* not_null(T* pointer, const char* parameter) {
    if (!pointer) throw FederateError(std::string(parameter) + " is a null pointer");
    return pointer;
}

}  // namespace

const char* fmsim_last_error(void) { return last_error.c_str(); }

fmsim_status fmsim_time_from_seconds(double seconds, fmsim_time* time) {
    return guarded([&] { *time = fmsim::sim::from_seconds(seconds).count(); });
}

double fmsim_time_to_seconds(fmsim_time time) { return fmsim::sim::to_seconds(Time{time}); }

fmsim_status fmsim_federate_join(const char* name, fmsim_sync sync, fmsim_federate** federate) {
    *federate = nullptr;
    return guarded([&] { *federate = new fmsim_federate{Federate({name ? name : "", protocol_of(sync)})}; });
}

int fmsim_federate_id(const fmsim_federate* federate) { return federate->federate.id(); }
int fmsim_federate_count(const fmsim_federate* federate) { return federate->federate.count(); }

fmsim_status fmsim_federate_find(const fmsim_federate* federate, const char* name, int* id) {
    return guarded([&] { *id = federate->federate.find(name ? name : ""); });
}

fmsim_status fmsim_federate_declare_channel(fmsim_federate* federate, int to, fmsim_time lookahead) {
    return guarded([&] { federate->federate.declare_channel(to, Time{lookahead}); });
}

fmsim_status fmsim_federate_send(fmsim_federate* federate, int to, fmsim_time time, const void* bytes, size_t length) {
    return guarded([&] { federate->federate.send(to, Time{time}, bytes, length); });
}

fmsim_status fmsim_federate_advance(fmsim_federate* federate, fmsim_time next_event, fmsim_time* granted) {
    return guarded([&] { *granted = federate->federate.advance(Time{next_event}).count(); });
}

int fmsim_federate_receive(fmsim_federate* federate, fmsim_message* message) {
    const auto& received = federate->received = federate->federate.receive();
    if (!received) return 0;
    *message = {received->time.count(), received->sender, received->bytes.data(), received->bytes.size()};
    return 1;
}

fmsim_time fmsim_federate_now(const fmsim_federate* federate) { return federate->federate.now().count(); }

fmsim_status fmsim_federate_send_seconds(fmsim_federate* federate, int to, double time, const void* bytes,
                                         size_t length) {
    return guarded([&] { federate->federate.send_seconds(to, time, bytes, length); });
}

fmsim_status fmsim_federate_advance_seconds(fmsim_federate* federate, double next_event, double* granted) {
    return guarded([&] { *granted = federate->federate.advance_seconds(next_event); });
}

fmsim_status fmsim_federate_leave(fmsim_federate* federate, size_t* unreceived) {
    const std::unique_ptr<fmsim_federate> owner(federate);
    return guarded([&] {
        const std::size_t count = federate->federate.leave();
        if (unreceived) *unreceived = count;
    });
}

void fmsim_federate_abort(fmsim_federate* federate) { delete federate; }

fmsim_status fmsim_transfers_open(fmsim_federate* federate, fmsim_transfers** network) {
    return guarded([&] {
        not_null(network, "network");
        const fmsim::sim::Transfers opened(not_null(federate, "federate")->federate);
        *network = &federate->network.emplace(fmsim_transfers{opened});
    });
}

fmsim_status fmsim_transfers_watch(fmsim_transfers* network, const char* host) {
    return guarded([&] { not_null(network, "network")->transfers.watch(not_null(host, "host")); });
}

fmsim_status fmsim_transfers_start(fmsim_transfers* network, const char* from, const char* to, uint64_t bytes,
                                   uint64_t tag) {
    return guarded(
        [&] { not_null(network, "network")->transfers.start(not_null(from, "from"), not_null(to, "to"), bytes, tag); });
}

int fmsim_transfers_next(fmsim_transfers* network, fmsim_transfer* done) {
    const auto arrival = network ? network->transfers.next() : std::nullopt;
    if (!arrival) return 0;
    if (done) *done = {arrival->from.data(), arrival->to.data(), arrival->bytes, arrival->tag};
    return 1;
}
