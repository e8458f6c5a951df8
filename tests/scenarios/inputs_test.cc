// Where a scenario's files are read from, and who may read their copies.
#include "scenarios/load/file_snapshot.h"
#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;

std::string with_topology(const std::string& path) { return "topology: {file: '" + path + "'}\n"; }

TEST_CASE("an input knows who may read the original") {
    const Loader loader;
    const fs::path map = loader.write("maps/net.txt", "0 1\n");
    const auto readers_at = [&](int mode) {
        fs::permissions(map, static_cast<fs::perms>(mode));
        return static_cast<int>(loader.load(with_topology("maps/net.txt")).resolved.inputs.at(0).readers.of_file);
    };
    CHECK(readers_at(0600) == 0);
    CHECK(readers_at(0640) == 0040);
    CHECK(readers_at(0604) == 0);
    CHECK(readers_at(0666) == 0044);

    const fs::path link = map.parent_path().parent_path() / "link.txt";
    fs::create_symlink(map, link);
    fs::permissions(link.parent_path(), fs::perms{0755});
    const fs::perms above = scenarios::read_input(loader.write("beside", "")).readers.through_folders;
    for (const auto& [mode, admitted] : {std::pair{0711, 0044}, {0750, 0040}, {0744, 0}}) {
        fs::permissions(map.parent_path(), static_cast<fs::perms>(mode));
        CHECK(scenarios::read_input(link).readers.through_folders == (above & static_cast<fs::perms>(admitted)));
    }
}

TEST_CASE("a scenario is named after its file in UTF-8") {
    const Loader loader;
    CHECK(loader.load_file(loader.write("Z\xfcrich.yaml", chain)).name == "Zürich");
}

TEST_CASE("a stored scenario reads nothing outside its inputs") {
    const Loader loader;
    const fs::path outside = loader.write("outside/net.txt", "0 1\n");
    const fs::path inputs = loader.write("run/inputs/net.txt", "0 1\n").parent_path();
    const auto load = [&](const std::string& path) {
        return scenarios::load_stored_scenario(loader.write("run/scenario.yaml", with_topology(path)), loader.registry);
    };
    CHECK(load("inputs/net.txt").spec.links.size() == 1);
    for (const std::string path : {outside.c_str(), "../outside/net.txt", "inputs/../../outside/net.txt"})
        CHECK_THROWS_WITH(load(path), ContainsSubstring("is not among the scenario's inputs"));
    fs::create_symlink(outside, inputs / "link.txt");
    CHECK_THROWS_WITH(load("inputs/link.txt"), ContainsSubstring("is not a plain file in"));
    fs::remove_all(inputs);
    fs::create_directory_symlink(outside.parent_path(), inputs);
    CHECK_THROWS_WITH(load("inputs/net.txt"), ContainsSubstring("is not a plain file in"));
}

TEST_CASE("loads that share a snapshot see no later edit") {
    const Loader loader;
    loader.write("net.txt", "0 1\n");
    const fs::path file = loader.write("s.yaml", with_topology("net.txt"));
    scenarios::FileSnapshot snapshot;
    const auto first = scenarios::resolve_scenario(file, {}, loader.registry, &snapshot);
    loader.write("net.txt", "0 1\n1 2\n");
    fs::remove(file);
    const auto second = scenarios::load_scenario(file, {{{"seed", "2"}}}, loader.registry, &snapshot);
    CHECK(second.spec.seed == 2);
    CHECK(second.spec.links.size() == 1);
    CHECK(second.resolved.inputs.at(0).bytes == first.inputs.at(0).bytes);
}

}  // namespace
}  // namespace fmsim::test
