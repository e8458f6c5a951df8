// The parts that start a job and carry its bytes, within one process.
#include <fmsim/fm/job.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "fm/job/control_link.h"
#include "fm/job/fields.h"
#include "fm/job/hosts.h"
#include "fm/job/slurm.h"
#include "fm/job/socket_pair.h"
#include "fm/sealer.h"
#include "fm/tcp/address.h"
#include "fm/tcp/greeting.h"
#include "tests/support/catch.h"
#include "tests/support/temporary_folder.h"

namespace fmsim::fm {
namespace {

using Hosts = std::vector<std::string>;
using tcp::Stream;

ByteView view(const std::string& text) { return std::as_bytes(std::span(text)); }

/// Two ends of a TLS connection, with the test as the network between them.
class Line {
public:
    explicit Line(const std::string& callers_key = "key") : callers_tls_(JobKey(callers_key)) {}

    void shake_hands() {
        for (bool over = false; !over; carry()) over = caller.handshake() & acceptor.handshake();
    }

    /// Passes bytes on in both directions. `change` may tamper with them.
    void carry(const std::function<void(std::string&)>& change = {}) {
        for (const auto& [from, to] : {std::pair(&near_, &far_), std::pair(&far_, &near_)}) {
            std::string bytes(1 << 16, '\0');
            bytes.resize(std::max<ssize_t>(::recv(from->second.get(), bytes.data(), bytes.size(), MSG_DONTWAIT), 0));
            if (change && !bytes.empty()) change(bytes);
            REQUIRE(::send(to->second.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
            overheard += bytes.substr(0, overheard.size() < (1 << 20) ? bytes.size() : 0);
        }
    }

    /// What the acceptor reads when the caller writes `text`.
    std::string pass(const std::string& text, const std::function<void(std::string&)>& change = {}) {
        std::string received(text.size(), '\0');
        ByteView unsent = view(text);
        for (auto room = std::as_writable_bytes(std::span(received)); !room.empty();) {
            if (!unsent.empty()) unsent = unsent.subspan(caller.write({&unsent, 1}));
            caller.flush();
            carry(change);
            room = room.subspan(acceptor.read(room));
        }
        return received;
    }

private:
    tcp::Tls callers_tls_, acceptors_tls_{JobKey("key")};
    SocketPair near_ = socket_pair(), far_ = socket_pair();

public:
    Stream caller{std::move(near_.first), callers_tls_, Stream::Role::caller};
    Stream acceptor{std::move(far_.first), acceptors_tls_, Stream::Role::acceptor};
    std::string overheard;
};

TEST_CASE("TLS hides what it carries, through changes of its keys") {
    Line line;
    line.shake_hands();
    line.acceptor.read_ahead();
    for (int message = 0; message < 10'000; ++message) {
        const std::string text = "secret " + std::to_string(message);
        if (line.pass(text) != text) FAIL(text);
    }
    const std::string large(3'000'000, 's');
    REQUIRE((line.pass(large) == large));
    REQUIRE(line.overheard.starts_with("\x16\x03"));
    REQUIRE(line.overheard.find("secret") == std::string::npos);
    REQUIRE(line.overheard.find("ssssssss") == std::string::npos);
}

TEST_CASE("TLS refuses another key, and bytes that were changed") {
    Line stranger("another key");
    REQUIRE_THROWS_AS(stranger.shake_hands(), tcp::StreamBroken);

    Line line;
    line.shake_hands();
    REQUIRE_THROWS_WITH(line.pass("a message", [](std::string& bytes) { bytes[8] ^= 1; }),
                        ContainsSubstring("changed on the way"));
}

TEST_CASE("a forked helper cannot encrypt with its rank's nonces") {
    Line line;
    line.shake_hands();
    const pid_t helper = ::fork();
    if (helper == 0) {
        try {
            const std::string text = "the helper's";
            const ByteView bytes = view(text);
            line.caller.write({&bytes, 1});
        } catch (const Error&) {
            ::_exit(0);
        }
        ::_exit(1);
    }
    int status = -1;
    ::waitpid(helper, &status, 0);
    REQUIRE(status == 0);
    REQUIRE(line.pass("the rank's own") == "the rank's own");
}

TEST_CASE("a stream goes on in the clear once both ends have left TLS") {
    Line line;
    line.shake_hands();
    line.caller.end_tls();
    line.acceptor.end_tls();
    REQUIRE(line.pass("in the clear") == "in the clear");
    REQUIRE(line.overheard.ends_with("in the clear"));
}

TEST_CASE("on loopback, an acceptor says nothing until it has been shown the key") {
    const JobKey key("key"), other("another key");
    const bool knows_key = GENERATE(true, false);
    SocketPair sockets = socket_pair();
    tcp::Greeting caller(std::move(sockets.first), knows_key ? key : other, 1, 0);
    tcp::Greeting acceptor(std::move(sockets.second), key, 0, any);
    REQUIRE(!acceptor.advance());
    REQUIRE(!caller.advance());
    if (!knows_key) {
        REQUIRE_THROWS_AS(acceptor.advance(), tcp::WrongPeer);
        REQUIRE(!caller.advance());
        return;
    }
    REQUIRE(!acceptor.advance());
    REQUIRE(caller.advance());
    const Stream kept = caller.keep();
    REQUIRE(acceptor.advance());
    REQUIRE(acceptor.peer() == 1);
}

TEST_CASE("a sealed message opens only unchanged, and only for its own pair of ranks") {
    const JobKey key("key");
    Sealer first(key, 0, {}), second(key, 1, {}), third(key, 2, {});
    const std::string text = GENERATE("", "a scenario");
    std::vector<std::byte> sealed = first.seal(1, view(text));
    REQUIRE(text_of(second.open(0, sealed)) == text);
    REQUIRE(text_of(sealed).find("scenario") == std::string::npos);
    REQUIRE(first.seal(1, view(text)) != sealed);
    REQUIRE_THROWS_AS(third.open(0, sealed), PeerUnreachable);
    REQUIRE_THROWS_AS(second.open(2, sealed), PeerUnreachable);
    REQUIRE_THROWS_AS(second.open(0, ByteView(sealed).first(5)), PeerUnreachable);
    sealed[9] ^= std::byte{1};
    REQUIRE_THROWS_AS(second.open(0, sealed), PeerUnreachable);
}

TEST_CASE("a locked secret opens only for its receiver") {
    const SecretReceiver receiver, other;
    const std::string locked = SecretReceiver::lock_for(receiver.public_key(), "the job key");
    REQUIRE(locked.find("job key") == std::string::npos);
    REQUIRE(receiver.unlock(locked) == "the job key");
    REQUIRE_THROWS(other.unlock(locked));
}

TEST_CASE("a stream gives the same frames however it is cut") {
    const std::vector<std::string> sent{"a", std::string(70'000, 'b'), "cd", std::string(4092, 'e')};
    ByteQueue stream;
    for (const std::string& text : sent) {
        const ByteView bytes = std::as_bytes(std::span(text));
        stream.append_frame({{&bytes, 1}, bytes.size()});
    }
    const std::size_t step = GENERATE(3, 4096, 1'000'000);
    BufferPool pool;
    FrameReader reader(1, 100'000, GENERATE(false, true) ? &pool : nullptr);
    std::vector<std::string> received;
    while (!stream.empty()) {
        const std::span<std::byte> room = reader.room();
        const std::size_t count = std::min({step, room.size(), stream.size()});
        std::memcpy(room.data(), stream.bytes().data(), count);
        stream.drop(count);
        reader.commit(count, [&](ByteView bytes) { received.emplace_back(text_of(bytes)); });
    }
    REQUIRE(received == sent);
}

TEST_CASE("control links share a packet that their sockets cannot take at once, and keep its place") {
    const std::string body(3'000'000, 'x');
    const ControlLink::Packet packet = ControlLink::packet(Control::gather, body);
    SocketPair sockets = socket_pair();
    ControlLink sender(1, Stream(std::move(sockets.first))), receiver(0, Stream(std::move(sockets.second)));
    sender.send(packet);
    sender.send(ControlLink::packet(Control::goodbye));
    REQUIRE(packet.use_count() == 2);
    std::vector<std::pair<Control, std::string>> heard;
    while (heard.size() < 2) {
        for (ControlLink* link : {&sender, &receiver})
            link->serve([&](Control kind, std::string_view text) { heard.emplace_back(kind, text); });
    }
    REQUIRE((heard == decltype(heard){{Control::gather, body}, {Control::goodbye, ""}}));
    REQUIRE(packet.use_count() == 1);
}

TEST_CASE("rank 0 stays here, and the other ranks take the hosts in turn") {
    REQUIRE(parse_hosts("a, me@b:2,") == Hosts{"a", "me@b", "me@b"});
    REQUIRE(parse_hosts("fd00::1,[fd00::2],me@[fd00::3]:2") == Hosts{"fd00::1", "fd00::2", "me@fd00::3", "me@fd00::3"});
    // Multicast numbers for documentation (RFC 5771): nothing has to be looked up, and no machine has them.
    const std::string a = "233.252.0.1", b = "me@233.252.0.2";
    REQUIRE(place_ranks(4, {a, b}) == Hosts{"", a, b, a});
    REQUIRE(place_ranks(4, {a, "localhost", b}) == Hosts{"", b, a, ""});
    REQUIRE(place_ranks(4, {"me@localhost", "127.0.1.1", "me@::1"}) == Hosts{"", "", "", ""});
    REQUIRE(ranks_for({a, b}) == 3);
    REQUIRE(ranks_for({a, "localhost"}) == 2);
    for (const char* bad : {"", "-oProxyCommand=x", "a;b", "$(a)", "a:0", "a:x", "a:4096,b", "[]", "[-a]", "[a", ":2"})
        REQUIRE_THROWS_AS(parse_hosts(bad), Error);
    REQUIRE_THROWS_WITH(place_ranks(max_ranks + 1, {}), ContainsSubstring("limit"));
}

TEST_CASE("a host file reads as people save it") {
    const test::TemporaryFolder folder;
    const std::string path = folder.path() / "hosts";
    const std::string end = GENERATE("\n", "\r\n", "\r");
    std::ofstream(path) << "\xEF\xBB\xBF# the cluster" << end << "a slots=2 max_slots=8" << end << end << "  b:2 # new"
                        << end << "fd00::1";
    REQUIRE(read_hostfile(path) == Hosts{"a", "a", "b", "b", "fd00::1"});
    std::ofstream(path) << "a" << end << "b slots=two" << end;
    REQUIRE_THROWS_WITH(read_hostfile(path), ContainsSubstring("hosts:2: \"two\""));
    std::ofstream(path) << "\xFF\xFE" << 'a' << '\0';
    REQUIRE_THROWS_WITH(read_hostfile(path), ContainsSubstring("UTF-8"));
    REQUIRE_THROWS_WITH(read_hostfile("/dev/zero"), ContainsSubstring("limit"));
}

TEST_CASE("addresses and node lists are parsed") {
    REQUIRE(tcp::Address::parse("[fd00::1]:80").host == "fd00::1");
    REQUIRE(tcp::Address::parse("node1:65535").text() == "node1:65535");
    for (const char* bad : {"node1", "node1:", ":80", "node1:0", "node1:65536", "node1:8x"})
        REQUIRE_THROWS_AS(tcp::Address::parse(bad), Error);
    REQUIRE(tcp::text_of(tcp::parse_addresses("[a]:1,[fe80::1%eth0]:2,a:1")) == "a:1,[fe80::1%eth0]:2");
    REQUIRE_THROWS_AS(tcp::parse_addresses("a:1,"), Error);
    REQUIRE_THROWS_WITH(tcp::interface_address("absent0"), ContainsSubstring("it has"));

    REQUIRE(first_slurm_node("n[03-07,9],m1") == "n03");
    REQUIRE(first_slurm_node("gpu-a,gpu-b") == "gpu-a");
    REQUIRE(first_slurm_node("r[1,2]-n[10-20]") == "r1-n10");
}

}  // namespace
}  // namespace fmsim::fm
