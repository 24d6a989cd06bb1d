// The accelerator stack that a profile declares, and what is known of each stack's software.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/version.hpp"

namespace torch_env {

// An open set: a vendor makes its own, as Stack("xpu"). Those named here have rules outside their folders.
class Stack {
  public:
    // The name is that of profiles, of site.lua's key and of JSON. Stacks are listed by place, then by name.
    constexpr explicit Stack(std::string_view name, int place = 100) noexcept : place_(place), name_(name) {}

    static const Stack cpu, cuda, rocm, cann;

    friend std::string_view stack_name(Stack stack) { return stack.name_; }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the comparison with 0 for a pointer
    std::strong_ordering operator<=>(const Stack&) const = default;

  private:
    int place_;
    std::string_view name_;
};

inline constexpr Stack Stack::cpu{"cpu", 0};
inline constexpr Stack Stack::cuda{"cuda", 1};
inline constexpr Stack Stack::rocm{"rocm", 2};
inline constexpr Stack Stack::cann{"cann", 3};

std::optional<Stack> parse_stack(std::string_view name);

// The values that torch/version.py sets.
using TorchVersion = std::map<std::string, std::string>;

// What does not apply is left out. Lists have spaces between their words.
struct ToolkitDeclaration {
    Stack stack = Stack::cpu;
    std::string_view title;  // ROCm
    // Lua patterns for what may follow the stack's name in a profile's.
    std::string_view releases = "%d+%.%d+ %d+%.%d+%.%d+";
    // Its wheels are labelled +xpu, with no release. The name alone is then a profile too, for any release.
    bool has_one_index = false;

    std::string_view modules;          // the names that its module goes by
    std::string_view runtime_library;  // which proves a module; it lies in ROOT/lib or ROOT/lib64
    std::string_view release_files;    // under ROOT; one has a line of `release_key` and the release
    std::string_view release_key;

    // Either torch is built for it, and sets this key in version.py,
    std::string_view version_key;
    std::string (*built_with)(const TorchVersion&) = nullptr;  // the release, if the key's value is not
    std::string_view torch_libraries;                          // in torch/lib; every build has the first
    std::string_view architectures_variable;                   // what torch compiles extensions for
    // or this distribution goes with a CPU build. The vendor's own checks then hold the two to the profile.
    std::string_view companion;
};

// Lives at namespace scope, beside the node::Vendor of its stack, and enters itself in the list.
struct Toolkit : ToolkitDeclaration {
    explicit Toolkit(const ToolkitDeclaration& declaration) noexcept;
    Toolkit(const Toolkit&) = delete;
    Toolkit& operator=(const Toolkit&) = delete;

    const Toolkit* const earlier;  // in the list
};

// By stack.
const std::vector<const Toolkit*>& all_toolkits();
// For Stack::cpu, everything is left out.
const ToolkitDeclaration& toolkit_of(Stack stack);

struct Platform {
    Stack stack = Stack::cpu;
    std::string release;  // "12.1", "6.2", "8.0.rc1"; empty for cpu, and where it is not known

    Version version() const { return Version::parse(release).value_or(Version{}); }

    // The profile name that stands for it: cu121, rocm6.2, cann8.0.rc1, cpu.
    std::string profile_name() const;
    // For people: ROCm 6.2.
    std::string title() const;
    // The stack that its torch is built for.
    Stack torch_stack() const { return toolkit_of(stack).companion.empty() ? stack : Stack::cpu; }
    // What follows + in the version of that torch, which is also the name of its index.
    std::string wheel_label() const;

    bool operator==(const Platform&) const = default;
};

}  // namespace torch_env
