#include "batch/reading.hpp"

#include "batch/fate.hpp"
#include "batch/foresight.hpp"
#include "core/files.hpp"
#include "script/search.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

namespace torch_env::batch {
namespace {

using script::parse, script::Statement, script::Word;
using Rows = std::vector<std::pair<std::string, std::string>>;

// Words as they stand, and every other statement as kind(parts).
std::string shape(const Statement& statement) {
    const Strings kinds = split(
        "simple pipe and or not list subshell background if case for loop function sum test is bad", ' ');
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
             {"f() { a; }", "function(f, a)"},
             {"[[ a &&\n b ]]; c", "list(test(and(is(a), is(b))), c)"},
             {"a\nb 'c", "list(a, bad())"},
             {"if a; then b", "bad()"},
         }) {
        CAPTURE(text);
        CHECK(shape(parse(text)) == expected);
    }
}

// Each module sets X to its name, but for four.
Result<Effect> stand_in_module(const Strings& arguments, const Environment& environment) {
    const std::string& name = arguments.back();
    Effect effect{environment, {}, name == "executes" ? "export X=executed" : "", name == "asks"};
    effect.fails = name == "absent" || name == "refuses";
    effect.absent = name == "absent" ? name : "";
    if (!effect.fails) {
        effect.environment.set("X", name);
    }
    return effect;
}

Reading read(const std::string& lines, const std::string& first_line = "#!/bin/bash\n") {
    const test::TempDir folder;
    for (const char* name : {"find", "bin/python", "env/bin/python", "bin/apptainer", "bin/mpirun"}) {
        folder.write(name, std::string_view("\177ELF\0", 5), 0755);
    }
    folder.write("settings.sh", "export X=${1:-sourced}\nreturn\nexport X=late\n");
    folder.write("tasks.conf", "# two\n0 python good.py\n1-3 python 'bad.py' --rank %t\n");
    folder.write("helper", "#/bin/bash\npython a.py\n", 0755);
    folder.write("run.sh", "#!/bin/bash\npython a.py\n", 0755);
    folder.write("plain.sh", "#!/bin/bash\npython a.py\n");
    folder.write("tool", "#!/usr/bin/env python\n", 0755);
    folder.write(".env", "# where\nX=set\n\nY=2\n");
    folder.write("quoted.env", "X='a b'\n");
    folder.write("a.py", "");
    folder.write("i.sif", "");
    folder.write("code/main.py", "");
    folder.write("env/pyvenv.cfg", "");
    folder.write("env/lib/python3.11/site-packages/six.py", "");
    folder.write("env/bin/activate", "export X=venv\n");
    const Environment environment({{"PATH", folder / "bin:/usr/bin:/bin"},
                                   {"HOME", folder / "home"},
                                   {"MODULEPATH", "/apps"},
                                   {"BASH_FUNC_module%%", "() { :; }"}});
    Start start{{"job.sh"}, first_line + lines, environment, folder.path()};
    start.array_ids = array_ids({{"array", "1-3:2,8%2"}});
    Reading reading = follow(start, {stand_in_module});
    for (Command& command : reading.commands) {
        command.words.at(1) = replace_all(command.words.at(1), folder / "", "~/");
    }
    return reading;
}

// For each Python command: its script, then X if that is exported, and "srun". Then each line that is not
// judged.
std::string commands_of(const std::string& lines) {
    const Reading reading = read(lines);
    Strings said;
    for (const Command& command : reading.commands) {
        const std::string value =
            contains(command.unknown_variables, "X") ? "?" : command.environment.get("X");
        said.push_back(fmt::format("{}{}{}{}", command.words.at(1), command.environment.has("X") ? " X=" : "",
                                   value, command.through_srun ? " srun" : ""));
    }
    for (const Unjudged& line : reading.unjudged) {
        said.push_back(fmt::format("{} {}", line.is_python ? "python" : "other", line.place.line));
    }
    return join(said, ", ");
}

