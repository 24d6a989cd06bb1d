// These start the system's real Python.
#include "program/trial.hpp"

#include <csignal>

#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace torch_env;
using namespace torch_env::program;
using namespace std::chrono_literals;

namespace {

using Outcome = StepResult::Outcome;

Trial trial_of(const std::vector<Step>& steps, std::chrono::milliseconds time = 60s) {
    const test::TempDir root;
    const std::map<std::string, std::string> published{
        {"torch", "class backends:\n class cudnn:\n  version = lambda: 90100\n"},
        {"chained", "try:\n import absent\nexcept ImportError:\n raise OSError('second')\n"},
        {"crashing", "import os\nos.write(2, b'last words')\nos.abort()\n"},
        {"killed", "import os\nos.kill(os.getpid(), 9)\n"},
        {"slow", "import time\ntime.sleep(600)\n"}};
    std::string record;
    for (const auto& [name, text] : published) {
        root.write(fmt::format("site-packages/{}.py", name), text);
        record += name + ".py,,\n";
    }
    root.write("site-packages/all-1.dist-info/RECORD", record);
    root.write("site-packages/mine.py", "a = 1\n");
    const Environment environment{{{"PATH", "/usr/bin:/bin"}, {"PYTHONPATH", root / "site-packages"}}};
    const Program python = identify({"python3", "-S", "-c", "pass"}, environment, root.path());
    return {python, ask_interpreter(python, environment, Deadline::in(60s)), environment, steps,
            Deadline::in(time)};
}

}  // namespace

TEST_CASE("Each step of a trial has its own result", "[program]") {
    const auto step = Step::import_module;
    const Trial trial = trial_of({step("torch"), step("torch"), Step::cudnn_version(), step("chained"),
                                  Step::find_module("absent"), step("mine"), step("json"), step("absent")});
    CHECK(trial.result(Step::cudnn_version()).answer == "90100");
    CHECK(trial.result(step("chained")).outcome == Outcome::failed);
    CHECK(trial.result(step("chained")).errors ==
          Strings{"OSError: second", "ModuleNotFoundError: No module named 'absent'"});
    CHECK(trial.result(Step::find_module("absent")).absent == "absent");
    CHECK(trial.result(step("json")).outcome == Outcome::passed);
    CHECK(trial.result(step("absent")).outcome == Outcome::in_doubt);
    CHECK(contains(trial.result(step("absent")).doubt, "mine.py"));
    CHECK(trial.result(step("not_asked")).outcome == Outcome::unfinished);
}

TEST_CASE("A step fails by a crash of its own, and by nothing from outside", "[program]") {
    const auto step = Step::import_module;
    const Trial crash = trial_of({step("json"), step("crashing"), step("torch")});
    CHECK(crash.result(step("json")).outcome == Outcome::passed);
    CHECK(crash.result(step("crashing")).outcome == Outcome::failed);
    CHECK(crash.result(step("crashing")).signal == SIGABRT);
    CHECK(crash.result(step("crashing")).errors.at(0).starts_with("last words"));
    CHECK(crash.result(step("torch")).outcome == Outcome::unfinished);

    CHECK(trial_of({step("killed")}).result(step("killed")).outcome == Outcome::unfinished);
    CHECK(contains(trial_of({step("slow")}, 100ms).result(step("slow")).doubt, "in time"));
    const Step unknown{{"no_such_kind"}};
    CHECK(trial_of({unknown}).result(unknown).outcome == Outcome::unfinished);
}
