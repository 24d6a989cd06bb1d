#include "script/scanner.hpp"

#include <algorithm>
#include <cctype>

namespace torch_env::script {
namespace {

bool is_in(char letter, std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
}

bool ends_word(char letter) {
    return is_in(letter, " \t\n;&|<>()");
}

bool is_name_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_bare(const Part& part) {
    return part.type == Part::Type::text && !part.quoted;
}

// What lies between two places in a word, each a part and an offset in its text.
using Spot = std::pair<std::size_t, std::size_t>;
Word between(const Word& word, Spot first, Spot last) {
    Word piece;
    for (std::size_t index = first.first; index <= last.first && index < word.parts.size(); ++index) {
        Part& part = piece.parts.emplace_back(word.parts[index]);
        part.text.erase(index == last.first ? last.second : part.text.size());
        part.text.erase(0, index == first.first ? first.second : 0);
        if (is_bare(part) && part.text.empty()) {
            piece.parts.pop_back();
        }
    }
    return piece;
}

}  // namespace

bool is_name(std::string_view text) {
    return !text.empty() && !is_in(text[0], "0123456789") && std::ranges::all_of(text, is_name_letter);
}

bool is_unary_sign(const Word& word) {
    const std::string text = word.parts.size() == 1 && !word.parts[0].quoted ? word.literal() : "";
    return text.size() == 2 && text[0] == '-' && is_name(text.substr(1));
}

std::string Word::literal() const {
    std::string text;
    for (const Part& part : parts) {
        if (part.type != Part::Type::text) {
            return "";
        }
        text += part.text;
    }
    return text;
}

std::optional<Assignment> as_assignment(const Word& word, bool in_array) {
    if (word.parts.empty() || !is_bare(word.parts[0])) {
        return std::nullopt;
    }
    const std::string& first = word.parts[0].text;
    Spot spot{0, first.find_first_of("=+[")};
    if (spot.second == std::string::npos ||
        (in_array ? !first.starts_with('[') : !is_name(first.substr(0, spot.second)))) {
        return std::nullopt;
    }
    Assignment assignment{first.substr(0, spot.second)};
    if (first[spot.second] == '[') {
        const Spot start{0, spot.second + 1};
        for (spot.second = std::string::npos; spot.first < word.parts.size(); ++spot.first) {
            const Part& part = word.parts[spot.first];
            spot.second = is_bare(part) ? std::min(part.text.find("]="), part.text.find("]+=")) : spot.second;
            if (spot.second != std::string::npos) {
                break;
            }
        }
        if (spot.second == std::string::npos) {
            return std::nullopt;
        }
        assignment.index = between(word, start, spot);
        ++spot.second;
    }
    const std::string_view sign = std::string_view(word.parts[spot.first].text).substr(spot.second);
    assignment.appends = sign.starts_with("+=");
    if (!assignment.appends && !sign.starts_with('=')) {
        return std::nullopt;
    }
    spot.second += assignment.appends ? 2 : 1;
    assignment.value = between(word, spot, {word.parts.size(), 0});
    return assignment;
}

Scanner::Nested::Nested(Grammar& grammar) : grammar_(grammar) {
    grammar_.is_past_limit = grammar_.is_past_limit || grammar_.depth >= Grammar::deepest_nesting;
    require(grammar_.depth < Grammar::deepest_nesting);
    ++grammar_.depth;
}

void Scanner::spend() {
    grammar_.is_past_limit = grammar_.is_past_limit || grammar_.pieces >= Grammar::most_pieces;
    require(grammar_.pieces++ < Grammar::most_pieces);
}

char Scanner::next() {
    require(!at_end());
    line_ += counts_lines_ && text_[position_] == '\n' ? 1 : 0;
    return text_[position_++];
}

bool Scanner::take(std::string_view text) {
    const bool found = at(text);
    for (std::size_t count = found ? text.size() : 0; count > 0; --count) {
        next();
    }
    return found;
}

bool Scanner::at_word() const {
    return !ends_word(peek()) || at("<(") || at(">(");
}

bool Scanner::at_keyword(std::string_view keyword) const {
    return at(keyword) && ends_word(peek(keyword.size()));
}

void Scanner::skip_blanks() {
    while (take(" ") || take("\t") || take("\\\n")) {
    }
    if (peek() == '#') {
        position_ = std::min(text_.find('\n', position_), text_.size());
    }
}

std::string Scanner::take_line() {
    const std::size_t start = position_;
    position_ = std::min(text_.find('\n', start), text_.size());
    std::string line(text_.substr(start, position_ - start));
    take("\n");
    return line;
}

void Scanner::add_text(Word& word, std::string_view text, bool quoted) {
    std::vector<Part>& parts = word.parts;
    if (parts.empty() || parts.back().type != Part::Type::text || parts.back().quoted != quoted) {
        spend();
        parts.push_back({.quoted = quoted});
    }
    parts.back().text += text;
}

Word Scanner::read_until(std::string_view ends, bool quoted) {
    Word word;
    while (at_end() || !is_in(peek(), ends)) {
        read_piece(word, quoted);
    }
    return word;
}

Word Scanner::expression(std::string_view ends) {
    Word word;
    for (int depth = 0; depth > 0 || at_end() || !is_in(peek(), ends);) {
        depth += is_in(peek(), "([") ? 1 : is_in(peek(), ")]") ? -1 : 0;
        read_piece(word, peek() != '\'');
    }
    return word;
}

Word Scanner::regular_expression() {
    Word word;
    for (int depth = 0; depth > 0 || at_word() || at("(") || at("|");) {
        depth += at("(") ? 1 : at(")") ? -1 : 0;
        read_piece(word, false);
    }
    return word;
}

Word Scanner::document() {
    Word word;
    while (!at_end()) {
        if (at("\"") || at("\\\"")) {
            add_text(word, std::string(1, next()), true);
        } else {
            read_piece(word, true);
        }
    }
    return word;
}

std::string Scanner::read_name(bool in_braces) {
    if (is_in(peek(), in_braces ? "@*#?-$!" : "0123456789@*#?-$!")) {
        return {next()};
    }
    std::string name;
    while (is_name_letter(peek())) {
        name += next();
    }
    return name;
}

Part Scanner::read_braces(bool quoted) {
    Part part{Part::Type::variable, quoted};
    part.prefix = is_in(peek(), "#!") && (is_name_letter(peek(1)) || is_in(peek(1), "@*#")) ? next() : '\0';
    part.text = read_name(true);
    if (take("[")) {
        part.index.push_back(expression("]"));
        next();
    }
    for (const char* operation : {":-", "-", ":+", "+", ":=", "=", ":?", "?", "##", "#", "%%", "%"}) {
        part.operation = part.operation.empty() && take(operation) ? operation : part.operation;
    }
    const bool is_posix = part.index.empty() && part.prefix != '!' && (at("}") || !part.operation.empty());
    // Another shell's form is an error only if it is reached, and activate scripts have branches with such.
    if (part.text.empty() || !(grammar_.is_bash || is_posix)) {
        read_until("}", quoted);
        next();
        return {.type = Part::Type::command,
                .quoted = quoted,
                .commands = {{Statement::Type::unreadable, line_}}};
    }
    for (const char* operation : {"//", "/#", "/%", "/", ":", "^^", "^", ",,", ",", "@", "*"}) {
        part.operation = part.operation.empty() && take(operation) ? operation : part.operation;
    }
    if (part.operation == ":") {
        do {
            part.operands.push_back(expression(":}"));
        } while (take(":"));
    } else if (!part.operation.empty()) {
        // The quotes around a pattern's expansion do not quote the pattern.
        const bool replaces = part.operation[0] == '/';
        part.operands.push_back(
            read_until(replaces ? "/}" : "}", quoted && is_in(part.operation.back(), "-+=?")));
        // Here bash takes $'...' as such even between double quotes.
        for (Part& inner : part.operands[0].parts) {
            if (quoted && inner.type == Part::Type::text && inner.text.find("$'") != std::string::npos) {
                inner = {Part::Type::opaque, true};
            }
        }
        if (replaces && take("/")) {
            part.operands.push_back(read_until("}", false));
        }
    }
    require(take("}"));
    return part;
}

Part Scanner::read_substitution(Part::Type type, bool quoted) {
    Part part{type, quoted};
    part.commands.push_back(list());
    require(take(")"));
    return part;
}

Part Scanner::read_backquotes(bool quoted) {
    std::string text;
    for (char letter = next(); letter != '`'; letter = next()) {
        text += letter == '\\' && is_in(peek(), quoted ? "$`\\\"" : "$`\\") ? next() : letter;
    }
    Part part{Part::Type::command, quoted};
    part.commands.push_back(script_of(text));
    return part;
}

// $'...'
void Scanner::read_escaped(Word& word) {
    require(grammar_.is_bash);
    add_text(word, "", true);
    constexpr std::string_view escapes = "nt\\'\"";
    for (char letter = next(); letter != '\''; letter = next()) {
        const std::size_t escape = letter == '\\' ? escapes.find(next()) : 0;
        if (escape == std::string_view::npos) {
            // A code goes on for some letters more.
            for (letter = next(); letter != '\''; letter = next()) {
                if (letter == '\\') {
                    next();
                }
            }
            return word.parts.push_back({Part::Type::opaque, true});
        }
        add_text(word, std::string(1, letter == '\\' ? "\n\t\\'\""[escape] : letter), true);
    }
}

void Scanner::read_dollar(Word& word, bool quoted) {
    spend();
    if (at("((") || at("[")) {
        const bool is_old = take("[");
        require(is_old || take("(("));
        word.parts.push_back({Part::Type::arithmetic, quoted});
        word.parts.back().operands.push_back(expression(is_old ? "]" : ")"));
        require(take(is_old ? "]" : "))"));
    } else if (take("(")) {
        word.parts.push_back(read_substitution(Part::Type::command, quoted));
    } else if (take("{")) {
        word.parts.push_back(read_braces(quoted));
    } else if (!quoted && take("'")) {
        read_escaped(word);
    } else if (const std::string name = read_name(false); !name.empty()) {
        word.parts.push_back({.type = Part::Type::variable, .quoted = quoted, .text = name});
    } else if (quoted || !at("\"") || !grammar_.is_bash) {
        add_text(word, "$", quoted);
    }
}

void Scanner::read_piece(Word& word, bool quoted) {
    const Nested nested(grammar_);
    const char letter = next();
    if (letter == '\\' && at_end()) {
        // bash drops it at the end of a file, and keeps it in other text. So it is unknown, as $_ is.
        word.parts.push_back({.type = Part::Type::variable, .text = "_"});
    } else if (letter == '\\') {
        if (!take("\n")) {
            add_text(word, std::string(1, !quoted || is_in(peek(), "$`\"\\") ? next() : letter), true);
        }
    } else if (letter == '\'' && !quoted) {
        add_text(word, "", true);
        while (!take("'")) {
            word.parts.back().text += next();
        }
    } else if (letter == '"') {
        if (peek() == '"') {
            add_text(word, "", true);
        }
        while (!take("\"")) {
            read_piece(word, true);
        }
    } else if (letter == '`') {
        spend();
        word.parts.push_back(read_backquotes(quoted));
    } else if (letter == '$') {
        read_dollar(word, quoted);
    } else {
        add_text(word, {&letter, 1}, quoted);
    }
}

Part Scanner::read_array() {
    const Nested nested(grammar_);
    require(grammar_.is_bash);
    Part array{Part::Type::array};
    for (skip_blanks(); !take(")"); skip_blanks()) {
        if (!take("\n")) {
            array.operands.push_back(word());
        }
    }
    return array;
}

Word Scanner::word() {
    require(at_word());
    Word found;
    while (at_word()) {
        if (take("<(") || take(">(")) {
            require(grammar_.is_bash);
            spend();
            found.parts.push_back(read_substitution(Part::Type::process, true));
        } else {
            read_piece(found, false);
        }
    }
    if (at("(") && found.literal().ends_with('=') && take("(")) {
        found.parts.push_back(read_array());
        require(!at_word());
    }
    return found;
}

}  // namespace torch_env::script
