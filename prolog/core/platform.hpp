// The accelerator stack that a profile declares.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/version.hpp"

namespace torch_env {

// Each but cpu has a node::Vendor. Vendors are listed in this order.
enum class Stack { cpu, cuda, rocm, cann };
inline constexpr std::array stack_names = {"cpu", "cuda", "rocm", "cann"};

std::string_view stack_name(Stack stack);
std::optional<Stack> parse_stack(std::string_view name);

struct Platform {
    Stack stack = Stack::cpu;
    std::string release;  // "12.1", "6.2", "8.0.rc1"; empty for cpu, and where it is not known

    Version version() const { return Version::parse(release).value_or(Version{}); }

    // The profile name that stands for it: cu121, rocm6.2, cann8.0.rc1, cpu.
    std::string profile_name() const;

    bool operator==(const Platform&) const = default;
};

}  // namespace torch_env
