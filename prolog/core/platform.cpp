#include "core/platform.hpp"

#include "core/text.hpp"

namespace torch_env {

std::string_view stack_name(Stack stack) {
    return stack_names.at(static_cast<std::size_t>(stack));
}

std::optional<Stack> parse_stack(std::string_view name) {
    for (std::size_t i = 0; i < stack_names.size(); ++i) {
        if (stack_names.at(i) == name) {
            return static_cast<Stack>(i);
        }
    }
    return std::nullopt;
}

std::string Platform::profile_name() const {
    if (stack == Stack::cuda) {
        return fmt::format("cu{}{}", version().part(0), version().part(1));
    }
    return fmt::format("{}{}", stack_name(stack), release);
}

}  // namespace torch_env
