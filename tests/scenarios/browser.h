// A report in a real browser.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "scenarios/text/files.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace fmsim::test {

/// The text that Chromium shows for the page, after report_probe.html has tried it. Nothing without Chromium.
inline std::optional<std::string> shown_text(const std::filesystem::path& page, const std::filesystem::path& scratch,
                                             int width_px = 1366) {
    using scenarios::read_file;
    if (std::system("command -v chromium >/dev/null") != 0) {
        skip("chromium is not on PATH");
        return std::nullopt;
    }
    std::ofstream(scratch / "probed.html")
        << read_file(page) << read_file(FMSIM_SOURCE_DIR "/tests/scenarios/report_probe.html");
    ::setenv("SCRATCH", scratch.c_str(), 1);
    const std::string command = fmt::format(
        "cd \"$SCRATCH\" && timeout 200 chromium --headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync --user-data-dir=profile {} "
        "--window-size={},900 --enable-logging=stderr --virtual-time-budget=10000 --dump-dom probed.html >dom 2>log",
        ::geteuid() == 0 ? "--no-sandbox" : "", width_px);
    const int status = std::system(command.c_str());
    const std::string log = read_file(scratch / "log");
    INFO(log);
    REQUIRE(status == 0);
    CHECK_THAT(log, !ContainsSubstring(":CONSOLE"));
    return read_file(scratch / "dom");
}

}  // namespace fmsim::test
