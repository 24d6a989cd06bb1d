// A folder of wheels, and the choice among them. One listing gives the names; a file is opened only when it
// is a torch about to be picked whose name does not say what it is built for, or a companion that may
// serve several releases of torch.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "wheels/fit.hpp"
#include "wheels/pairs.hpp"

namespace torch_env::wheels {

struct Selection {
    std::vector<const Wheel*> picked;   // torch and then its companions; empty if no torch fits
    std::vector<const Wheel*> fitting;  // every torch and companion that could be used, the best first
    std::map<const Wheel*, std::string> misfits;  // each completes "the file ..."
};

class Wheelhouse {
  public:
    struct Stranger {
        std::string file;
        std::string reason;
    };

    // `path` is a folder or one file. Only the names that start with `prefix` are read.
    static Result<Wheelhouse> read(const std::string& path, std::string_view prefix = "");

    const std::string& folder() const { return folder_; }
    std::string path_of(const Wheel& wheel) const;
    const std::vector<Wheel>& wheels() const { return wheels_; }
    const std::vector<Stranger>& strangers() const { return strangers_; }

    Selection select(const Wanted& wanted, const Pairs& pairs) const;

  private:
    std::string contents_misfit(const Wheel& torch, const Wanted& wanted) const;
    bool go_together(const Wheel& torch, const Wheel& companion, const Pairs& pairs) const;

    mutable std::map<std::string, std::string> required_torch_;  // by file, of those opened so far
    std::string folder_;
    std::vector<Wheel> wheels_;
    std::vector<Stranger> strangers_;
};

}  // namespace torch_env::wheels
