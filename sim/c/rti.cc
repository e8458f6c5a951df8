// <fmsim/brti.h> on a Federate, which shares the endpoint of <fmsim/fm.h>.
#include <fmsim/brti.h>
#include <fmsim/sim/federate.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "fm/c/libsynk.h"
#include "sim/federate/seconds.h"

// Programs that make no use of this layer link it too, as part of libfmsim.so.
#pragma weak ReflectAttributeValues
#pragma weak TimeAdvanceGrant

struct RTI_ObjInstance {
    RTI_ObjClass* group;
};

struct RTI_ObjClass {
    std::string name;
    RTI_ObjInstance instance{this};
    bool published = false;
    std::set<int> subscribers;
    MCAST_WhereProc where = nullptr;
    void* context = nullptr;
};

struct MB_Pool {
    std::map<const void*, std::unique_ptr<char[]>> lent;
    std::vector<std::unique_ptr<char[]>> spare;
};

namespace {

using namespace fmsim;
using fm::c::guarded;
using Bytes = std::vector<std::byte>;

constexpr double infinity = std::numeric_limits<double>::infinity();

void require(bool condition, const char* complaint) {
    if (!condition) throw sim::FederateError(complaint);
}

/// Follows the program's bytes in a message.
struct Trailer {
    long type;
    std::size_t group;  ///< Its place among all classes, by name.
};

/// Each federate sends every other a list of these at each barrier: one letter, a class's name, and a zero.
enum Declaration : char { created = 'c', subscribed = 's', finalized = 'f' };

class Rti {
public:
    explicit Rti(fm::Endpoint& endpoint)
        : endpoint_(endpoint),
          declarations_(endpoint.size()),
          handler_(endpoint.add_handler([this](fm::Message& message) {
              const auto bytes = message.unread();
              declarations_[message.source()].emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
          })),
          // With windows, a grant reaches all federates at once. So one that has its last can go on to a barrier.
          federate_(endpoint, {"", sim::Protocol::window}) {}

    void barrier(bool finalizing = false) {
        if (finalizing) declare(finalized, "");
        for (int to = 0; to < endpoint_.size(); ++to) endpoint_.send(to, handler_, std::as_bytes(std::span(news_)));
        news_.clear();
        const fm::CallName name(endpoint_, "RTIKIT_Barrier");
        fm::c::wait_handling([&] { endpoint_.barrier(); });
        for (int from = 0; from < endpoint_.size(); ++from) {
            if (take_declarations(from) != finalizing)
                throw sim::FederateError(fmt::format("federate {} ends its set-up while federate {} waits at a barrier",
                                                     finalizing ? id() : from, finalizing ? from : id()));
        }
    }

    void set_lookahead(double seconds) {
        require(seconds >= 1e-12, "the lookahead must be at least 1 ps");
        require(!finalized_ || seconds >= declared_lookahead_, "the lookahead cannot shrink once the set-up has ended");
        lookahead_ = std::min(seconds, latest());
    }

    RTI_ObjClass* create(const char* name) {
        require(name, "the name is NULL");
        if (RTI_ObjClass* known = find(name)) return known;
        declare(created, name);
        return &group(name);
    }

    RTI_ObjClass* find(const char* name) {
        const auto found = groups_.find(name ? name : "");
        return found == groups_.end() ? nullptr : &found->second;
    }

    void publish(RTI_ObjClass& group) {
        require(group.published || !finalized_, "the set-up has ended");
        group.published = true;
    }

    void subscribe(RTI_ObjClass& group) {
        require(group.where, "RTI_InitObjClassSubscription must come first");
        if (group.subscribers.insert(id()).second) declare(subscribed, group.name);
    }

    void finalize() {
        if (finalized_) return;
        barrier(true);
        finalized_ = true;
        declared_lookahead_ = lookahead_;
        for (auto& [name, group] : groups_) {
            number_of_[&group] = numbered_.size();
            numbered_.push_back(&group);
            for (const int to : group.subscribers) {
                if (!group.published || to == id()) continue;
                require(lookahead_ > 0, "a publisher must call RTI_SetLookAhead before the set-up ends");
                federate_.declare_channel(to, sim::from_seconds(lookahead_));
            }
        }
    }

    void update(const RTI_ObjClass& group, const MsgS* message, long size, long type) {
        require(message && size >= static_cast<long>(sizeof(MsgS)), "the message must start with a MsgS");
        require(static_cast<std::size_t>(size) <= sim::Federate::max_message_bytes - sizeof(Trailer),
                "the message is past the limit of 256 MiB");
        require(!advancing_, "a handler cannot send while its federate waits for a grant");
        require(lookahead_ > 0, "RTI_SetLookAhead must come first");
        const auto* const bytes = reinterpret_cast<const std::byte*>(message);
        Update update{&group, type, {bytes, bytes + size}};
        const double time = time_of(update.bytes);
        if (!(time > now_) || now_ + lookahead_ - time > sim::to_seconds(sim::rounding_error(time)))
            throw sim::FederateError(fmt::format(
                "the time stamp {} s is under the lookahead of {} s, as the time is {} s", time, lookahead_, now_));
        // A federate's first send waits for all the others, which may be on their way to a barrier.
        has_advanced_ ? send(std::move(update)) : early_.push_back(std::move(update));
    }

