#include "fm/job/control_groups.h"

#include <fstream>

namespace fmsim::fm {

std::vector<std::string> control_groups(const std::string& controller) {
    std::vector<std::string> folders;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string id, controllers, path;
         std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
        if (!controllers.empty() && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
            continue;
        // Every group above limits this one too, and a container sees its own as the root.
        for (path += '/'; path.find('/') != std::string::npos;) {
            path.erase(path.rfind('/'));
            folders.push_back("/sys/fs/cgroup/" + controllers + path);
        }
    }
    return folders;
}

}  // namespace fmsim::fm
