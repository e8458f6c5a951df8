#include "fm/tcp/connections.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <list>
#include <map>
#include <optional>

#include "fm/tcp/greeting.h"
#include "fm/tcp/sockets.h"

namespace fmsim::fm::tcp {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Clock::duration check_interval = 20ms;
constexpr Clock::duration longest_redial_pause = 50ms;
/// Each address is first called this long after the one before it, as in RFC 8305. A call to any but the best then
/// stays silent for as long, so that the best still wins where the peer has only just begun to listen.
constexpr Clock::duration head_start = 2 * longest_redial_pause;
/// How long a call that is under way holds back others: to the peer's other addresses, and from the peer.
constexpr Clock::duration patience = 1s;
/// Silent callers beyond this many lose their place, oldest first.
constexpr std::size_t max_strangers = 64;

/// One address of a peer.
struct Dial {
    Address address;
    Clock::time_point due;  ///< Never while a call is under way, or once the address has proved to be wrong.
    bool best = false;
    bool resolved = false;
    bool answered = false;
    bool wrong = false;
    Clock::duration pause = 500us;
    std::string trouble = "no answer";
};

struct Missing {
    std::list<Dial> dials;
    Clock::time_point hold_until;
};

/// A connection that is not yet handed over.
struct Attempt {
    Greeting greeting;
    int callee = any;  ///< With `dial`, if we called.
    Dial* dial = nullptr;
    Clock::time_point silent_until = {};
    bool begun = false;
};

class Connector {
public:
    explicit Connector(ConnectionPlan plan) : plan_(std::move(plan)) {
        if (plan_.protection != Protection::bare_key) tls_.emplace(plan_.key);
        for (const Peer& peer : plan_.peers) {
            std::list<Dial>& dials = missing_[peer.rank].dials;
            Clock::time_point due = now_;
            if (peer.rank > plan_.rank) due += wait_for_callers_;
            for (const Address& address : peer.addresses) {
                dials.push_back({address, due, dials.empty()});
                due += head_start;
            }
        }
    }

    std::vector<PeerUnreachable> run() {
        while (!missing_.empty() && now_ < last_connected_ + plan_.timeout && !hopeless()) {
            plan_.check();
            wake_at_ = now_ + check_interval;
            for (auto& [rank, peer] : missing_) call_due(rank, peer);
            serve();
        }
        std::vector<PeerUnreachable> absent;
        for (const auto& [rank, peer] : missing_) absent.emplace_back(rank, troubles_of(peer));
        return absent;
    }

private:
    bool hopeless() const {
        return !plan_.listener && std::ranges::all_of(missing_, [](const auto& entry) {
            return std::ranges::all_of(entry.second.dials, &Dial::wrong);
        });
    }

    std::string troubles_of(const Missing& peer) const {
        std::vector<std::string> troubles;
        for (const Dial& dial : peer.dials)
            troubles.push_back(fmt::format("{}: {}", dial.address.text(), dial.trouble));
        return fmt::format("calling {}{}", fmt::join(troubles, "; "),
                           hopeless() ? "" : fmt::format(" in {:g} s", plan_.timeout / 1.0s));
    }

    bool has_come(Clock::time_point time) {
        if (time > now_) wake_at_ = std::min(wake_at_, time);
        return time <= now_;
    }

    Greeting greet(Descriptor socket, int expected) const {
        if (tls_) return {std::move(socket), *tls_, plan_.rank, expected};
        return {std::move(socket), plan_.key, plan_.rank, expected};
    }

    void call_due(int rank, Missing& peer) {
        // While callers keep coming, the others are only slow, and calling them too would double the work.
        if (rank > plan_.rank && !has_come(last_called_ + wait_for_callers_)) return;
        for (auto dial = peer.dials.begin(); dial != peer.dials.end(); ++dial) {
            if (!has_come(dial->best ? dial->due : std::max(dial->due, peer.hold_until))) continue;
            if (!dial->resolved && !resolve_into(peer.dials, dial)) continue;
            try {
                attempts_.push_back(
                    {greet(start_call(dial->address), rank), rank, &*dial, dial->best ? now_ : now_ + head_start});
                dial->due = Clock::time_point::max();
            } catch (const std::system_error& error) {
                call_again(*dial, error.code().message());
            }
        }
    }

    /// Gives the dial its host's first number, and adds one after it for each of the others.
    bool resolve_into(std::list<Dial>& dials, std::list<Dial>::iterator dial) {
        const std::vector<std::string> numbers = resolve(dial->address.host);
        if (numbers.empty()) {
            dial->trouble = "the name does not resolve";
            dial->due = Clock::now() + patience;
            return false;
        }
        dial->resolved = true;
        const auto next = std::next(dial);
        for (const std::string& number : std::span(numbers).subspan(1))
            dials.insert(next, *dial)->address.host = number;
        dial->address.host = numbers.front();
        return true;
    }

