#include "script_maker.hpp"

#include <map>
#include <random>

#include "core/text.hpp"

namespace torch_env::batch {
namespace {

// <name> stands for one of that rule's forms. Those of a rule named `name.` take their place deep down. The
// values of $U..., $SLURM... and $(uname -m) are unknown to the reader.
const std::map<std::string, Strings> script_rules{
    {"var", {"A", "B", "C", "A", "B", "x", "y"}},
    {"arr", {"r", "s"}},
    {"num", {"0", "1", "2", "3", "01", "10", "$n", "$m", "$#", "${#<arr>[@]}", "$SLURM_ARRAY_TASK_ID"}},
    {"plain", {"a", "b", "ab", "gpu1", "1", "a.b.c", "d/e", "-vv", "Ab", "a,b", "a:b", "7"}},
    {"pat", {"a*", "*b", "?", "*.", ".*", "[a-c]", "*/", "/*", "a", "b", "'*'", "$<var>", "\"$<var>\"", "*"}},
    {"ref.", {"$<var>", "${<var>}", "$1", "$2", "$n", "$?", "$U1", "$U2", "$UNSET", "$SLURM_JOB_ID", "$PWD"}},
    {"ref",
     {"<ref.>",
      "<ref.>",
      "<ref.>",
      "<ref.>",
      "${<var>:-<word>}",
      "${<var>-<word>}",
      "${<var>:+<word>}",
      "${<var>+<plain>}",
      "${<var>:=<plain>}",
      "${3:-<plain>}",
      "${UNSET:-<plain>}",
      "${<var>#<pat>}",
      "${<var>##<pat>}",
      "${<var>%<pat>}",
      "${<var>%%<pat>}",
      "${<var>/<pat>/<plain>}",
      "${<var>//<pat>/}",
      "${<var>/#a/Z}",
      "${<var>/%b/Z}",
      "${#<var>}",
      "${<var>:1}",
      "${<var>:<num>:2}",
      "${<var>: -1}",
      "${<var>^^}",
      "${<var>,}",
      "${!v}",
      "$@",
      "$*",
      "${@:2}",
      "${@: -1}",
      "$#",
      "${<arr>[@]}",
      "${<arr>[*]}",
      "${<arr>[<num>]}",
      "${<arr>[-1]:-}",
      "$<arr>",
      "${!<arr>[@]}",
      "${<arr>[@]:1:2}",
      "${<arr>[@]#a}",
      "${h[<plain>]}",
      "${#h[@]}",
      "$((<sum>))",
      "$(<prints>)",
      "$(<prints>)",
      "`echo <plain>`",
      "${OLDPWD:-}",
      "${OPTARG:-}",
      "$OPTIND",
      "${<var>:?}"}},
    {"word.", {"<plain>", "<plain>", "'a b'", "''", "\"<ref.>\"", "<ref.>"}},
    {"word",
     {"<word.>", "<plain>", "<ref>", "\"<ref>\"", "\"<ref>\"", "<plain><ref>", "\"<ref> <ref>\"", "a\\ b",
      "<ref>/<plain>", "$'a\\tb'", "' a  b '", "~/<plain>", "\"$<var>\"'$x'"}},
    {"arg",
     {"<word>", "<word>", "<word>", "<word>", "<word>", "{a,b}<plain>", "x{1..3}", "{08..10}", "{a,{b,c}}",
      "*.txt", "d/*", "*.none", "new*", "k=~/a", "\"$@\"", "\"${<arr>[@]}\""}},
    {"args", {"<arg>", "<arg> <arg>", "<arg> <arg> <arg>"}},
    {"sum.", {"n", "m", "<num>", "2", "010", "0x1f", "10#08", "${#<arr>[@]}"}},
    {"sum",
     {"<sum.>", "<sum> + <sum>", "<sum> * <sum> - 1", "(<sum>) % 3", "<sum> / 2", "n++", "--m",
      "(n += <sum>)", "(m = <sum>)", "<sum> < <sum>", "<sum> == <sum>", "(<sum> && n++)",
      "(<sum> || (m = 5))", "(<sum> ? <sum> : n--)", "!(<sum>)", "2 ** 3", "(<sum> << 1 | 1)", "- (<sum>)"}},
    {"prints.", {"echo <plain>", "pwd", "uname", "uname -m"}},
    {"prints",
     {"<prints.>",
      "echo <args>",
      "echo -n <word>",
      "printf '%s-%s\\n' <args>",
      "dirname <word>",
      "basename <word>",
      "basename a.b.c .c",
      "seq <num>",
      "seq 2 2 6",
      "cd <dir> && pwd",
      "realpath <dir>",
      "echo <word> | <filter>",
      "echo <plain> | tr a b",
      "cat <<< <word>",
      "<test> && echo y || echo z",
      "command -v python",
      "echo a; false; echo b",
      "echo a >&2; echo b",
      "cat one.txt",
      "exit 3"}},
    {"dir", {"d", "..", "d/e", "\"$W\"", "\"$W/d\"", "link", "link/..", "none", "new", "\"$W/$U3\""}},
    {"file",
     {"one.txt", "d", "none", "new", "new.sh", "\"$W/one.txt\"", "\"$W/new\"", "\"$W/new.sh\"", "link"}},
    {"test.", {"true", "false", "[ -n \"$U1\" ]", "[ \"$U2\" = a ]", "grep -q \"$U2\" \"$W/one.txt\""}},
    {"test",
     {"<test.>",
      "<test.>",
      "[ <word> = <word> ]",
      "[ \"<ref>\" != <plain> ]",
      "[ -z <word> ]",
      "[ -n <word> ]",
      "[ <num> -eq <num> ]",
      "test <num> -lt <num>",
      "[ ! -f <file> ]",
      "[ -d <file> ]",
      "[ -e <file> ]",
      "[ -s <file> -a <num> -gt 0 ]",
      "[ $? -ne 0 ]",
      "[[ <inner> ]]",
      "[[ <inner> ]]",
      "(( <sum> ))",
      "! <test.>",
      "echo <args> | grep -q <plain>",
      "grep -qw ^<plain> <<< <word>",
      "<python>",
      "command -v python >/dev/null",
      "type f >/dev/null",
      "<call>",
      "cd <dir>"}},
    {"inner.", {"$<var> == <pat>", "-n <word>", "<num> -ge <num>", "-v <var>", "-f <file>"}},
    {"inner",
     {"<inner.>", "<word> != <pat>", "<word> =~ ^(a|gpu)[0-9]?", "<word> =~ $<var>", "<word> =~ \"a.b\"",
      "<inner> && <inner>", "<inner> || <inner>", "! ( <inner> )", "<word>"}},
    {"set",
     {"<var>=<word>",
      "<var>=<word>",
      "<var>=<word>",
      "<var>+=<word>",
      "export <var>=<word>",
      "export <var>=<word> <var>=<word>",
      "export <var>",
      "export -n <var>",
      "unset <var>",
      "<var>='a*'",
      "declare -x <var>=<word>",
      "export \"<var>=<plain>\"",
      "<arr>=(<args>)",
      "<arr>+=(<args>)",
      "<arr>[<num>]=<word>",
      "declare -a <arr>=(<args>)",
      "h[<plain>]=<word>",
      "unset '<arr>[1]'",
      "v=<var>",
      "n=$((<sum>))",
      "let m++ 'n = <sum.>'",
      "((<sum>))",
      "declare -i m=<num>",
      "shift",
      "shift <num>",
      "set -- <args>",
      "<read> <var> <<< <word>",
      "printf -v <var> %s <word>",
      "<var>=~/a:~/b",
      "cd <dir>",
      "cd <dir>",
      "cd - >/dev/null",
      "pushd <dir> >/dev/null",
      "popd >/dev/null",
      "<option>",
      "<option>",
      "<write>"}},
    // These do not double a value, which in forty rounds would fill the memory.
    {"steady",
     {"<var>=<word.>", "<var>+=<plain>", "export <var>", "<arr>+=(<plain>)", "n=$((<sum>))", "shift",
      "cd <dir>", "<option>", "<write>"}},
    {"option",
     {"set -e", "set -e", "set +e", "set -u", "set -o pipefail", "set -a", "set -f", "set -eE", "IFS=,",
      "IFS=': '", "unset IFS", "shopt -s nullglob", "trap '<python.>' EXIT", "trap '<python.>; exit 0' ERR",
      "trap - EXIT", "trap 'A=trapped' ERR", "export -f f"}},
    {"write",
     {"mkdir -p \"$W/new\"", "touch \"$W/new.sh\"", "rm -rf \"$W/new\" \"$W/new.sh\"",
      "cp \"$I\" \"$W/new.sh\"", "echo 'A=<plain>' >\"$W/new.sh\"", "echo \"B=$n\" >>\"$W/new.sh\"",
      "cat >\"$W/new.sh\" <<END\nexport C=\"$n\\$m\"\nEND\ntrue"}},
    {"python.", {"python \"$P/<next>.py\" \"$A\" $x"}},
    {"python", {"python \"$P/<next>.py\" <args>"}},
    {"simple",
     {"<set>", "<set>", "<set>", "<set>", "<set>", "<python>", "<python>", "<python>", "<python>",
      "<var>=<word> <python>", "env <var>=<plain> <python>", "<call>", "<var>=<plain> <call>", "<leave>"}},
    {"line.", {"<simple>"}},
    {"line",
     {"<simple>",
      "<simple>",
      "<simple>",
      "<simple>",
      "<simple>",
      "<simple>",
      "<simple>",
      "<simple>",
      "<test> && <simple>",
      "<test> || <simple>",
      "<test> && <simple> || <simple>",
      "if <test>; then <lines>; fi",
      "if <test>; then <lines>; else <lines>; fi",
      "if <test>; then <lines>; elif <test>; then <lines>; else <lines>; fi",
      "case <word> in <pat>) <lines>;; <plain>|<pat>) <lines>;; esac",
      "case <word> in a) ;; *) <lines>;; esac",
      "for <var> in <args>; do <body>; done",
      "for <var>; do <body>; done",
      "for <var> in {1..40}; do <steady>; done",
      "for ((<counter> = 0; <same> < <num> && <same> < 11; <same>++)); do <body>; done",
      "<counter>=; while [ \"${#<same>}\" -lt 3 ] && <test>; do <same>+=x; <body>; done",
      "<counter>=0; until ((<same>++ >= 2)); do <body>; done",
      "while getopts ab:c o; do case $o in a) A=1;; b) B=$OPTARG;; *) C=$o;; esac; done",
      "while read -r <var>; do <set>; done <\"$W/one.txt\"",
      "( <lines> )",
      "{ <lines>; }",
      "{ <lines>; } >/dev/null",
      "<python> | cat",
      "<test.> | <set>",
      "{ <python> & }; wait",
      "<var>=$(<python>)",
      "eval '<var>=<plain>'",
      "eval \"<var>=\\$$v\"",
      "bash -c '<python.>'",
      "bash -ec 'cd <dir>; A=$1; export A; <python.>' name <word>",
      "sh -c '<var>=1; <python.>'",
      "bash <<'END'\n<python.>\nEND\ntrue",
      "<include>",
      "time <python>"}},
    {"lines", {"<line>", "<line>; <line>", "<line>\n<python>"}},
    {"body", {"<lines>", "<lines>", "<test> && break; <lines>", "<line>; <test> || continue; <line>"}},
    {"leave",
     {"<test> || exit <num>", "<test> && exit", "<test> && exec <python>", "<test> && return 2", ":"}},
    {"local", {"local <var>=<word>", "local <var>", "local <arr>=(<args>)", "declare <var>=<word>", ":"}},
};

class Maker {
  public:
    explicit Maker(unsigned seed) : random_(seed) {}