    void request(double time) {
        require(ReflectAttributeValues && TimeAdvanceGrant,
                "the program must define ReflectAttributeValues and TimeAdvanceGrant");
        require(!requested_, "the last request has not been granted yet");
        if (!(time >= now_))
            throw sim::FederateError(fmt::format("{} s is in the past, as the time is {} s", time, now_));
        requested_ = time;
    }

    void tick() {
        if (advancing_ || reflecting_) return;
        if (!requested_) return void(FM_extract(~0U));
        advancing_ = true;
        fm::c::wait_handling([&] {
            start();
            const double wanted = std::min(*requested_, to_self_.empty() ? infinity : to_self_.begin()->first);
            // A time past the limit, such as DBL_MAX, is granted when nothing else is left to happen.
            now_ = std::min(wanted, federate_.advance_seconds(wanted < latest() ? wanted : infinity));
        });
        advancing_ = false;
        reflecting_ = true;
        reflect_all();
        reflecting_ = false;
        requested_.reset();
        ++grants_;
        TimeAdvanceGrant(now_);
    }

    void leave() {
        start();
        federate_.leave();
        endpoint_.remove_handler(handler_);
    }

    void print_statistics() const {
        fmt::print("federate {}: {} grants, up to {} s; {} messages sent, {} reflected\n", id(), grants_, now_, sent_,
                   reflected_);
    }

private:
    struct Update {
        const RTI_ObjClass* group;
        long type;
        Bytes bytes;
    };

    static double latest() { return std::floor(sim::to_seconds(sim::max_time)); }

    static double time_of(const Bytes& message) {
        MsgS start{};
        std::memcpy(&start, message.data(), sizeof start);
        return start.TimeStamp;
    }

    int id() const { return federate_.id(); }

    RTI_ObjClass& group(const std::string& name) {
        RTI_ObjClass& group = groups_[name];
        group.name = name;
        return group;
    }

    void declare(Declaration kind, const std::string& name) {
        require(!finalized_, "the set-up has ended");
        news_.append(1, kind).append(name).push_back('\0');
    }

    /// Returns whether that federate has ended its set-up.
    bool take_declarations(int from) {
        const std::string all = std::move(declarations_[from].front());
        declarations_[from].pop_front();
        for (std::size_t at = 0; at < all.size(); at = all.find('\0', at) + 1) {
            if (all[at] == finalized) return true;
            RTI_ObjClass& named = group(all.c_str() + at + 1);
            if (all[at] == subscribed) named.subscribers.insert(from);
        }
        return false;
    }

    void start() {
        finalize();
        has_advanced_ = true;
        for (Update& update : std::exchange(early_, {})) send(std::move(update));
    }

    void send(Update update) {
        const double time = time_of(update.bytes);
        const Trailer trailer{update.type, number_of_.at(update.group)};
        const auto trailer_bytes = std::as_bytes(std::span(&trailer, 1));
        update.bytes.insert(update.bytes.end(), trailer_bytes.begin(), trailer_bytes.end());
        for (const int to : update.group->subscribers)
            if (to != id()) federate_.send_seconds(to, time, update.bytes.data(), update.bytes.size());
        if (update.group->subscribers.contains(id())) to_self_.emplace(time, std::move(update.bytes));
        ++sent_;
    }

    void reflect_all() {
        const auto reflect_own = [&] {
            while (!to_self_.empty() && to_self_.begin()->first <= now_)
                reflect(to_self_.extract(to_self_.begin()).mapped());
        };
        while (const auto message = federate_.receive()) {
            if (message->sender > id()) reflect_own();
            reflect(message->bytes);
        }
        reflect_own();
    }

    void reflect(const Bytes& bytes) {
        Trailer trailer{};
        const std::size_t size = bytes.size() - sizeof trailer;
        std::memcpy(&trailer, &bytes[size], sizeof trailer);
        const RTI_ObjClass& group = *numbered_[trailer.group];
        char* const buffer = group.where(static_cast<long>(size), group.context, trailer.type);
        require(buffer, "the subscription's procedure gave no buffer");
        require(size <= MB_BUFFER_BYTES || !RTIFreePool->lent.contains(buffer),
                "the message is longer than the buffers of RTIFreePool");
        std::memcpy(buffer, bytes.data(), size);
        ++reflected_;
        ReflectAttributeValues(now_, reinterpret_cast<MsgS*>(buffer), static_cast<long>(size), trailer.type);
    }

