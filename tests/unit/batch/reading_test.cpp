#include "batch/reading.hpp"

#include "batch/syntax.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

namespace torch_env::batch {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

// Words as they stand, and every other statement as kind(parts).
std::string shape(const Statement& statement) {
    const Strings kinds =
        split("simple pipe and or not list subshell background if case for loop function bad", ' ');
    Strings inside;
    for (const Word& word : statement.words) {
        inside.push_back(word.literal().empty() ? "$" : word.literal());
    }
    for (const Statement& part : statement.parts) {
        inside.push_back(shape(part));
    }
    const bool is_bare = statement.type == Statement::Type::simple ||
                         (statement.type == Statement::Type::list && inside.size() == 1);
    return is_bare ? join(inside, " ")
                   : fmt::format("{}({})", kinds.at(static_cast<std::size_t>(statement.type)),
                                 join(inside, ", "));
}

TEST_CASE("a script is parsed as bash parses it") {
    for (const auto& [text, expected] : Rows{
             {"a 'b c'\\\n d # e", "a b c d"},
             {"a; b\nc", "list(a, b, c)"},
             {"a && b || c", "or(and(a, b), c)"},
             {"! a | b", "not(pipe(a, b))"},
             {"(a; b) &", "background(subshell(list(a, b)))"},
             {"a $x \"$(b ')')\" $((1 + 2)) >out 2>&1", "a $ $ $"},
             {"a <<END\nif\nEND\nb", "list(a, b)"},
             {"if a; then b; elif c; then d; else e; fi", "if(a, b, c, d, e)"},
             {"for x in 1 2; do a; done", "for(x, 1, 2, a)"},
             {"while a; do b; done", "loop(a, b)"},
             {"case x in y|z) a;; esac", "case(x, list(y, z, a))"},
             {"f() { a; }", "function(f)"},
             {"[[ a &&\n b ]]; c", "list([[ a & & b ]], c)"},
             {"a\nb 'c", "list(a, bad())"},
             {"if a; then b", "bad()"},
         }) {
        CAPTURE(text);
        CHECK(shape(parse(text)) == expected);
    }
}

// Each module sets X to its name, but for three.
Result<Effect> stand_in_module(const Strings& arguments, const Environment& environment) {
    const std::string& name = arguments.back();
    if (name == "absent") {
        return failure(Error{});
    }
    Effect effect{environment, {}, name == "executes" ? "export X=executed" : "", name == "asks"};
    effect.environment.set("X", name);
    return effect;
}

// For each Python command: its script, then X if that is exported, "srun", and "!" if its failure is the
// job's. Last, the line at which the reading stops.
std::string read(const std::string& lines) {
    const test::TempDir folder;
    folder.write("bin/python", std::string_view("\177ELF\0", 5), 0755);
    folder.write("settings.sh", "export X=${1:-sourced}\nreturn\nexport X=late\n");
    const Environment environment(
        {{"PATH", folder / "bin:/usr/bin:/bin"}, {"BASH_FUNC_module%%", "() { :; }"}});
    const Reading reading =
        follow({{"job.sh"}, "#!/bin/bash\n" + lines, environment, folder.path()}, {stand_in_module});
    Strings said;
    for (const Command& command : reading.commands) {
        said.push_back(fmt::format("{}{}{}{}{}", command.words.at(1),
                                   command.environment.has("X") ? " X=" : "", command.environment.get("X"),
                                   command.through_srun ? " srun" : "", command.ends_job ? "!" : ""));
    }
    if (!reading.stop.empty()) {
        said.push_back(fmt::format("stop at {}", reading.stopped_at.line));
    }
    return join(said, ", ");
}

TEST_CASE("a script is followed to its Python commands, and no further than is known") {
    for (const auto& [lines, expected] : Rows{
             {"python a.py\npython b.py", "a.py, b.py!"},
             {"set -e\npython a.py\necho done", "a.py!"},
             {"python a.py || exit 1\necho done", "a.py!"},
             {"python a.py | tee log", "a.py"},
             {"set -o pipefail\npython a.py | tee log", "a.py!"},
             {"exit\npython a.py", ""},
             {"X=1\npython a.py", "a.py!"},
             {"X=1 python a.py\npython b.py", "a.py X=1, b.py!"},
             {"export X=1\nunset -v X\npython a.py", "a.py!"},
             {"(export X=1)\npython ${X:-a}.py", "a.py!"},
             {"for s in a b; do python $s.py; done", "a.py, b.py!"},
             {"if [ a = b ]; then python a.py; else python b.py; fi", "b.py!"},
             {"srun -n2 env X=1 python a.py", "a.py X=1 srun!"},
             {"bash -c 'python a.py'", "a.py!"},
             {". ./settings.sh given\npython a.py", "a.py X=given!"},
             {"ml cuda\npython a.py", "a.py X=cuda!"},
             {"module load executes\npython a.py", "a.py X=executed!"},
             {"module load asks\npython a.py", "stop at 2"},
             {"module load absent\npython a.py", "stop at 2"},
             {"module save\npython a.py", "stop at 2"},
             {"python a.py\npython -m pip install x\npython b.py", "a.py, stop at 3"},
             {"echo 1 >a.py\npython a.py", "stop at 2"},
             {"python $(hostname).py", "stop at 2"},
             {"python() { :; }\npython a.py", "stop at 3"},
             {"if [ -f x ]; then python a.py; fi", "stop at 2"},
         }) {
        CAPTURE(lines);
        CHECK(read(lines) == expected);
    }
}

}  // namespace
}  // namespace torch_env::batch
