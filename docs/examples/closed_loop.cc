// A plugin with an application: a client asks its servers in turn, and thinks after each response before it asks again.
//
//     fmsim run closed_loop.yaml --plugin ./closed_loop.so
#include <fmsim/models/registry.h>

namespace {

using namespace fmsim::models;

struct Client {
    Time asked_at{};
};

/// Message 2n is the n-th request, and message 2n + 1 its response.
class ClosedLoop : public Program<Client> {
public:
    static constexpr const char* name = "closed-loop";
    static std::vector<Key> keys() {
        return {Key::required("client", Unit::node),     Key::required("servers", Unit::node).as(Key::Form::list),
                {"requests", Unit::integer, {100}, 1},   {"response", Unit::size, {50'000}, 1, 1e15},
                {"think", Unit::time, {100e6}, 0, 1e15}, {"deadline", Unit::time, {1e9}}};
    }
    static std::vector<std::string> counters() { return {"on_time", "late"}; }

    explicit ClosedLoop(const Settings& settings)
        : client_(static_cast<NodeId>(settings.count("client"))),
          requests_(settings.count("requests")),
          response_bytes_(settings.count("response")),
          think_(settings.time("think")),
          deadline_(settings.time("deadline")) {
        for (const Value& server : settings.list("servers")) servers_.push_back(static_cast<NodeId>(server.count()));
    }

    double count_messages(Plan&) const { return 2 * static_cast<double>(requests_); }

    /// Every message is listed before the run, so its row has the same number on any ranks. The hooks say when it
    /// starts.
    void plan(Plan& plan) const {
        constexpr std::uint64_t request_bytes = 200;
        for (std::uint64_t request = 0; request < requests_; ++request) {
            const NodeId server = servers_[request % servers_.size()];
            plan.add_for_hooks(client_, server, request_bytes);
            plan.add_for_hooks(server, client_, response_bytes_);
        }
        plan.run_on({client_});
        plan.run_on(servers_);
    }

    void on_start(Client& client, ProgramContext& host) const {
        if (host.host() == client_) on_timer(client, 0, host);
    }

    void on_timer(Client& client, std::uint64_t request, ProgramContext& host) const {
        client.asked_at = host.now();
        host.start(static_cast<std::uint32_t>(request));
    }

    void on_received(Client& client, const Message& message, ProgramContext& host) const {
        const std::uint32_t next = message.number + 1;
        if (host.host() != client_) return host.start(next);
        host.count(host.now() - client.asked_at <= deadline_ ? on_time : late);
        if (next == 2 * requests_) return;
        const auto thinking = static_cast<std::int64_t>(host.exponential(static_cast<double>(think_.count())));
        host.set_timer(host.now() + Time(thinking), next);
    }

private:
    /// Positions in counters().
    static constexpr std::uint32_t on_time = 0, late = 1;

    NodeId client_;
    std::vector<NodeId> servers_;
    std::uint64_t requests_;
    std::uint64_t response_bytes_;
    Time think_;
    Time deadline_;
};

}  // namespace

FMSIM_PLUGIN(registry) { registry.add<ClosedLoop>(); }