TEST_CASE("a script is followed to its Python commands") {
    for (const auto& [lines, expected] : Rows{
             {"python a.py\npython b.py", "a.py, b.py"},
             {"exit\npython a.py", ""},
             {"python a.py \\\n --seed 1 \\", "a.py"},
             {"X=1\npython a.py", "a.py"},
             {"X=1 python a.py\npython b.py", "a.py X=1, b.py"},
             {"for s in a b; do python $s.py; done", "a.py, b.py"},
             {"for s in $(seq 100); do X=$s python a.py $s; done", "a.py X=?"},
             {"if [ a = b ]; then python a.py; else python b.py; fi", "b.py"},
             {"if [ $SLURM_PROCID = 0 ]; then S=a; else S=b; fi\npython $S.py", "a.py, b.py"},
             {"srun -n2 env X=1 python a.py", "a.py X=1 srun"},
             {"srun --export=ALL,X=2 bash -c \"python a.py $SLURM_JOB_ID\"", "a.py X=2 srun"},
             {"srun --multi-prog tasks.conf", "good.py srun, bad.py srun"},
             {"cat >run.sh <<END\npython a.py $RANDOM\nEND\nsrun bash run.sh", "a.py srun"},
             {"python - <<END\nimport torch\nEND", "-c"},
             {". ./settings.sh given\npython a.py", "a.py X=given"},
             {"./helper", "a.py"},
             {"srun run.sh", "a.py srun"},
             {"X=1 mpirun -np 4 --bind-to none -x X --mca btl ^openib python a.py", "a.py X=1"},
             {"mpirun -wdir code python a.py", "python 2"},
             {"for s in a b c d e f g h i j; do grep $s x && break; done\n[ -z \"$s\" ] && python b.py", ""},
             {"srun -n 2\n  python a.py", "a.py"},
             {"sleep 1\n[ -d env ] || python -m venv env\n. env/bin/activate\npython a.py", "a.py X=venv"},
             {"ml cuda\npython a.py", "a.py X=cuda"},
             {"module load executes\npython a.py", "a.py X=executed"},
             {"python() { X=f command python \"$@\"; }\npython a.py", "a.py X=f"},
             {"apptainer exec image python a.py", "exec"},
             {"for p in cpu cu121; do torch-env run --env $p python a.py; done", "a.py, a.py"},
             {"case $OSTYPE in darwin*) S=a;; *) S=b;; esac\npython $S.py", "b.py"},
             {"S=(a b)\ncommand -v python >/dev/null && [ -f a.py ] && python ${S[1]}.py", "b.py"},
             {"C=(- 'python a.py' - 'python b.py' - - - - :)\n${C[SLURM_ARRAY_TASK_ID]}", "a.py, b.py"},
             {"sleep 1\n[ -f i.sif ] || apptainer pull i.sif x\npython a.py", "a.py"},
             {"set -- -s b c\ngetopts s: o\nshift 2\npython $OPTARG$1.py", "bc.py"},
             {"for f in *.py; do python $f $(srun hostname); done", "a.py"},
             {"IFS=, read -ra all <<<a,b\nfor s in \"${all[@]}\"; do python $s.py; done", "a.py, b.py"},
             {"read -r s X <<<'a b c'\nexport X\npython $s.py", "a.py X=?"},
             {"printf 'a\\nb\\n' | { read -r s; read -r s; python $s.py; }", "python 2"},
             {"export $(grep -v '^#' .env | xargs)\npython a.py", "a.py X=set"},
             {"export $(cat quoted.env | xargs)\npython a.py", "other 2, python 3"},
             {"main() { python a.py; }\n[[ ${BASH_SOURCE[0]} == \"$0\" ]] || python b.py\nmain", "a.py"},
             {"[ \"$0\" = ./settings.sh ] && python b.py\npython a.py", "a.py"},
             {"A=(); for h in $(hostname); do A+=($(id $h)); done\npython a.py", "a.py"},
             {"while true; do nvidia-smi; sleep 60; done &\npython a.py", "a.py"},
             {"trap 'python a.py' EXIT\nf() { exit; }\nX=1 f", "a.py X=?"},
             {"while true; do sleep 60; done\npython a.py", ""},
         }) {
        CAPTURE(lines);
        CHECK(commands_of(lines) == expected);
    }
}

