#include "report/discreet.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/secrets.hpp"

namespace torch_env::report {
namespace {

constexpr const char* between_words = " \t\r\n\"'`,;:=&?()[]{}<>\\";
// A value may have colons and equals signs in it.
constexpr const char* after_value = " \t\r\n\"'`,;&()[]{}<>\\";

bool has_one_of(std::string_view word, const char* letters) {
    return word.find_first_of(letters) != std::string_view::npos;
}

// `gap` stands between the two. After a bare space or a colon, most words are prose.
bool is_labelled(std::string_view label, std::string_view gap, std::string_view value) {
    static const Strings endings =
        split("token key secret password passwd passphrase pass credential signature sig auth", ' ');
    const std::string name = to_lower(label);
    if (value.starts_with('$') || value.starts_with('-') || has_one_of(gap, "\r\n;&")) {
        return false;
    }
    if (name == "bearer" || name == "basic") {
        return value.size() >= 16;
    }
    const bool is_given = contains(gap, "=") || name.starts_with("--") ||
                          (contains(gap, ":") && has_one_of(value, "0123456789"));
    return is_given &&
           std::ranges::any_of(endings, [&name](const std::string& end) { return name.ends_with(end); });
}

// The tokens of the usual services. A long name in lower case is a function's, as hf_hub_download is.
bool has_shape_of_token(std::string_view word) {
    static const Strings starts = split("hf_ ghp_ gho_ ghs_ github_pat_ glpat- sk- wandb_v1_ AKIA eyJ", ' ');
    if (word.size() >= 32 && word.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
        return true;
    }
    return word.size() >= 20 && to_lower(word) != word &&
           std::ranges::any_of(starts, [word](const std::string& start) { return word.starts_with(start); });
}

std::vector<Environment> secrets_in(std::string_view text) {
    std::vector<Environment> secrets;
    std::string_view label;
    for (std::size_t end = 0, start = text.find_first_not_of(between_words); start != std::string_view::npos;
         start = text.find_first_not_of(between_words, end)) {
        const std::string_view gap = text.substr(end, start - end);
        end = std::min(text.find_first_of(between_words, start), text.size());
        const std::string_view word = text.substr(start, end - start);
        if (is_labelled(label, gap, word) || has_shape_of_token(word)) {
            const char* const ends = gap.ends_with('\'') ? "'\n" : gap.ends_with('"') ? "\"\n" : after_value;
            const std::string_view value = text.substr(start, text.find_first_of(ends, start) - start);
            secrets.emplace_back().set("SECRET", value);
        }
        label = word;
    }
    return secrets;
}

}  // namespace

Discreet::Discreet(std::vector<Environment> variables, std::string_view typed)
    : variables_(std::move(variables)) {
    std::ranges::copy(secrets_in(typed), std::back_inserter(variables_));
}

std::string Discreet::text(std::string text) const {
    for (const Environment& known : variables_) {
        text = without_secrets(std::move(text), known);
    }
    for (const Environment& seen : secrets_in(text)) {
        text = without_secrets(std::move(text), seen);
    }
    return text;
}

Json Discreet::document(Json document) const {
    if (document.is_string()) {
        return text(document.get<std::string>());
    }
    if (document.is_structured()) {
        for (Json& part : document) {
            part = this->document(std::move(part));
        }
    }
    return document;
}

}  // namespace torch_env::report