    void call_again(Dial& dial, std::string trouble) {
        dial.trouble = std::move(trouble);
        dial.pause = std::min(2 * dial.pause, longest_redial_pause);
        dial.due = now_ + dial.pause;
        wake_at_ = std::min(wake_at_, dial.due);
    }

    void serve() {
        std::vector<pollfd> watched;
        for (const Attempt& attempt : attempts_) {
            const Stream& stream = attempt.greeting.stream();
            const bool speaks = stream.has_unsent() || (attempt.dial != nullptr && !attempt.begun);
            watched.push_back({has_come(attempt.silent_until) ? stream.descriptor() : -1,
                               static_cast<short>(POLLIN | (speaks ? POLLOUT : 0)), 0});
        }
        watched.push_back({plan_.listener.get(), POLLIN, 0});
        const auto rest = std::chrono::ceil<std::chrono::milliseconds>(wake_at_ - now_);
        ::poll(watched.data(), watched.size(), static_cast<int>(rest.count()));
        now_ = Clock::now();

        const pollfd* events = watched.data();
        for (auto attempt = attempts_.begin(); attempt != attempts_.end(); ++events) {
            const bool over = needless(*attempt) || (events->revents != 0 && !advance(*attempt));
            attempt = over ? attempts_.erase(attempt) : std::next(attempt);
        }
        if (watched.back().revents != 0) accept();
    }

    /// Its dial has then gone too.
    bool needless(const Attempt& attempt) const {
        return attempt.dial != nullptr && !missing_.contains(attempt.callee);
    }

    void accept() {
        // The bound keeps a flood of strangers from pushing out a rank before it has been heard.
        for (std::size_t taken = 0; taken < max_strangers / 2; ++taken) {
            Descriptor socket = accept_caller(plan_.listener);
            if (!socket) break;
            attempts_.push_back({greet(std::move(socket), any)});
        }
        const auto is_stranger = [](const Attempt& attempt) {
            return attempt.dial == nullptr && !attempt.greeting.authenticated();
        };
        std::size_t strangers = std::ranges::count_if(attempts_, is_stranger);
        for (; strangers > plan_.peers.size() + max_strangers; --strangers)
            attempts_.erase(std::ranges::find_if(attempts_, is_stranger));
    }

    /// Returns whether the attempt goes on.
    bool advance(Attempt& attempt) try {
        Greeting& greeting = attempt.greeting;
        attempt.begun = true;
        if (!greeting.advance()) {
            if (attempt.dial != nullptr && !std::exchange(attempt.dial->answered, true))
                missing_.at(attempt.callee).hold_until = now_ + patience;
            return true;
        }
        if (greeting.chooses() && !missing_.contains(greeting.peer())) return false;
        Stream stream = greeting.keep();
        if (plan_.protection == Protection::tls_handshake) stream.end_tls();
        if (missing_.erase(greeting.peer()) == 1) last_connected_ = now_;
        if (attempt.dial == nullptr) last_called_ = now_;
        plan_.on_connected(greeting.peer(), std::move(stream));
        return false;
    } catch (const WrongPeer& wrong) {
        give_up(attempt, wrong.what());
        return false;
    } catch (const StreamBroken& broken) {
        if (broken.cause == StreamBroken::other_key) {
            give_up(attempt, "it has another job key (FMSIM_JOB_KEY)");
        } else if (broken.cause == StreamBroken::bad_tls && !called_itself(attempt)) {
            give_up(attempt, "another program listens there, or an older fmsim");
        } else if (attempt.dial != nullptr) {
            call_again(*attempt.dial, broken.what());
        }
        return false;
    }

    static void give_up(const Attempt& attempt, const std::string& trouble) {
        if (attempt.dial == nullptr) return;
        attempt.dial->wrong = true;
        attempt.dial->trouble = trouble;
    }

    /// While nobody listens on a local port, the system may pick that very port to call from.
    static bool called_itself(const Attempt& attempt) {
        const int socket = attempt.greeting.stream().descriptor();
        return local_address(socket) == remote_address(socket);
    }

    ConnectionPlan plan_;
    const Clock::duration wait_for_callers_ = std::min<Clock::duration>(patience, plan_.timeout / 4);
    std::optional<Tls> tls_;
    Clock::time_point now_ = Clock::now();
    Clock::time_point last_connected_ = now_;
    Clock::time_point last_called_ = now_;
    Clock::time_point wake_at_;
    std::map<int, Missing> missing_;
    std::list<Attempt> attempts_;
};

}  // namespace

std::vector<PeerUnreachable> make_connections(ConnectionPlan plan) {
    if (plan.peers.empty()) return {};
    return Connector(std::move(plan)).run();
}

}  // namespace fmsim::fm::tcp