TEST_CASE("a line that cannot be followed makes unknown only what it could change") {
    for (const auto& [lines, expected] : Rows{
             {"cp -r /data/set code\nrsync -a /data/ $TMPDIR\nrm -rf out\npython a.py", "a.py"},
             {"tar xf data.tar -C $SLURM_TMPDIR\npython a.py >$LOG", "a.py"},
             {"tar xf code.tar -C $WORKDIR\npython a.py", "python 3"},
             {"cp other.py a.py\npython a.py\npython b.py", "b.py, python 3"},
             {"echo 1 >a.py\npython a.py", "python 3"},
             {"sed -i s/a/b/ a.py\npython a.py\npython b.py", "b.py, python 3"},
             {"python fix.py a.py\npython a.py", "fix.py, a.py, python 3"},  // judged if the first fails
             {"./tool x\nPATH=$PWD/new/bin:$PATH\npython -m venv new\n./tool y", "x, other 5"},
             {"2to3 -w a.py\npython a.py", "python 2, python 3"},
             {"curl -O https://example.org/a.py\npython a.py\npython b.py", "b.py, python 3"},
             {"site-banner\npython a.py", "a.py, other 2"},
             {"python -m pip install tqdm\npython a.py", "a.py"},
             {"python a.py\npython -m pip install x\npython b.py", "a.py, python 4"},
             {"env/bin/python -m pip install x\n. env/bin/activate\npython a.py", "a.py X=venv"},
             {"PATH=code\npip install x\npip install y\nenv/bin/python a.py", "a.py"},
             {"chmod +x a.py plain.sh\n[ -x plain.sh ] && ./plain.sh", "a.py"},
             {"PATH=~/none\ncd $TMPDIR\ntorchrun a.py", "a.py"},
             {"mkdir -p $SLURM_JOB_ID; cd $SLURM_JOB_ID\npython a.py\npython /a.py", "/a.py, python 3"},
             {"python $(hostname).py\npython a.py", "a.py, python 2"},
             {"PYTHONPATH=$(hostname) python b.py\npython a.py", "a.py, python 2"},
             {"module load asks\npython a.py", "python 3"},
             {"python a.py\nmodule load asks\necho done", "a.py"},
             {"module save\npython a.py", "python 3"},
             {"eval \"$(hostname)\"\npython a.py", "other 2, python 3"},
             {"python a.py\nif then", "a.py, other 3"},
             {"7z x env.7z\nPATH=$PWD/new/bin:$PATH python a.py", "other 2, python 3"},
             {"PATH=/usr/absent:$PATH\nsite-banner\npython a.py", "a.py, other 3"},
             {"PATH=~/bin:$PATH\nsite-banner\npython a.py", "a.py, other 3"},
             {"PATH=~/bin:$PATH\nunpack code\npython a.py", "other 3, python 4"},
             {"7z x env.7z\nPYTHONPATH=new python a.py", "other 2, python 3"},
             {"find . -name __pycache__ -exec rm -r {} +\nfind . -name '*.pyc' -delete\npython a.py", "a.py"},
             {"find . -type f -name '*.py' -delete\npython a.py", "python 3"},
             {"find . -name core -o -size 0 -delete\npython a.py", "python 3"},
             {"NEXT=$(sbatch -d afterany:$SLURM_JOB_ID run.sh)\npython a.py", "a.py, other 2"},
             {"sbatch --wait run.sh\npython a.py", "other 2, python 3"},
             {"grep -rl old . | xargs sed -i s/old/new/\npython a.py", "python 3"},
             {"ls data | xargs -n 9 -I {} cp {} $TMPDIR/\nls | xargs -0 rm\npython a.py", "a.py"},
             {"ls new | xargs -I% cp new/% .\npython a.py", "python 3"},
             {"mpirun -np 2 ./run.sh", "a.py"},
             {"python -c 'print(1)'\n[ -f new.sh ] && . new.sh\npython a.py", "-c, a.py"},
             {"xargs -L1 timeout 60 <commands\npython a.py", "other 2, python 3"},
             {"mim install x\npython a.py", "other 2, python 3"},
             {"set -e\nmkdir -p $(cat list)\ncd out/a\npython a.py", "python 5"},
             {"awk '{print >$1}' list\nbash first.sh", "other 3"},
             {"ls data | xargs -P8 fetch\npython a.py", "a.py, other 2"},
             {"ls data | xargs --unheard-of fetch\npython a.py", "other 2, python 3"},
             {"ls data | xargs -n1 pip install\npython a.py", "other 2, python 3"},
             {"export PYTHONPATH=\"$(dirname $0)/..\":$PYTHONPATH\npython a.py", "a.py"},
             {"PYTHONPATH=$(dirname $0)/../../..:code python a.py", "python 2"},
             {"PYTHONPATH=$(dirname $0):$(cat where) python a.py", "python 2"},
             {"sed -i s/old/new/ $(grep -rl old .)\npython a.py", "python 3"},
             {"./find . -name core -delete\npython a.py", "other 2, python 3"},
             {"find -name 'a*' -delete\npython a.py", "python 3"},
             {"patch -p1 <fix\npython a.py", "python 3"},
             {"python -m venv new\n. new/bin/activate\npython a.py", "other 3, python 4"},
             {"[ $# = 1 ] || exit 1\npython a.py", "other 2"},
             {"mkdir d; cd d; cp ../a.py .; cd ..\npython a.py", "a.py"},
             {"mkdir -p d/e; cd d/e\npython ../../a.py\npython a.py", "~/a.py, python 4"},
             {"mkdir d; cd d; cp ../code/main.py ../a.py; cd ..\npython a.py", "python 3"},
             {"grep -q a b && mkdir d\ncd d; cd ..\npython a.py", "a.py, a.py"},
             {"mkdir d; rmdir d; cd d; cd ..\npython a.py", "python 3"},
             {"mkdir d/e; cd d/e; cd ../..\npython a.py", "python 3"},
             {"A=(); for s in a; do A[-1]=1; python a.py; done", "other 2, python 2"},
         }) {
        CAPTURE(lines);
        CHECK(commands_of(lines) == expected);
    }
}

