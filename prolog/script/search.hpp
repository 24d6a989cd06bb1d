// Questions about a parsed script that hold whichever way it goes.
#pragma once

#include <functional>

#include "script/syntax.hpp"

namespace torch_env::script {

// With a letter for each expansion, so that it can be parsed again.
std::string outline(const Word& word, char letter = 'x');

using StatementTest = std::function<bool(const Statement&)>;

// Whether the statement or one of its parts passes. Commands inside words are left out, since each has a
// shell of its own.
bool has_statement(const Statement& statement, const StatementTest& test);
// The same, with those commands.
bool has_statement_anywhere(const Statement& statement, const StatementTest& test);

// Also inside other parts.
bool has_part(const std::vector<Word>& words, const std::function<bool(const Part&)>& test);
bool reads_variable(const std::vector<Word>& words, std::string_view name);

// Whether the shell that sources `text` may have one of these variables changed, or run lines that are not in
// it.
bool may_change(std::string_view text, const std::function<bool(std::string_view name)>& is_one);

}  // namespace torch_env::script
