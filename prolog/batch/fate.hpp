// Whether a script is doomed on every way through it, once its commands have been judged.
#pragma once

#include "batch/reading.hpp"

namespace torch_env::batch {

// One of Reading::commands. The default is for one that has not been judged.
struct Judged {
    enum class Fault {
        none,
        flawed,  // it runs, but not as the profile declares
        fails,
    };
    // What it is there for.
    enum class Work {
        none,  // it only prints
        plain,
        torch,
    };
    Fault fault = Fault::none;
    Work work = Work::torch;
    bool is_snippet = false;     // code on the command line: a banner, or a question that the script asks
    bool is_launcher = false;    // so only other work with torch can stand in for it
    bool is_viewer = false;      // so it makes nothing that a later command could import
    bool imports_torch = false;  // or tries to, so even what it prints may be what the job is for
};

// A way is doomed if a faulty command is on it, and either the script fails or nothing else does the work.
// One on which the script just gives up, or does no work after a mishap, counts neither way.
bool is_doomed(const Reading& reading, const std::vector<Judged>& commands);

// Whether some way gets to a command that works, or may, and that is more than a question.
bool does_any_work(const Reading& reading, const std::vector<Judged>& commands);

// Whether the command is run if no sound command fails, questions get their answers, and files stay as they
// are.
bool is_expected(const Reading& reading, const std::vector<Judged>& commands, std::size_t index);

// Whether it has no use for torch, and runs only once the job's work with torch may be done, as a plot does.
bool is_afterthought(const Reading& reading, const std::vector<Judged>& commands, std::size_t index);

// Whether the script may end well without it.
bool may_be_skipped(const Reading& reading, std::size_t index);

// Whether no way through the script does any work or ends well, and one fails with this mistake as its last.
bool ends_job(const Reading& reading, const std::vector<Judged>& commands, std::size_t mistake);

// Whether the script may end well without starting that one of Reading::other_programs.
bool may_be_left_out(const Reading& reading, std::size_t program);

// The same, without meeting that mistake.
bool may_be_avoided(const Reading& reading, std::size_t mistake);

}  // namespace torch_env::batch
