// How much of what a node will see can be seen from the submit host. What only this host lacks, or has, must
// not count. Each function gives a clause saying what may differ, or nothing.
#pragma once

#include "facts/kind.hpp"
#include "job/job.hpp"

namespace torch_env::submission {

// The modules in those folders of a MODULEPATH that `sharing` does not have.
Strings unshared_modules(const Strings& module_path, const facts::Sharing& sharing);

class SharedFiles {
  public:
    SharedFiles(const Job& here, const facts::Kind& kind);

    bool has_same_architecture() const { return same_architecture_; }
    bool shares(const std::string& path) const { return sharing_.has(path); }
    // Shared, or the operating system's on both.
    bool sees(const std::string& path) const { return first_unshared({path}, true).empty(); }

    // Shared, and no more than that.
    std::string doubt_about_places(const Strings& paths) const { return first_unshared(paths, false); }
    // Whether the node would read the script to the same effect.
    std::string doubt_about_reading(const Job& command, const batch::Reading& reading) const;
    // And come to the same interpreter, in the same environment.
    std::string doubt_about_program(const Job& command, const batch::Reading& reading) const;
    // And to the same torch.
    std::string doubt_about_torch(const Job& command) const;
    // And to the same script and packages.
    // The system's packages are not shared, but the facts may show that the node too lacks the module
    // `absent`.
    std::string doubt_about_imports(const Job& command, const std::optional<std::string>& absent = {}) const;
    // And to the same modules, and the same libraries in the folders that were searched.
    std::string doubt_about_libraries(const Job& command, const Strings& searched) const;

  private:
    std::string first_unshared(const Strings& paths, bool trusts_os) const;

    bool lacks_command(const std::string& folder, const program::Program& program) const;
    bool system_lacks_module(const std::string& module) const;
    bool has_nodes_modules(const Environment& environment) const;

    const Job& here_;
    const facts::Kind& kind_;
    facts::Sharing sharing_;
    bool same_architecture_;
    bool same_os_;
};

}  // namespace torch_env::submission