TEST_CASE("code that the script copies is judged by its original") {
    for (const auto& [lines, expected] : Rows{
             {"cp -r code $TMPDIR\ncd $TMPDIR/code\npython main.py", "~/code/main.py"},
             {"D=/local/$SLURM_JOB_ID\nmkdir $D\nrsync -a code/ $D\ncd $D\npython main.py", "~/code/main.py"},
             {"mkdir -p new/er\ncp -r code env new/er\n. new/er/env/bin/activate\npython new/er/code/main.py",
              "~/code/main.py X=venv"},
             {"cp *.py $TMPDIR\ncd $TMPDIR\npython a.py", "~/a.py"},
             {"cp -r code new\nsed -i s/a/b/ new/main.py\npython new/main.py", "python 4"},
             {"cp -r code $TMPDIR\ntar xf more.tar -C $TMPDIR\npython $TMPDIR/code/main.py", "python 4"},
             {"cp -r code $TMPDIR\ncp a.py $TMPDIR/code/main.py\npython $TMPDIR/code/main.py", "python 4"},
             {"cp a.py $TMPDIR/b.py\npython $TMPDIR/b.py", "python 3"},
             {"cp a.py code\npython code/a.py", "python 3"},
         }) {
        CAPTURE(lines);
        CHECK(commands_of(lines) == expected);
    }
    const auto in_image = [](const std::string& options) {
        const Reading all =
            read("cp -r code $TMPDIR\napptainer exec " + options + " i python $TMPDIR/code/main.py");
        return all.commands.at(0).unknown_words.empty();
    };
    CHECK(in_image("--nv"));
    CHECK(!in_image("--bind /data:/tmp"));
    const Reading reading =
        read("cp -r code $TMPDIR\ncp a.py $TMPDIR/code/six.py\ncd $TMPDIR/code\npython main.py");
    CHECK(reading.commands.at(0).changes.touches(reading.commands.at(0).directory + "/six.py"));
}

TEST_CASE("what a sourced script may change is told from its syntax") {
    const auto changes_path = [](const char* text) {
        return script::may_change(text, [](std::string_view name) { return name == "PATH"; });
    };
    for (const char* text : {"PATH=/a", "f() { export \"PATH=$1\"; }", "true&&. other", "unset A PATH",
                             "eval \"export PATH=$A\"", ": ${PATH:=/a}", "set_each 'PATH,/a'", "if",
                             "export $(cat .env)", "eval \"$(tool)\""}) {
        CAPTURE(text);
        CHECK(changes_path(text));
    }
    for (const char* text : {"export OLD_PATH=$PATH", "echo 'see; source it'", "true # PATH=/a",
                             "A=$(true && cd /a && pwd)", "cat <<END\nPATH=/a\nEND"}) {
        CAPTURE(text);
        CHECK(!changes_path(text));
    }
}

TEST_CASE("a runner is found on any way, and not in a comment or a message") {
    CHECK(runner_used_in("if a; then mpirun -n 2 uv run python a.py; fi") == "uv run");
    CHECK(runner_used_in("xargs sh -c \"cd $A&&pixi run train\"") == "pixi run");
    CHECK(runner_used_in("# uv run a\ncat <<END\nuv run a\nEND").empty());
}

TEST_CASE("a shell that is given its input may lead to Python") {
    CHECK(may_lead_to_python("srun bash <<END\npython a.py\nEND"));
    CHECK(may_lead_to_python("cat lines | bash"));
    CHECK(!may_lead_to_python("srun bash >log"));
}

