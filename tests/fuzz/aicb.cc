// AICB's workloads, whole and behind the start of a header.
#include "tests/fuzz/schedule_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    for (const char* opening : {"", "MICRO\n1\n", "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 "}) {
        const std::string bytes = opening + std::string(data, data + size);
        fmsim::test::check_schedule([&](auto& warnings) {
            return fmsim::scenarios::import_schedule({"fuzz", bytes}, {.compute_scale = size % 2 ? 1 : 1e3}, warnings);
        });
    }
    return 0;
}
