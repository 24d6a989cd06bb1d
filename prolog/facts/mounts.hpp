// Which files a node sees as this machine does. Nothing can be proved about a job from any others.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"

namespace torch_env::facts {

struct Mount {
    std::string point;
    std::string type;    // "link" for a symbolic link in /
    std::string source;  // without the server, whose name depends on the network that reaches it

    bool operator==(const Mount&) const = default;
};

using Mounts = std::vector<Mount>;

// From the text of /proc/self/mounts.
Mounts parse_mounts(std::string_view table);
Mounts own_mounts();

// Those that other machines can have too, less what an automounter happens to have mounted just now. An
// automounter's source becomes a digest of its map, or nothing if that does not settle what is mounted.
Mounts network_mounts(const Mounts& all);

class Sharing {
  public:
    // `declared` are the folders that the site says are the same everywhere.
    Sharing(Mounts here, Mounts there, Strings declared)
        : here_(std::move(here)),
          exported_here_(network_mounts(here_)),
          there_(std::move(there)),
          declared_(std::move(declared)) {}

    // Both as it is spelled and with its links resolved. It need not exist.
    bool has(const std::string& path) const;

  private:
    bool has_spelling(std::string path) const;

    Mounts here_;
    Mounts exported_here_;
    Mounts there_;
    Strings declared_;
};

}  // namespace torch_env::facts