TEST_CASE("a script that looks for its own folder is told from one that names itself") {
    CHECK(looks_for_own_folder("HERE=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\" && pwd)"));
    CHECK(!looks_for_own_folder("echo $0; dirname $PWD"));
}

TEST_CASE("a #! line without its first slash ends the job") {
    const Reading reading = read("python a.py", "#!usr/bin/bash\n");
    CHECK((reading.commands.empty() && reading.mistakes.at(0).kind == Mistake::Kind::interpreter));
}

// Python fails on bad.py and on code after -c.
bool dooms(const std::string& lines) {
    const Reading reading = read(lines);
    std::vector<Judged> judged;
    for (const Command& command : reading.commands) {
        const bool is_code = command.words.at(1) == "-c";
        const bool fails = is_code || command.words.at(1) == "bad.py";
        judged.push_back({fails ? Judged::Fault::fails : Judged::Fault::none, Judged::Work::torch, is_code});
    }
    return is_doomed(reading, judged);
}

TEST_CASE("a script is doomed only if every way through it is") {
    for (const char* lines : {
             "python bad.py\necho done",
             "python good.py\npython bad.py",
             "set -e\npython bad.py\npython good.py",
             "python bad.py || exit 1\npython good.py",
             "python bad.py\nstatus=$?\npython good.py\nexit $status",
             "set -o pipefail\npython good.py\npython bad.py | tee log",
             "python bad.py &\nwait",
             "if [ -z \"$OWN\" ]; then python bad.py; else . $OWN/activate; python good.py; fi",
             "[ ! -z $SMALL ] && exec python good.py\npython bad.py",
             "[ -z $SMALL ] || exec python good.py\npython bad.py",
             "python bad.py\nfind out -empty -delete\nfind out -exec gzip {} +\nls | xargs rm\nwandb sync",
             "sbatch --dependency=afterany:$SLURM_JOB_ID run.sh\npython bad.py",
             "python bad.py &\nstrace -p $! -c\nwait",
             "(while :; do nvidia-smi; sleep 9; done) &\npython bad.py",
             "[ -n \"$DATA\" ] || exit 1\npython bad.py",
             "if grep -q a b; then python bad.py a; else X=1 python bad.py; fi",
             "for f in *.csv; do python bad.py $f; done",
             "[ -f absent.sh ] && . absent.sh\npython bad.py",
             "srun --multi-prog tasks.conf",
             "python -c 'import torch'\necho done",
             "case $SLURM_ARRAY_TASK_ID in 1|3) python bad.py a;; 8) python bad.py b;; esac",
             "mkdir -p out && python bad.py\necho done",
             "python bad.py\n)\npython good.py",
             "python bad.py\ndone\npython good.py",
             "[ -f done ] && exit\npython bad.py",
             "python -c 'print(1)' || true\n[ -f done ] && exit\npython bad.py",
             "python bad.py\n  --epochs 3\nmodel.size=2\n./code\necho done",
             "wandb login\npython bad.py\ncurl -d done https://example.org/hook\ngzip log",
         }) {
        CAPTURE(lines);
        CHECK(dooms(lines));
    }
    for (const char* lines : {
             "python bad.py\npython good.py",
             "python bad.py || python good.py",
             "python bad.py\npython good.py\nexit 1",
             "python good.py\npython bad.py | tee log",
             "if grep -q a b; then python bad.py; else python good.py; fi",
             "[ -f $OUT/done ] && exit\npython bad.py",
             "wget address\n[ -f done ] && exit\npython bad.py",
             "if [ -f done ]; then python good.py; else python bad.py; fi",
             "mpirun bash -c '[ ${PMI_SIZE:-1} = 1 ] || exec python good.py; python bad.py'",
             "until [ -f ready ]; do sleep 9; done\npython bad.py",
             "mkdir code || exit 0\npython bad.py",
             "mkdir runs/$SLURM_ARRAY_TASK_ID || exit 0\npython bad.py",
             "touch $(cat name)\n[ -f done ] && exit\npython bad.py",
             "while read -r line; do python bad.py; done <list",
             "python bad.py\nsimulate",
             "python bad.py\nsbatch -d afterany:$FIRST run.sh",
             "python bad.py\nsbatch -d afterok:$SLURM_JOB_ID run.sh",
             "python bad.py\nsbatch -d afterany:$SLURM_JOB_ID run.sh",
             "python bad.py\nSTAGE=train sbatch \"$0\"",
             "if [ -n $RESUME ]; then python good.py; else python bad.py; fi",
             "if [ $RESUME = '' ]; then python bad.py; else python good.py; fi",
             "python bad.py\nfind . -exec simulate {} +",
             "python bad.py\nls | xargs -n1 simulate",
             "if [ -z \"$PBS_JOBID\" ]; then python bad.py; else python good.py; fi",
             "[ -n \"$DATA\" ] || exit 1\npython bad.py\npython good.py",
             "if [ \"$SITE\" = here ]; then python good.py; else python bad.py; fi",
             "while :; do python good.py; done &\npython bad.py\nwait",
             "python good.py\n)\npython bad.py",
             "case $SLURM_ARRAY_TASK_ID in 1|3) python bad.py;; esac",
             "mkdir lock || python good.py\npython bad.py\necho done",
             "trap 'python good.py; exit 0' ERR\npython bad.py",
             "python -c 'import torch'\nif [ $? -ne 0 ]; then echo none; fi",
             "python -c 'import torch'\nawk 1 data",
         }) {
        CAPTURE(lines);
        CHECK(!dooms(lines));
    }
}

