#include "program/packages.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/files.hpp"
#include "program/install.hpp"
#include "program/requirements.hpp"

namespace torch_env::program {
namespace {

using Index = std::unordered_map<std::string, const Distribution*>;

Strings lines_of(const std::string& path, std::size_t limit = std::size_t{1} << 20U) {
    return split_lines(read_file(path, limit).value_or(""));
}

Strings header_values(const std::string& path, std::string_view key) {
    constexpr std::size_t longest_headers = std::size_t{128} << 10U;
    Strings values;
    for (const std::string& line : lines_of(path, longest_headers)) {
        if (line.empty()) {
            break;
        }
        if (line.starts_with(key)) {
            values.emplace_back(trim(line.substr(key.size())));
        }
    }
    return values;
}

// Those that hold on every platform and without extras.
Strings required_names(const Distribution& distribution) {
    Strings names;
    for (const Requirement& requirement : requirements_of(distribution)) {
        if (!requirement.is_extra) {
            names.push_back(requirement.name);
        }
    }
    return names;
}

// Many requirements serve one rare feature. A sound job must not pay for a trial import because of those.
bool imports_at_once(const std::string& folder, const Strings& listing, const std::string& requirement) {
    std::string module = replace_all(requirement == "pillow" ? "pil" : requirement, "python-", "");
    module = replace_all(module, "-", "_");
    const Strings spellings{module, module.starts_with("py") ? module.substr(2) : module};
    return requirement == "torch" || std::ranges::any_of(listing, [&](const std::string& entry) {
               const std::string text =
                   entry.ends_with(".py") ? "\n" + to_lower(read_file(join_path(folder, entry)).value_or(""))
                                          : "";
               return std::ranges::any_of(spellings, [&text](const std::string& name) {
                   return contains(text, "\nimport " + name) || contains(text, "\nfrom " + name);
               });
           });
}

void add_libraries(const std::string& folder, const Strings& listing, const Strings& suffixes,
                   Strings& files) {
    for (const std::string& entry : listing) {
        const std::size_t dot = entry.find('.');
        if (dot != std::string::npos && contains(suffixes, entry.substr(dot))) {
            files.push_back(join_path(folder, entry));
        }
    }
}

void add_extensions(const Strings& listing, const Distribution* distribution, const Strings& suffixes,
                    Import& import) {
    add_libraries(import.location, listing, suffixes, import.extensions);
    if (contains(listing, "lib")) {
        const std::string folder = import.location + "/lib";
        add_libraries(folder, names_in(folder), suffixes, import.extensions);
    }
    if (distribution == nullptr) {
        return;
    }
    Strings beside;
    for (const std::string& line : lines_of(distribution->metadata + "/RECORD")) {
        if (line.find(',') < line.find('/')) {
            beside.push_back(line.substr(0, line.find(',')));
        }
    }
    add_libraries(distribution->site, beside, suffixes, import.extensions);
}

// timm brings in torchvision, which must fit torch whether or not the script names it.
std::optional<Import> compiled_requirement(const Distribution& required, const Import& importer,
                                           const Strings& suffixes) {
    if (!contains(required_names(required), "torch")) {
        return std::nullopt;
    }
    const std::string name = replace_all(required.name, "-", "_");
    Import import{name, join_path(required.site, name), importer.certainty, importer.place, importer.modules};
    add_extensions(names_in(import.location), &required, suffixes, import);
    return import.extensions.empty() ? std::nullopt : std::optional(import);
}

void inspect_import(const Index& index, const Strings& suffixes, Import& import,
                    std::vector<Import>& indirect) {
    if (import.location.ends_with(".so")) {
        import.extensions = {import.location};
        return;
    }
    const auto found = index.find(normalise_name(import.name));
    const Distribution* distribution = found == index.end() ? nullptr : found->second;
    const Strings listing = names_in(import.location);
    if (import.name != "torch") {
        add_extensions(listing, distribution, suffixes, import);
    }
    const Strings requirements = distribution != nullptr ? required_names(*distribution) : Strings();
    for (const std::string& name : requirements) {
        const auto required = index.find(name);
        if (required == index.end()) {
            if (imports_at_once(import.location, listing, name)) {
                import.unmet.push_back(name);
            }
        } else if (name != "torch" && contains(requirements, "torch")) {
            if (auto compiled = compiled_requirement(*required->second, import, suffixes)) {
                indirect.push_back(*std::move(compiled));
            }
        }
    }
}

// The packages named under [torch.backends] in a distribution's entry points.
void add_backends(const Distribution& distribution, std::vector<Package>& backends) {
    bool is_in_group = false;
    for (const std::string& line : lines_of(distribution.metadata + "/entry_points.txt")) {
        if (line.starts_with('[')) {
            is_in_group = trim(line) == "[torch.backends]";
        } else if (is_in_group && contains(line, "=")) {
            const std::string object(trim(line.substr(line.find('=') + 1)));
            const std::string name = top_module(object);
            if (std::ranges::find(backends, name, &Package::name) == backends.end()) {
                backends.push_back({name, join_path(distribution.site, name)});
            }
        }
    }
}

// yaml comes from PyYAML.
const Distribution* distribution_of(const Interpreter& interpreter, const Import& import) {
    if (const Distribution* namesake = interpreter.distribution(import.name)) {
        return namesake;
    }
    const auto found = std::ranges::find_if(interpreter.distributions, [&](const Distribution& other) {
        const std::string record = '\n' + read_file(other.metadata + "/RECORD").value_or("");
        return contains(record, fmt::format("\n{}/", import.name)) ||
               contains(record, fmt::format("\n{}.", import.name));
    });
    return found == interpreter.distributions.end() ? nullptr : &*found;
}

// Whether `holds` for the distribution, or for one that it requires, however indirectly.
template <class Test>
bool any_required(const Interpreter& interpreter, const Distribution& first, const Test& holds) {
    std::vector<const Distribution*> reached{&first};
    for (std::size_t i = 0; i < reached.size(); ++i) {
        if (holds(*reached[i])) {
            return true;
        }
        for (const std::string& name : required_names(*reached[i])) {
            const Distribution* next = interpreter.distribution(name);
            if (next != nullptr && std::ranges::count(reached, next) == 0) {
                reached.push_back(next);
            }
        }
    }
    return false;
}

}  // namespace

Strings site_folders(const std::string& prefix) {
    Strings folders;
    for (const std::string& name : names_in(prefix + "/lib")) {
        const std::string library = fmt::format("{}/lib/{}", prefix, name);
        // conda adds a link python3.1 to its neighbour, for tools that misread 3.10.
        if (name.starts_with("python3") && !read_link(library).value_or("").starts_with("python3") &&
            is_directory(library + "/site-packages")) {
            folders.push_back(library + "/site-packages");
        }
    }
    return folders;
}

std::string normalise_name(std::string_view name) {
    return replace_all(replace_all(to_lower(name), "_", "-"), ".", "-");
}

std::string requirement_name(std::string_view requirement) {
    return normalise_name(requirement.substr(0, requirement.find_first_of(" ([<>=!~;")));
}

Distribution read_distribution(const std::string& site, const std::string& entry) {
    const Strings parts = split(entry.substr(0, entry.rfind('.')), '-');
    Distribution distribution{parts.empty() ? "" : normalise_name(parts[0]), parts.size() > 1 ? parts[1] : "",
                              site, join_path(site, entry)};
    if (distribution.version.empty()) {
        const Strings versions = header_values(distribution.metadata + "/PKG-INFO", "Version:");
        distribution.version = versions.empty() ? "" : versions.front();
    }
    return distribution;
}

bool may_bring_torch(const Interpreter& interpreter, const Import& import) {
    const Distribution* first = distribution_of(interpreter, import);
    // People seldom declare what their own packages need.
    if (first == nullptr || !exists(first->metadata + "/METADATA") || !is_from_index(interpreter, *first)) {
        return true;
    }
    const auto names_torch = [](const std::string& text) { return contains(to_lower(text), "torch"); };
    return any_required(interpreter, *first, [&](const Distribution& one) {
        // Extras count: transformers asks for torch only in one.
        return names_torch(one.name) ||
               std::ranges::any_of(header_values(one.metadata + "/METADATA", "Requires-Dist:"), names_torch);
    });
}

bool requires_torch(const Interpreter& interpreter, const Import& import) {
    const Distribution* first = distribution_of(interpreter, import);
    return first != nullptr &&
           any_required(interpreter, *first, [](const Distribution& one) { return one.name == "torch"; });
}

void inspect_packages(Interpreter& interpreter) {
    Index index;
    for (const Distribution& distribution : interpreter.distributions) {
        // Every known backend has torch in its name, and reading all entry points would cost a lookup each.
        if (index.emplace(distribution.name, &distribution).second && contains(distribution.name, "torch")) {
            add_backends(distribution, interpreter.backends);
        }
    }
    std::vector<Import> indirect;
    for (Import& import : interpreter.script.imports) {
        if (import.certainty != Certainty::guarded && !import.location.empty()) {
            inspect_import(index, interpreter.extension_suffixes, import, indirect);
        }
    }
    for (Import& import : indirect) {
        if (interpreter.script.import_of(import.name) == nullptr) {
            interpreter.script.imports.push_back(std::move(import));
        }
    }
}

}  // namespace torch_env::program
