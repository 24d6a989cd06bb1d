#include "container/image_scripts.hpp"

#include "support/catch.hpp"

using namespace torch_env;
using container::command_of_runscript;
using container::only_sets_variables;

TEST_CASE("an image's environment that only sets variables may be left to the runtime") {
    CHECK(only_sets_variables("# it's plain\nexport PATH=/opt/bin:$PATH A='$(x)'\nB=1; unset C \\\n D\n"));
    CHECK(only_sets_variables(R"(export NEEDS="${NEEDS:-"cuda>=12.1 brand=tesla,driver<471"}")"));
    CHECK(only_sets_variables("if [ -z \"${A:-}\" ]; then\n A=1\nelse A=\"$A:2\"\nfi\ntest -n x && B=1"));
}

TEST_CASE("one that could run a command or write a file may not") {
    for (const char* text : {". /opt/conda/etc/profile.d/conda.sh", "A=1 setup", "export A=\"$(id)\"",
                             "A=`id`", "A=${B:-$(id)}", ": >file", "test -f x && ./x",
                             "if setup; then A=1; fi", "A='open", "true | setup", "true() { setup; }"}) {
        CAPTURE(text);
        CHECK_FALSE(only_sets_variables(text));
    }
}

TEST_CASE("a runscript gives its one command, or else is read as a script") {
    const Strings given{"python", "x.py"};
    CHECK(command_of_runscript("#!/bin/sh\n\nexec \"$@\"\n", given) == given);
    CHECK(command_of_runscript("#!/bin/sh\npython -u \"$@\"\n", {"x.py"}) == Strings{"python", "-u", "x.py"});
    CHECK(command_of_runscript("#!/bin/sh\nOCI_ENTRYPOINT=''\nOCI_CMD='\"bash\"'\n", given) == given);
    CHECK_FALSE(command_of_runscript("#!/bin/sh\nOCI_ENTRYPOINT='\"/start.sh\"'\n", given));
    const Strings as_script{"/bin/sh", "/.singularity.d/runscript", "x.py"};
    CHECK(command_of_runscript("#!/bin/sh\ncd /app\nexec \"$@\"\n", {"x.py"}) == as_script);
    CHECK(command_of_runscript("#!/bin/sh\nexec $PYTHON \"$@\"\n", {"x.py"}) == as_script);
    CHECK_FALSE(command_of_runscript("#!/usr/bin/perl\nexec\n", given));
}
