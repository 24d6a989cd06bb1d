// The everyday commands of a job script that cannot change whether its Python works.
#pragma once

#include <optional>
#include <string>

#include "batch/syntax.hpp"
#include "core/result.hpp"
#include "core/text.hpp"

namespace torch_env::batch {

// Leaves a pipe unread.
Result<std::string> read_script(const std::string& path, std::size_t limit);

// The words of a script's #! line, past `env` and the like; empty if it has none.
Strings interpreter_of(std::string_view head, const std::string& path);

// Whether a file of this name could be imported, loaded or sourced.
bool may_be_code(const std::string& path);

// `words` are expanded. Copying is harmless only into a place that we cannot name, such as $TMPDIR: no
// command that we judge can lie there.
bool is_harmless(const Strings& words);

// Whether such a command can be taken to succeed, where the next depends on it.
bool usually_succeeds(const std::string& name);

// Whether it may run something for whose sake a job is submitted: anything but messages and tidying.
bool may_do_work(const Statement& statement);

// The result of `test`, `[` or `[[`, where that is plain. Files are looked at only if there is
// a list to add them to.
std::optional<bool> evaluate_test(Strings words, const std::string& directory, Strings* files);

}  // namespace torch_env::batch