TEST_CASE("only work with torch stands in for a launcher that fails") {
    const Reading reading = read("python prepare.py\npython launch.py\necho done");
    const Judged launcher{.fault = Judged::Fault::fails, .is_launcher = true};
    CHECK(is_doomed(reading, {{.work = Judged::Work::plain}, launcher}));
    CHECK(!is_doomed(reading, {{.work = Judged::Work::torch}, launcher}));
}

TEST_CASE("what is missing is noted, with whether it ends the job") {
    const auto mistakes = [](const std::string& lines) {
        Strings said;
        const Reading reading = read(lines);
        const std::vector<Judged> sound(reading.commands.size());
        for (const Mistake& mistake : reading.mistakes) {
            said.push_back(fmt::format("{} {}{}", mistake.place.line, file_name(mistake.name),
                                       ends_job(reading, sound, said.size()) ? "!" : ""));
        }
        return join(said, ", ");
    };
    for (const auto& [lines, expected] : Rows{
             {"module load absent\npython a.py", "2 absent"},
             {"set -e\nmodule load absent\npython a.py", "3 absent!"},
             {"cd coed || exit\npython a.py", "2 coed!"},
             {"mkdir new\ncd new", ""},
             {"module load absent\ncd coed || exit", "2 absent, 3 coed!"},
             {"python a.py\nmodule load absent", "3 absent"},
             {"set -e\nmodule load refuses\npython a.py", ""},
             {"srun bash rnu.sh", "2 rnu.sh!"},
             {"./rnu.sh\npython a.py", "2 rnu.sh"},
             {"chmod +x a.py\n./plain.sh", "3 plain.sh!"},
             {"chmod -R g+rw .\nchmod 775 . code/$RANDOM\n./plain.sh", "4 plain.sh!"},
             {"chmod -R +x .\n./plain.sh", ""},
             {"/opt/on-the-nodes/tool", ""},
             {"conda activate llm && python a.py", "2 conda!"},
             {"source venv/bin/activate\npython a.py", "2 activate"},
             {"set -u\nexport PYTHONPATH=$PYTHONPATH:.\npython a.py", "3 PYTHONPATH!"},
             {"set -u\necho $SET_BY_THE_SITE\npython a.py", ""},
         }) {
        CAPTURE(lines);
        CHECK(mistakes(lines) == expected);
    }
}

TEST_CASE("a script that cannot be read says why, and a limit names itself") {
    const auto times = [](const std::string& text, int count) {
        std::string all;
        for (; count > 0; --count) {
            all += text;
        }
        return all;
    };
    for (const auto& [lines, expected] : Rows{
             {"echo 'open\n", "syntax"},
             {"/bin/zsh run.zsh", "not for bash"},
             {"true\r\n", "DOS line ends"},
             {times("if true; then ", 150) + "python a.py" + times("; fi", 150), "100 levels"},
             {"f() { f; f; }; f", "16 deep"},
             {times("a;", 50'000), "80000 words"},
         }) {
        const Reading reading = read(lines);
        REQUIRE(!reading.is_complete());
        CHECK(contains(reading.unjudged[0].why, expected));
        CHECK(reading.commands.empty());
    }
    for (const char* first_line : {"#!/bin/tcsh\n", "\xEF\xBB\xBF#!/bin/bash\n", "#!/bin/bash\r\n"}) {
        CHECK(read("python a.py", first_line).unjudged.at(0).reason == Unjudged::Reason::bad_script);
    }
}

}  // namespace
}  // namespace torch_env::batch
