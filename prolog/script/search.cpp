#include "script/search.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace torch_env::script {
namespace {

bool may_change_by_itself(const Statement& statement, const std::function<bool(std::string_view)>& is_one) {
    const std::vector<Word>& words = statement.words;
    if (statement.type != Statement::Type::simple) {
        return statement.type == Statement::Type::unreadable;
    }
    const auto first = std::ranges::find_if(words, [](const Word& word) { return !as_assignment(word); });
    const std::string command = first == words.end() ? "" : first->literal();
    const auto names_one = [&](const Word& word) {
        const std::string text = outline(word) + ' ';
        // conda's compilers hand NAME,VALUE to a function that sets it.
        const std::size_t end = text.find_first_of(is_one_of(command, "unset read") ? " [" : "=+[,");
        return end != std::string::npos && is_name(text.substr(0, end)) && is_one(text.substr(0, end));
    };
    const auto assigns_one = [&](const Part& part) {
        return part.operation.ends_with('=') && is_one(part.text);
    };
    // As in `export $(cat .env)`.
    const auto names_any = [&command](const Word& word) {
        const bool is_output = has_part({word}, [](const Part& part) { return !part.commands.empty(); });
        return outline(word, '$') == "$" && (command == "export" || (command == "eval" && is_output));
    };
    std::string evaluated;
    for (auto word = command == "eval" ? first + 1 : words.end(); word != words.end(); ++word) {
        evaluated += outline(*word) + ' ';
    }
    const auto does_inside = [&](const Statement& inner) {
        return inner.type == Statement::Type::simple && may_change_by_itself(inner, is_one);
    };
    return is_one_of(command, "source . module ml cd pushd") || std::ranges::any_of(words, names_one) ||
           std::ranges::any_of(words, names_any) || has_part(words, assigns_one) ||
           (!evaluated.empty() && has_statement(parse(evaluated), does_inside));
}

}  // namespace

std::string outline(const Word& word, char letter) {
    std::string text;
    for (const Part& part : word.parts) {
        text += part.type == Part::Type::text ? part.text : std::string(1, letter);
    }
    return text;
}

bool has_part(const std::vector<Word>& words, const std::function<bool(const Part&)>& test) {
    return std::ranges::any_of(words, [&test](const Word& word) {
        return std::ranges::any_of(word.parts, [&test](const Part& part) {
            return test(part) || has_part(part.operands, test) || has_part(part.index, test);
        });
    });
}

bool has_statement(const Statement& statement, const StatementTest& test) {
    return test(statement) || std::ranges::any_of(statement.parts, [&test](const Statement& part) {
               return has_statement(part, test);
           });
}

bool has_statement_anywhere(const Statement& statement, const StatementTest& test) {
    return has_statement(statement, [&test](const Statement& own) {
        return test(own) || has_part(own.words, [&test](const Part& part) {
                   return !part.commands.empty() && has_statement_anywhere(part.commands[0], test);
               });
    });
}

bool reads_variable(const std::vector<Word>& words, std::string_view name) {
    return has_part(
        words, [name](const Part& part) { return part.type == Part::Type::variable && part.text == name; });
}

bool may_change(std::string_view text, const std::function<bool(std::string_view name)>& is_one) {
    return has_statement(parse(text),
                         [&](const Statement& statement) { return may_change_by_itself(statement, is_one); });
}

}  // namespace torch_env::script
