#include "core/platform.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace torch_env {
namespace {

const Toolkit* last_toolkit = nullptr;

}  // namespace

Toolkit::Toolkit(const ToolkitDeclaration& declaration) noexcept
    : ToolkitDeclaration(declaration), earlier(last_toolkit) {
    last_toolkit = this;
}

const std::vector<const Toolkit*>& all_toolkits() {
    static const std::vector<const Toolkit*> sorted = [] {
        std::vector<const Toolkit*> toolkits;
        for (const Toolkit* toolkit = last_toolkit; toolkit != nullptr; toolkit = toolkit->earlier) {
            toolkits.push_back(toolkit);
        }
        std::ranges::sort(toolkits, {}, &Toolkit::stack);
        return toolkits;
    }();
    return sorted;
}

const ToolkitDeclaration& toolkit_of(Stack stack) {
    static const ToolkitDeclaration none;
    const auto toolkit = std::ranges::find(all_toolkits(), stack, &Toolkit::stack);
    return toolkit == all_toolkits().end() ? none : **toolkit;
}

std::optional<Stack> parse_stack(std::string_view name) {
    for (const Toolkit* toolkit : all_toolkits()) {
        if (stack_name(toolkit->stack) == name) {
            return toolkit->stack;
        }
    }
    return name == stack_name(Stack::cpu) ? std::optional(Stack::cpu) : std::nullopt;
}

std::string Platform::profile_name() const {
    if (stack == Stack::cuda) {
        return fmt::format("cu{}{}", version().part(0), version().part(1));
    }
    return fmt::format("{}{}", stack_name(stack), release);
}

std::string Platform::title() const {
    return std::string(trim(fmt::format("{} {}", toolkit_of(stack).title, release)));
}

std::string Platform::wheel_label() const {
    const bool names_release = torch_stack() != Stack::cpu && !toolkit_of(stack).has_one_index;
    return names_release ? profile_name() : std::string(stack_name(torch_stack()));
}

}  // namespace torch_env