    MadeScript script() {
        MadeScript made{"#!/bin/bash\nn=1 m=2 v=A; declare -A h=([a]=1)\n", expand("<line>\n<line>\n", 1)};
        made.text += expand("A=<plain>; export B=<plain>; x=<word.>; r=(a 'b c' <plain>)\n", 0);
        made.text += expand("g() { <local>; <lines>; }\n", 1);
        calls_ = {"g", "g <args>"};
        made.text += expand("function f { <local>; <lines>; <leave>; }\n", 1);
        calls_ = {"f", "f <args>", "g <args>"};
        includes_ = {". \"$I\"", "source \"$I\" <args>", "bash \"$I\" <args>", ". \"$W/new.sh\""};
        for (int count = 0; count < 7; ++count) {
            made.text += expand("<line>\n", 0);
        }
        made.text +=
            expand("python \"$P/<next>.py\" \"${A-}\" \"${x-}\" \"${y-}\" $n $m \"${r[@]}\" \"$@\"\n", 0);
        return made;
    }

  private:
    std::string form_of(const std::string& name, int depth) {
        if (name == "next") {
            return std::to_string(commands_++ % made_commands);
        }
        if (name == "read") {
            const Strings reads{"read -r", "IFS=, read -r y", "read -ra", "IFS=': ' read -a", "read x"};
            return reads[static_cast<std::size_t>(commands_) % reads.size()];
        }
        if (name == "filter") {
            return commands_ % 3 == 0 ? "cat" : commands_ % 3 == 1 ? "xargs" : "grep -v '^#'";
        }
        if (name == "counter" || name == "same") {
            return fmt::format("i{}", name == "counter" ? ++counters_ : counters_);
        }
        const auto& rules = script_rules;
        const Strings& forms = name == "call" ? calls_
                               : name == "include"
                                   ? includes_
                                   : rules.at(depth > 1 && rules.contains(name + ".") ? name + "." : name);
        return forms[random_() % forms.size()];
    }

    std::string expand(std::string text, int depth) {
        // A loop's own counter is named before any inner loop's.
        for (const char* name : {"counter", "same"}) {
            const std::string mark = fmt::format("<{}>", name);
            text = contains(text, mark) ? replace_all(text, mark, form_of(name, depth)) : text;
        }
        for (std::size_t at = text.find('<'); at != std::string::npos; at = text.find('<', at)) {
            const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz.", at + 1);
            if (end == at + 1 || end == std::string::npos || text[end] != '>') {
                ++at;
                continue;
            }
            const std::string name = text.substr(at + 1, end - at - 1);
            int& own_depth = depths_[name];
            const std::string form = form_of(name, own_depth++ + (name == "line" ? depth : 0));
            const std::string part = expand(form, depth);
            --own_depth;
            text.replace(at, end + 1 - at, part);
            at += part.size();
        }
        return text;
    }

    std::mt19937 random_;
    std::map<std::string, int> depths_;
    Strings calls_{":"};
    Strings includes_{":"};
    int commands_ = 0;
    int counters_ = 0;
};

}  // namespace

MadeScript make_script(unsigned seed) {
    return Maker(seed).script();
}

}  // namespace torch_env::batch
