#include "batch/syntax.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "batch/scanner.hpp"
#include "core/text.hpp"

namespace torch_env::batch {
namespace {

using Type = Statement::Type;

constexpr int longest_chain = 200;
constexpr std::array closers{"then", "elif", "else", "fi", "do", "done", "esac", "}"};

Word text_word(std::string text) {
    return {{{.text = std::move(text), .quoted = true}}};
}

Statement around(Type type, Statement first) {
    Statement outer{type, first.line};
    outer.parts.push_back(std::move(first));
    return outer;
}

class Parser {
  public:
    explicit Parser(std::string_view text) : in_(text, [this] { return list(); }) {}

    Statement script() {
        Statement all{Type::list, 1};
        int line = 1;
        try {
            for (skip_lines(); !in_.at_end(); skip_lines()) {
                line = in_.line();
                all.parts.push_back(item());
            }
        } catch (const SyntaxError&) {
            all.parts.push_back({Type::unreadable, line});
        }
        return all;
    }

  private:
    void skip_lines() {
        for (in_.skip_blanks(); in_.take("\n"); in_.skip_blanks()) {
            for (const auto& [end, strips_tabs] : std::exchange(documents_, {})) {
                for (bool found = false; !found && !in_.at_end();) {
                    const std::string line = in_.take_line();
                    found = line.substr(strips_tabs ? std::min(line.find_first_not_of('\t'), line.size())
                                                    : 0) == end;
                }
            }
        }
    }

    bool take_keyword(std::string_view keyword) {
        in_.skip_blanks();
        return in_.at_keyword(keyword) && in_.take(keyword);
    }

    bool take_operator(std::string_view text) {
        in_.skip_blanks();
        return in_.take(text);
    }

    bool at_closer() const {
        return in_.at_end() || in_.at(")") || in_.at(";;") ||
               std::ranges::any_of(closers, [this](const char* word) { return in_.at_keyword(word); });
    }

    Statement list() {
        Statement all{Type::list, in_.line()};
        for (skip_lines(); !at_closer(); skip_lines()) {
            all.parts.push_back(item());
        }
        return all;
    }

    Statement list_until(std::string_view keyword) {
        Statement all = list();
        require(take_keyword(keyword));
        return all;
    }

    Statement item() {
        Statement chain = pipeline();
        for (int length = 0; in_.at("&&") || in_.at("||"); ++length) {
            require(length < longest_chain);
            const Type type = in_.take("&&") ? Type::both : Type::either;
            in_.take(type == Type::either ? "||" : "");
            skip_lines();
            chain = around(type, std::move(chain));
            chain.parts.push_back(pipeline());
        }
        if (in_.take("&")) {
            return around(Type::background, std::move(chain));
        }
        require(at_closer() || in_.at("\n") || in_.take(";"));
        return chain;
    }

    Statement pipeline() {
        const Scanner::Nested nested(in_);
        if (take_keyword("!")) {
            return around(Type::negation, pipeline());
        }
        Statement pipe = around(Type::pipeline, command());
        while (!in_.at("||") && (in_.take("|&") || in_.take("|"))) {
            skip_lines();
            pipe.parts.push_back(command());
        }
        return pipe.parts.size() == 1 ? std::move(pipe.parts[0]) : std::move(pipe);
    }

    Statement command() {
        in_.skip_blanks();
        require(!at_closer());
        const int line = in_.line();
        Statement statement = compound();
        statement.line = line;
        while (redirection(statement)) {
        }
        return statement;
    }

    Statement compound() {
        if (in_.take("((")) {
            return arithmetic();
        }
        if (in_.take("(")) {
            Statement inner = around(Type::subshell, list());
            require(in_.take(")"));
            return inner;
        }
        if (take_keyword("{")) {
            return list_until("}");
        }
        if (take_keyword("if")) {
            return condition();
        }
        if (take_keyword("case")) {
            return choice();
        }
        if (take_keyword("for")) {
            return for_each();
        }
        if (take_keyword("while") || take_keyword("until")) {
            Statement loop = around(Type::loop, list_until("do"));
            loop.parts.push_back(list_until("done"));
            return loop;
        }
        if (take_keyword("function")) {
            in_.skip_blanks();
            return function(in_.word());
        }
        return in_.at_keyword("[[") ? double_brackets() : simple();
    }

