// A Chakra trace. The input is its files with "~~" between them; if the last begins with "{", it has the groups.
#include "tests/fuzz/schedule_checks.h"

using namespace fmsim::scenarios;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    std::vector<ScheduleFile> files;
    for (std::string_view rest(reinterpret_cast<const char*>(data), size);;) {
        const std::size_t end = rest.find("~~");
        files.push_back({"fuzz", rest.substr(0, end)});
        if (end == rest.npos) break;
        rest.remove_prefix(end + 2);
    }
    ScheduleOptions options;
    if (files.size() > 1 && files.back().bytes.starts_with('{')) {
        options.groups = files.back();
        files.pop_back();
    }
    // Ranks that do the same get past the pairing of collectives.
    if (files.size() == 1) files.assign(4, ScheduleFile(files[0]));
    if (files.size() == 4) options.dimensions = {2, 2};
    if (size % 2) options.flops = 1e12;
    fmsim::test::check_schedule([&](auto& warnings) { return import_chakra(files, options, warnings); });
    return 0;
}
