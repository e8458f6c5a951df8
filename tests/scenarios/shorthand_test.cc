// Includes and ranges of nodes, each against the scenario written out.
#include <fmt/format.h>

#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a scenario changes the keys of what it includes, and adds to its traffic") {
    const Loader loader;
    loader.write("shared/sizes.cdf", "100 0\n900 1\n");
    loader.write("shared/base.yaml",
                 "name: base\nduration: 1s\ntraffic: [{kind: flows, sizes: sizes.cdf, count: 5}]\n");
    loader.write("shared/fabric.yaml", R"(
include: base.yaml
defaults: {link: {rate: 1Gbps, delay: 5us, queue: {kind: red, min_threshold: 7p}}}
topology: {generator: fat-tree, k: 4}
record: {links: all}
variants: {slow: {defaults.link.rate: 1Mbps}}
)");
    const std::string own = R"(
include: [shared/fabric.yaml, shared/../shared/base.yaml]
defaults: {link: {delay: 9us, queue: {kind: codel}}}
topology: {k: 6}
record: null
traffic: [{kind: tcp, from: h0, to: h53}]
)";
    const scenarios::Scenario written_out = loader.load(R"(
duration: 1s
defaults: {link: {rate: 1Gbps, delay: 9us, queue: {kind: codel}}}
topology: {generator: fat-tree, k: 6}
traffic: [{kind: flows, sizes: shared/sizes.cdf, count: 5}, {kind: tcp, from: h0, to: h53}]
)");
    CHECK(loader.load(own).resolved.text == written_out.resolved.text);
    CHECK(profile_of(loader.load(own, {"variant=slow"}), 0).rate.bits_per_second == 1'000'000);
    CHECK(scenarios::variant_names(loader.write("s.yaml", own)) == std::vector<std::string>{"slow"});
    CHECK(loader.load("include: shared/fabric.yaml\n" + chain).spec.nodes.size() == 4);
    CHECK(loader.load("include: none.yaml\n", {"include=shared/fabric.yaml"}).spec.nodes.size() == 36);
}

TEST_CASE("a mistake in an include names its own file") {
    const Loader loader;
    loader.write("a.yaml", "include: b.yaml\n");
    loader.write("b.yaml", "\ninclude: a.yaml\n");
    loader.write("bad.yaml", "\ndefaults: {link: {delay: 5}}\n");
    loader.write("later.yaml", "version: 99\n");
    CHECK_THAT(loader.refusal("include: a.yaml\n"), ContainsSubstring("b.yaml:2:") && ContainsSubstring("in turn"));
    CHECK_THAT(loader.refusal("include: s.yaml\n"), ContainsSubstring("in turn"));
    CHECK_THAT(loader.refusal(chain + "include: bad.yaml\n"),
               ContainsSubstring("bad.yaml:2:") && ContainsSubstring("no unit"));
    CHECK_THAT(loader.refusal(chain + "include: later.yaml\n"), ContainsSubstring("later fmsim"));
    CHECK_THAT(loader.refusal("include: missing.yaml\n"),
               ContainsSubstring("s.yaml:1:") && ContainsSubstring("missing.yaml"));
    CHECK_THAT(loader.refusal(chain + "variants: {v: {include: a.yaml}}\nvariant: v\n"),
               ContainsSubstring("by a variant"));
}

TEST_CASE("an include leads no stored scenario out of its folder, and keeps a private part private") {
    const Loader loader;
    const fs::path part = loader.write("part.yaml", chain);
    const fs::path file = loader.write("s.yaml", "include: part.yaml\n");
    fs::permissions(file, fs::perms(0644));
    fs::permissions(part, fs::perms(0644));
    CHECK(loader.load_file(file).resolved.readers.of_file != fs::perms::none);
    fs::permissions(part, fs::perms(0600));
    CHECK(loader.load_file(file).resolved.readers.of_file == fs::perms::none);
    CHECK_THROWS_WITH(scenarios::load_stored_scenario(file, loader.registry), ContainsSubstring("stored scenario"));
}

TEST_CASE("a range stands for its nodes wherever a list of them can") {
    const Loader loader;
    const auto text = [](const char* hosts, const char* senders, const char* down, const char* switches) {
        return fmt::format(
            "topology: {{generator: fat-tree, k: 4}}\ntraffic:\n  - {{kind: permutation, size: 1KB, hosts: {}}}\n"
            "  - {{kind: incast, to: h0, size: 1KB, senders: {}}}\nevents: [{{at: 1ms, node_down: {}}}]\n"
            "overrides: [{{switches: {}, buffer: 1MB}}]\n",
            hosts, senders, down, switches);
    };
    CHECK(same_network(
        loader.load(text("h8..h11", "[h1, h9..10, h3..h3]", "core1..core2", "[edge0..edge1]")).spec,
        loader.load(text("[h8, h9, h10, h11]", "[h1, h9, h10, h3]", "[core1, core2]", "[edge0, edge1]")).spec));
    const auto refusal = [&](const char* hosts) { return loader.refusal(text(hosts, "2", "core0", "edge")); };
    CHECK_THAT(refusal("h14..h16"),
               ContainsSubstring("s.yaml:3:") && ContainsSubstring("\"h16\", which is not a node"));
    CHECK_THAT(refusal("h3..h1"), ContainsSubstring("lower number first"));
    CHECK_THAT(refusal("h0..edge3"), ContainsSubstring("more than their numbers"));
    CHECK_THAT(refusal("[h0..h3, h2]"), ContainsSubstring("already"));
    CHECK_THAT(refusal("h0..h18446744073709551615"), ContainsSubstring("limit"));
}

TEST_CASE("a range makes the nodes of a listed topology, unless a link has it as a name") {
    const Loader loader;
    const scenarios::Scenario made = loader.load(
        "topology: {hosts: n08..n10, switches: [a1..a3, s0..s1], links: "
        "[{between: [n09, a1..a3]}]}\nevents: [{at: 1s, node_down: a1..a3}]\n");
    std::vector<std::string_view> names;
    for (models::NodeId node = 0; node < made.node_names.size(); ++node) names.push_back(made.node_names[node]);
    CHECK(names == std::vector<std::string_view>{"n08", "n09", "n10", "a1..a3", "s0", "s1"});
    CHECK(made.spec.changes.size() == 1);
    CHECK_THAT(loader.refusal("topology: {hosts: [h0..h5, h5]}\n"), ContainsSubstring("another node"));
}

}  // namespace
}  // namespace fmsim::test