    Statement arithmetic() {
        in_.skip_balanced('(', ')');
        in_.skip_balanced('(', ')');
        return {.words = {text_word("let")}};
    }

    Statement condition() {
        Statement statement{Type::condition};
        do {
            statement.parts.push_back(list_until("then"));
            statement.parts.push_back(list());
        } while (take_keyword("elif"));
        if (take_keyword("else")) {
            statement.parts.push_back(list());
        }
        require(take_keyword("fi"));
        return statement;
    }

    Statement choice() {
        in_.skip_blanks();
        Statement statement{.type = Type::choice, .words = {in_.word()}};
        skip_lines();
        require(take_keyword("in"));
        for (skip_lines(); !take_keyword("esac"); skip_lines()) {
            std::vector<Word> patterns;
            in_.take("(");
            do {
                in_.skip_blanks();
                patterns.push_back(in_.word());
            } while (take_operator("|"));
            require(in_.take(")"));
            statement.parts.push_back(list());
            statement.parts.back().words = std::move(patterns);
            in_.take(";;");
        }
        return statement;
    }

    Statement for_each() {
        Statement statement{Type::loop};
        if (take_operator("((")) {
            statement.parts.push_back(arithmetic());
        } else {
            statement.words = {in_.word()};
            skip_lines();
            statement.type = take_keyword("in") ? Type::for_each : Type::loop;
            for (in_.skip_blanks(); statement.type == Type::for_each && in_.at_word(); in_.skip_blanks()) {
                statement.words.push_back(in_.word());
            }
        }
        take_operator(";");
        skip_lines();
        require(take_keyword("do"));
        statement.parts.push_back(list_until("done"));
        return statement;
    }

    Statement function(Word name) {
        require(!take_operator("(") || take_operator(")"));
        skip_lines();
        const Scanner::Nested nested(in_);
        command();
        return {.type = Type::function, .words = {std::move(name)}};
    }

    // Inside, operators are words like any other.
    Statement double_brackets() {
        Statement statement;
        while (true) {
            const bool ended = in_.at_keyword("]]");
            if (in_.at_word()) {
                statement.words.push_back(in_.word());
            } else {
                const std::string symbol(1, in_.peek());
                require(!in_.at_end() && in_.take(symbol));
                statement.words.push_back(text_word(symbol));
            }
            if (ended) {
                return statement;
            }
            skip_lines();
        }
    }

    Statement simple() {
        Statement statement;
        bool redirected = false;
        while (true) {
            if (redirection(statement)) {
                redirected = true;
            } else if (in_.at_word()) {
                statement.words.push_back(in_.word());
            } else if (in_.at("(") && statement.words.size() == 1) {
                return function(statement.words[0]);
            } else {
                require(redirected || !statement.words.empty());
                return statement;
            }
        }
    }

    bool redirection(Statement& statement) {
        in_.skip_blanks();
        const std::string number(in_.peek() >= '0' && in_.peek() <= '9' ? 1 : 0, in_.peek());
        for (const std::string_view sign :
             {"<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", ">|", "<&", "<>", ">", "<"}) {
            if (!in_.at("<(") && !in_.at(">(") && in_.take(fmt::format("{}{}", number, sign))) {
                in_.skip_blanks();
                Word target = in_.word();
                if (sign == "<<" || sign == "<<-") {
                    documents_.emplace_back(target.literal(), sign == "<<-");
                }
                std::vector<Word>& files = contains(sign, ">") ? statement.outputs : statement.inputs;
                files.push_back(std::move(target));
                return true;
            }
        }
        return false;
    }

    Scanner in_;
    std::vector<std::pair<std::string, bool>> documents_;  // whose text starts on the next line
};

}  // namespace

Statement parse(std::string_view text) {
    return Parser(text).script();
}

}  // namespace torch_env::batch