    fm::Endpoint& endpoint_;
    std::vector<std::deque<std::string>> declarations_;  ///< By sender, one list for each barrier.
    int handler_;
    sim::Federate federate_;

    std::map<std::string, RTI_ObjClass> groups_;
    std::string news_;  ///< The declarations since the last barrier.
    bool finalized_ = false;
    std::vector<const RTI_ObjClass*> numbered_;
    std::map<const RTI_ObjClass*, std::size_t> number_of_;

    double lookahead_ = 0, declared_lookahead_ = 0;
    double now_ = 0;
    std::optional<double> requested_;
    bool has_advanced_ = false, advancing_ = false, reflecting_ = false;
    std::vector<Update> early_;
    std::multimap<double, Bytes> to_self_;
    std::uint64_t grants_ = 0, sent_ = 0, reflected_ = 0;
};

/// Not a static object, whose destructor could run before the program's last call.
Rti* started = nullptr;

Rti& rti() {
    require(started, "RTI_Init must come first");
    return *started;
}

RTI_ObjClass& checked(RTI_ObjClass* group) {
    rti();
    require(group, "the class is NULL");
    return *group;
}

}  // namespace

ULONG RTIKIT_nodeid = 0, RTIKIT_numnodes = 1;
MB_BufferPool RTIFreePool = nullptr;

void RTI_Init(int, char**) {
    if (!fm::c::is_initialised()) FM_initialize(nullptr);
    guarded(__func__, [] {
        require(!started, "the RTI is initialised already");
        started = new Rti(fm::c::joined_job().endpoint());
        if (!RTIFreePool) RTIFreePool = new MB_Pool;
        RTIKIT_nodeid = FM_nodeid;
        RTIKIT_numnodes = FM_numnodes;
        fm::c::before_finalize([] {
            started->leave();
            delete std::exchange(started, nullptr);
        });
    });
}

void RTIKIT_Barrier() {
    guarded(__func__, [] { rti().barrier(); });
}

void RTI_SetLookAhead(TM_Time lookahead) {
    guarded(__func__, [&] { rti().set_lookahead(lookahead); });
}

RTI_ObjClassDesignator RTI_CreateClass(const char* name) {
    return guarded(__func__, [&] { return rti().create(name); });
}

RTI_ObjClassDesignator RTI_GetObjClassHandle(const char* name) {
    return guarded(__func__, [&] { return rti().find(name); });
}

void RTI_PublishObjClass(RTI_ObjClassDesignator group) {
    guarded(__func__, [&] { rti().publish(checked(group)); });
}

RTI_ObjInstanceDesignator RTI_RegisterObjInstance(RTI_ObjClassDesignator group) {
    guarded(__func__, [&] { require(checked(group).published, "RTI_PublishObjClass must come first"); });
    return &group->instance;
}

int RTI_IsClassSubscriptionInitialized(RTI_ObjClassDesignator group) {
    return guarded(__func__, [&] { return checked(group).where != nullptr; });
}

void RTI_InitObjClassSubscription(RTI_ObjClassDesignator group, MCAST_WhereProc where, void* context) {
    guarded(__func__, [&] {
        require(where, "the procedure is NULL");
        checked(group).where = where;
        group->context = context;
    });
}

void RTI_SubscribeObjClassAttributes(RTI_ObjClassDesignator group) {
    guarded(__func__, [&] { rti().subscribe(checked(group)); });
}

void RTIKIT_FinalizeTopology() {
    guarded(__func__, [] { rti().finalize(); });
}

void RTI_UpdateAttributeValues(RTI_ObjInstanceDesignator instance, const MsgS* message, long size, long type) {
    guarded(__func__, [&] {
        Rti& layer = rti();
        require(instance, "the instance is NULL");
        layer.update(*instance->group, message, size, type);
    });
}

void RTI_NextEventRequest(TM_Time time) {
    guarded(__func__, [&] { rti().request(time); });
}

void Core_tick() {
    guarded(__func__, [] { rti().tick(); });
}

void TM_PrintStats() {
    guarded(__func__, [] { rti().print_statistics(); });
}

char* MB_GetBuffer(MB_BufferPool pool) {
    return guarded(__func__, [&] {
        require(pool, "RTI_Init must come first");
        if (pool->spare.empty()) pool->spare.push_back(std::make_unique<char[]>(MB_BUFFER_BYTES));
        char* const buffer = pool->spare.back().get();
        pool->lent[buffer] = std::move(pool->spare.back());
        pool->spare.pop_back();
        return buffer;
    });
}

void MB_FreeBuffer(MB_BufferPool pool, void* buffer) {
    guarded(__func__, [&] {
        require(pool && pool->lent.contains(buffer), "the buffer is not from MB_GetBuffer, or is free already");
        pool->spare.push_back(std::move(pool->lent.extract(buffer).mapped()));
    });
}

double fmsim_wall_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}
