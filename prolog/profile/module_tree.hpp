// The modulefiles under a MODULEPATH. Listing folders takes milliseconds where `module avail` takes longer
// than the load itself.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace torch_env::profile {

struct Modulefile {
    std::string name;  // cuda/12.1.1
    std::string file;
};

class ModuleTree {
  public:
    explicit ModuleTree(bool with_lua_files) : with_lua_files_(with_lua_files) {}

    // The first file for each name. Hidden modules are left out, as `module avail` leaves them out.
    std::vector<Modulefile> modules(const Strings& modulepath);

  private:
    void walk(const std::string& folder, const std::string& prefix, int depth,
              std::vector<Modulefile>& found) const;

    bool with_lua_files_;
    std::map<std::string, std::vector<Modulefile>> listed_;
};

}  // namespace torch_env::profile
