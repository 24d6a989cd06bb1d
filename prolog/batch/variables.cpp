#include "batch/variables.hpp"

#include <algorithm>

namespace torch_env::batch {
namespace {

constexpr std::size_t longest_value = std::size_t{1} << 17U;
constexpr std::size_t longest_name = 256;  // what is kept of a longer one, so that NAME= survives

// Sites' prologs set these on the node, some of them after our last look.
bool is_set_by_node(const std::string& name) {
    const Strings words = split(name, '_');
    return contains(name, "TMP") || contains(words, "TEMP") || contains(words, "LOCAL") ||
           contains(name, "LOCALSCRATCH") || contains(name, "LSCRATCH") || contains(name, "JOBSCRATCH") ||
           name == "HOSTNAME";
}

bool is_set_by_slurm(const std::string& name) {
    return name.starts_with("SLURM") || name.ends_with("_VISIBLE_DEVICES");
}

class Expander {
  public:
    Expander(const Variables& variables, const Substitute& substitute, bool splits)
        : variables_(variables), substitute_(substitute), splits_(splits) {}

    Strings expand(const Word& word) {
        for (const Part& part : word.parts) {
            add(part);
        }
        return std::move(fields_);
    }

  private:
    void append(std::string_view text) {
        if (!is_open_) {
            fields_.emplace_back();
        }
        is_open_ = true;
        fields_.back() += text;
        if (fields_.back().size() > longest_value) {
            fields_.back() = fmt::format("{}{}", fields_.back().substr(0, longest_name), unknown);
        }
    }

    void append_value(std::string_view text, bool quoted, bool is_literal = false) {
        if (quoted) {
            return append(text);
        }
        for (std::size_t at = 0; at < text.size(); ++at) {
            const char letter = text[at];
            // In an assignment also after `=` and `:`, but the operator `=~` is no assignment.
            const bool starts_path =
                !is_open_ || (!splits_ && fields_.back() != "=" &&
                              (fields_.back().ends_with(':') || fields_.back().ends_with('=')));
            const bool opens_pattern = (letter == '[' && contains(text.substr(at), "]")) ||
                                       (letter == '{' && is_literal && text != "{}");
            if (splits_ && (letter == ' ' || letter == '\t' || letter == '\n')) {
                is_open_ = false;
            } else if (letter == '~' && is_literal && starts_path) {
                const bool is_own = at + 1 == text.size() || text[at + 1] == '/';
                append(is_own ? variables_.find("HOME").value_or("") : std::string(unknown));
            } else {
                append(splits_ && (letter == '*' || letter == '?' || opens_pattern) ? unknown
                                                                                    : text.substr(at, 1));
            }
        }
    }

    void add_variable(const Part& part) {
        if (part.text == "@" && part.operation.empty() && splits_ && !variables_.arguments.empty()) {
            for (std::size_t index = 1; index < variables_.arguments.size(); ++index) {
                is_open_ = is_open_ && index == 1;
                append_value(variables_.arguments[index], part.quoted);
            }
            return;
        }
        const auto value = variables_.find(part.text, !part.operation.empty());
        const bool has_value = value && !(value->empty() && part.operation.starts_with(':'));
        if (part.operation.empty() || value == unknown || (has_value && part.operation.ends_with('-'))) {
            return append_value(value.value_or(""), part.quoted);
        }
        append_value("", part.quoted);
        if (has_value == part.operation.ends_with('+')) {
            for (const Part& inner : part.operand) {
                add(inner);
            }
        }
    }

    void add(const Part& part) {
        switch (part.type) {
            case Part::Type::text:
                return append_value(part.text, part.quoted, true);
            case Part::Type::variable:
                return add_variable(part);
            case Part::Type::command:
                return append_value(substitute_(part.commands.front()), part.quoted);
            default:
                // One that assigns is a command that we cannot read.
                return append(part.text.empty() ? std::string(unknown)
                                                : substitute_({Statement::Type::unreadable}));
        }
    }

    const Variables& variables_;
    const Substitute& substitute_;
    bool splits_;
    Strings fields_;
    bool is_open_ = false;
};

}  // namespace

bool is_known(std::string_view text) {
    return !contains(text, unknown);
}

bool steers_python(std::string_view name) {
    const auto starts_it = [name](const std::string& start) { return name.starts_with(start); };
    return is_one_of(name, "PATH HOME IFS CDPATH BASH_ENV VIRTUAL_ENV SLURM_EXPORT_ENV") ||
           std::ranges::any_of(
               split("LD_ PYTHON EBPYTHON PYENV CONDA MAMBA MODULE LMOD HSA_OVERRIDE GLIBC_", ' '),
               starts_it);
}

std::optional<std::string> Variables::find(const std::string& name, bool has_default) const {
    if (const auto number = parse_integer(name); number && !arguments.empty()) {
        const auto index = static_cast<std::size_t>(*number);
        return index < arguments.size() ? std::optional(arguments[index]) : std::nullopt;
    }
    if (const auto found = local_.find(name); found != local_.end()) {
        return found->second;
    }
    if (settled_.contains(name)) {
        return exported.find(name);
    }
    if (is_set_by_node(name) || (!on_node_ && is_set_by_slurm(name) && name != "SLURM_SUBMIT_DIR")) {
        return std::string(unknown);
    }
    // One that is unset here may be the shell's own, or come from a prolog.
    const bool is_truly_unset =
        is_name(name) && !name.starts_with("BASH") && (has_default || steers_python(name));
    return exported.has(name) || is_truly_unset ? exported.find(name) : std::string(unknown);
}

void Variables::set(const std::string& name, const std::string& text) {
    const std::string value = text.size() > longest_value ? std::string(unknown) : text;
    settled_.insert(name);
    if (exported.has(name) || to_export_.contains(name)) {
        exported.set(name, value);
    } else {
        local_[name] = value;
    }
}

void Variables::mark_exported(const std::string& name) {
    to_export_.insert(name);
    if (const auto entry = local_.extract(name)) {
        exported.set(name, entry.mapped());
    }
}

void Variables::unset(const std::string& name) {
    settled_.insert(name);
    to_export_.erase(name);
    local_.erase(name);
    exported.unset(name);
}

Variables Variables::for_child(bool through_srun) const {
    Variables child(exported, on_node_ && !through_srun);
    for (const std::string& name : settled_) {
        if (!is_set_by_slurm(name)) {
            child.settled_.insert(name);
        }
    }
    return child;
}

Strings expand_fields(const Word& word, const Variables& variables, const Substitute& substitute) {
    return Expander(variables, substitute, true).expand(word);
}

std::string expand_text(const Word& word, const Variables& variables, const Substitute& substitute) {
    return join(Expander(variables, substitute, false).expand(word), "");
}

}  // namespace torch_env::batch
