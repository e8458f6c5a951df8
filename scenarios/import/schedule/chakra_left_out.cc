// Stands in for chakra_file.cc in a build without protozero.
#include "scenarios/import/schedule/chakra_file.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {

ChakraFile read_chakra_file(const ScheduleFile& file) {
    throw InputError({file.path}, "this fmsim was built without Chakra; install libprotozero-dev and build it again");
}

}  // namespace fmsim::scenarios
