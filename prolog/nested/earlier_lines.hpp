// What a script's earlier lines may have done by the time that a command runs, and so mended for it.
#pragma once

#include <functional>
#include <map>

#include "batch/fate.hpp"
#include "job/job.hpp"

namespace torch_env::nested {

class EarlierLines {
  public:
    // `judged` may change between questions.
    EarlierLines(const Job& script, const std::vector<batch::Judged>& judged)
        : script_(&script), judged_(&judged) {}

    // The file or the module that is missing.
    bool may_make(const Finding& finding, const Job& command);
    // Any other fault, by a Python program that installs, unpacks, or rewrites code or the script's settings.
    bool may_mend(const Finding& finding, const Job& command);

  private:
    // Whether a Python program that works and `fits` may run before it. Null is one that is not judged.
    bool follows_working(const Job& command, const std::function<bool(const Job*)>& fits) const;
    // Each answer takes a reading of the program's files.
    bool remembered(const Job& program, const std::string& question, const std::function<bool()>& ask);

    const Job* script_;
    const std::vector<batch::Judged>* judged_;
    std::map<std::pair<const Job*, std::string>, bool> answers_;
};

}  // namespace torch_env::nested
