#include "program/snippet.hpp"

#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "program/well_known.hpp"

namespace torch_env::program {
namespace {

// What banners and tests call, and the keywords that a bracket may follow.
constexpr std::string_view harmless =
    "print pprint exit SystemExit format join split strip len str repr int float bool round min max sum "
    "sorted "
    "list range enumerate type hasattr getattr items keys get safe_load read open version python_version "
    "platform uname getenv getcwd exists cpu_count socket bind getsockname close gethostname gethostbyname "
    "randint choice choices uuid4 generate_id device device_count current_device mem_get_info get_arch_list "
    "get_num_threads devices tensor zeros ones rand randn cuda to if else elif and or not in for assert "
    "except";

// Any module that is neither here nor well known may be the user's, and do its work as it is imported.
constexpr std::string_view standard_modules = "sys os platform socket json random string uuid time re";

bool is_of_name(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// The same code with no comments, and with nothing between quotes but the fields of an f-string.
std::string without_prose(std::string_view code) {
    std::string bare;
    std::string_view quote;
    bool has_fields = false;
    int open_fields = 0;
    for (std::size_t at = 0; at < code.size(); ++at) {
        const char letter = code[at];
        if (quote.empty() && letter == '#') {
            at = std::min(code.find('\n', at), code.size()) - 1;
        } else if (quote.empty() && (letter == '\'' || letter == '"')) {
            quote = code.substr(at, code.substr(at, 3) == std::string(3, letter) ? 3 : 1);
            const std::string before =
                to_lower(bare.substr(bare.size() - std::min<std::size_t>(2, bare.size())));
            has_fields = before.ends_with('f') || before == "fr";
            at += quote.size() - 1;
            bare += '"';
        } else if (quote.empty()) {
            bare += letter;
        } else if (open_fields > 0 || (has_fields && letter == '{')) {
            open_fields += letter == '{' ? 1 : letter == '}' ? -1 : 0;
            bare += letter;
        } else if (letter == '\\' && code.substr(at + 1, 1) != "{") {
            ++at;
        } else if (code.substr(at).starts_with(quote)) {
            at += quote.size() - 1;
            quote = {};
        }
    }
    return bare;
}

// Each name in the code, with a "(" if it is called.
Strings names_in(const std::string& code) {
    Strings names{""};
    for (const char letter : code) {
        if (is_of_name(letter) || letter == '(') {
            names.back() += letter;
        }
        if (!is_of_name(letter) && !names.back().empty()) {
            names.emplace_back();
        }
    }
    return names;
}

bool is_harmless_call(const std::string& name) {
    return name.empty() || is_one_of(name, harmless) || name.starts_with("is_") ||
           name.starts_with("get_device_") || name.ends_with("Error");
}

bool imports_unknown_module(const std::string& statement) {
    const std::size_t import = statement.find("import ");
    const std::size_t from = statement.find("from ");
    if (import == std::string::npos) {
        return false;
    }
    const Strings modules =
        from < import ? Strings{statement.substr(from + 5)} : split(statement.substr(import + 7), ',');
    return std::ranges::any_of(modules, [](const std::string& module) {
        const std::string name = names_in(module)[0];
        return !is_one_of(name, standard_modules) && !is_well_known_module(name);
    });
}

}  // namespace

bool only_reports(const std::string& code) {
    const std::string bare = replace_all(replace_all(without_prose(code), " (", "("), "json.load(", "str(");
    const Strings names = names_in(bare);
    const auto may_work = [](const std::string& name) {
        return name.ends_with('(') && !is_harmless_call(name.substr(0, name.size() - 1));
    };
    const auto reports = [](const std::string& name) {
        return is_one_of(name, "print( exit( assert assert( raise");
    };
    const auto mentions = [&code](const std::string& text) { return contains(code, text); };
    const bool calls_nameless = contains(bare, ")(") || contains(bare, "](");
    const bool opens_to_write =
        contains(names, "open(") && std::ranges::any_of(split("'w \"w 'a \"a 'x \"x + mode", ' '), mentions);
    return std::ranges::any_of(names, reports) && !calls_nameless && !opens_to_write &&
           std::ranges::none_of(names, may_work) &&
           std::ranges::none_of(split(replace_all(bare, ";", "\n"), '\n'), imports_unknown_module);
}

}  // namespace torch_env::program
