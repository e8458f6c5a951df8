#include "scenarios/import/schedule/schedule.h"

#include "scenarios/import/schedule/dry_run.h"
#include "scenarios/import/schedule/formats.h"
#include "scenarios/import/schedule/gzip.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {

ImportedSchedule import_schedule(const ScheduleFile& file, const ScheduleOptions& options,
                                 std::vector<std::string>& warnings) {
    for (const auto& [key, is_given] : {std::pair{"groups", options.groups.has_value()},
                                        {"flops", options.flops.has_value()},
                                        {"memory_bandwidth", options.memory_bandwidth.has_value()},
                                        {"dimensions", !options.dimensions.empty()}}) {
        if (is_given) throw models::KeyError(key, "applies only to a Chakra trace");
    }
    ScheduleBuilder builder(options, warnings);
    std::string storage;
    const std::string_view bytes = unpacked(file, storage);
    if (is_goal_binary(bytes)) {
        read_goal_binary({file.path, bytes}, builder);
    } else if (const std::string_view text = plain_text(file.path, bytes); is_aicb(text)) {
        if (options.eager_limit) throw models::KeyError("eager_limit", "applies only to GOAL");
        // All GPUs go through the same list, so none can wait for another for ever.
        read_aicb({file.path, text}, builder);
        return std::move(builder.schedule);
    } else {
        read_goal_text({file.path, text}, builder);
    }
    dry_run(builder);
    return std::move(builder.schedule);
}

}  // namespace fmsim::scenarios
