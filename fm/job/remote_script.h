#pragma once

#include "fm/job/rank_command.h"

namespace fmsim::fm {

/// One word for a POSIX shell, whatever it holds, on one line. The shell has to set $newline.
std::string shell_word(std::string_view text);

/// The command line that runs the first line of its input as a script on `host`. Thus no process list shows the job
/// key, and no word of the user's meets the login shell, whose quoting may be csh's or fish's.
std::vector<std::string> ssh_command(const std::string& host);

/// That line, without its end. It starts the ranks. Each later line of the input names a signal for them, and the end
/// of the input kills them.
std::string remote_script(const std::string& host, const std::vector<RankCommand>& commands,
                          const Invitation& invitation, FolderNeed need);

}  // namespace fmsim::fm
