// Which torchvision, torchaudio and torch_npu go with which torch.
#pragma once

#include <map>
#include <string>

#include "core/lua.hpp"
#include "wheels/name.hpp"

namespace torch_env::wheels {

inline constexpr std::string_view npu_package = "torch-npu";

class Pairs {
  public:
    static Result<Pairs> read(Lua& lua);

    // The packages that are built for one release of torch.
    Strings companions() const;
    bool is_companion(const std::string& package) const;

    // Whether it may serve several releases of torch, so that its name does not tell which.
    bool is_stable(const Wheel& companion) const;

    // `required` is what the companion asks of torch's version, such as ">=2.14", or empty.
    bool go_together(const Wheel& torch, const Wheel& companion, const std::string& required) const;

    // The release of a companion that was made for this torch.
    std::optional<Version> release_for(const Wheel& torch, const std::string& package) const;

    // For a torch_npu. Empty, or completes "the file ...".
    std::string cann_misfit(const Wheel& wheel, const std::string& cann) const;

  private:
    struct Rule {
        std::map<std::string, std::pair<int, int>> series;
        std::map<std::string, std::string> exceptions;
        std::optional<Version> stable;
    };

    std::map<std::string, Rule> rules_;
    std::map<std::string, Strings> torch_npu_by_cann_;
};

}  // namespace torch_env::wheels
