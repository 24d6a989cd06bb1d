"""The verdict on small job scripts, with really running each as the truth."""

import pytest

from support.environments import site_packages
from support.files import call, write
from support.manual import check

WORKED = "trained"
SITE = "$($BARE -c 'import sys; print(sys.path[-1])')"

WORKING = [
    'tar cf code.tar train.py; mkdir -p run; cd run; '
    'tar xf ../code.tar -C "$(echo . | tr a b)"; $GOOD train.py',
    "PY=$BARE; pattern='^gpu'; [[ gpu1 =~ $pattern ]] && PY=$GOOD; $PY train.py",
    "PY=$BARE; pattern='gpu*'; [[ gpu1 == $pattern ]] && PY=$GOOD; $PY train.py",
    'PY=$BARE; n=1; [ "$n" -eq 01 ] && PY=$GOOD; $PY train.py',
    f"mkdir helper; $BARE -c 'import helper; print(\"{WORKED}\")'",
    'cd /; cd "$OLDPWD"; $GOOD train.py',
    f"$BARE -c 'import six'; if [ $? -ne 0 ]; then echo {WORKED}; fi",
    "n=0; ((n++)); let n+=1; PY=$BARE; [ $n = 2 ] && PY=$GOOD; $PY train.py",
    f"$BARE -c 'import six; print(six)'; awk 'BEGIN {{ print \"{WORKED}\" }}'",
    "cp has/lib/*/site-packages/six.py .; $BARE train.py",
    "cp has/lib/*/site-packages/six.py lacks/lib/*/site-packages; $BARE train.py",
    "ln -s has/bin/.. env; env/bin/python train.py",
    "$BARE train.py || { $BARE -c 'open(\"six.py\", \"w\")'; $BARE train.py; }",
    "if [ \"$(uname -o)\" = GNU/Linux ]; then PY=$GOOD; else PY=$BARE; fi; $PY train.py",
    ". has/bin/activate; . lacks/bin/activate; deactivate; . has/bin/activate; python train.py",
    "echo '[ -d has ] && PATH=$PWD/has/bin:$PATH' >>lacks/bin/activate; "
    ". lacks/bin/activate; python train.py",
    "$GOOD train.py; cd absent",
    ". has/bin/activate; cp direct.py train.py $TMPDIR/; chmod +x $TMPDIR/direct.py; $TMPDIR/direct.py",
    f"touch extra.py; cp extra.py {SITE}/kit/; $BARE -c 'import kit.extra; print(\"{WORKED}\")'",
    f"ls -d $PWD/has/lib/*/site-packages >{SITE}/more.pth; $BARE train.py",
    ". has/bin/activate; chmod +x direct.py; ./direct.py",
    ". lacks/bin/activate; sed -i \"1c#!$GOOD\" direct.py; chmod +x direct.py; ./direct.py",
]

DOOMED = [
    "cp -r data copy; rm -rf old; $BARE train.py; echo done",
    ". has/bin/activate; . lacks/bin/activate; python train.py; deactivate",
    "set -eu; . has/bin/activate; deactivate; PATH=lacks/bin:$PATH python train.py",
    "cd absent || exit; $GOOD train.py",
    "N=$($BARE -c 'print(len(open(\"train.py\").read()))'); $BARE train.py",
    "if [ \"$(uname -o)\" = GNU/Linux ]; then $BARE train.py -a; else cd .; $BARE train.py -b; fi",
    "main() { local env=$1; shift; \"$env/bin/python\" \"$@\"; }; main lacks train.py",
    "cd \"$(cd \"$(dirname \"$BARE\")\" && pwd)/../..\"; for n in $(seq 50); do $BARE train.py $n; done",
    "getent-not-listed; $BARE train.py",
    "$BARE - <<END\nimport six\nEND",
    "$BARE train.py; status=$?; echo done; exit $status",
    "source absent/bin/activate; $BARE train.py",
    "lacks/bin/console",
    ". has/bin/activate; chmod +x job.sh; cp direct.py train.py $TMPDIR/; $TMPDIR/direct.py",
    "RUN=$(date +%s)_run; mkdir $RUN; cp train.py $RUN/; $BARE train.py",
    f"echo done >{SITE}/job.log; $BARE train.py",
    "$BARE -m pip list; $BARE train.py",
    ". lacks/bin/activate; chmod +x direct.py; ./direct.py",
    "$BARE -m cProfile -o profile train.py",
    "while read -r line; do $BARE train.py; done <train.py",
]


def verdict_and_truth(host, lines):
    for name in ("has", "lacks"):
        call("/usr/bin/python3", "-m", "venv", "--without-pip", host.work / name)
    write(site_packages(host.work / "has") / "six.py", "")
    write(site_packages(host.work / "lacks") / "kit/__init__.py", "")
    host.write("lacks/bin/console", f"#!{host.work}/lacks/bin/python\nimport six\n", 0o755)
    host.write("train.py", f"import six\nprint('{WORKED}')\n")
    host.write("direct.py", "#!/usr/bin/env python\nimport train\n")
    host.env.update(GOOD=f"{host.work}/has/bin/python", BARE=f"{host.work}/lacks/bin/python")
    script = host.write("job.sh", f"#!/bin/bash\n{lines}\n")
    return check(host, "--", script).job, WORKED in host.run("bash", script).stdout


@pytest.mark.parametrize("lines", WORKING)
def test_a_script_that_works_is_not_refused(host, lines):
    job, works = verdict_and_truth(host, lines)
    assert works and job.code == 0, job


@pytest.mark.parametrize("lines", DOOMED)
def test_a_script_that_cannot_work_is_refused(host, lines):
    job, works = verdict_and_truth(host, lines)
    assert not works and job.code == 78, job
