// GOAL as text and as binary, each behind its opening, and whatever else a schedule's file may be.
#include "tests/fuzz/schedule_checks.h"

using namespace std::string_literals;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    for (const std::string& opening : {""s, "num_ranks 2 rank 0 {\n"s, "\x7f\x10\0\0\0\0\0\0"s}) {
        const std::string bytes = opening + std::string(data, data + size);
        fmsim::test::check_schedule([&](auto& warnings) {
            return fmsim::scenarios::import_schedule({"fuzz", bytes}, {.eager_limit = size % 2 * 100}, warnings);
        });
    }
    return 0;
}
