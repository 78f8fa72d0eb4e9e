"""A `git` for a harness's PATH that stops at a chosen call, for a kill to happen there."""

import shutil

_SCRIPT = """#!/bin/sh
plan={folder}/plan
test -e $plan || exec {git} "$@"
read -r verbs < $plan/verbs || exec {git} "$@"
eval "case \\"\\$1\\" in $verbs) ;; *) exec {git} \\"\\$@\\" ;; esac"
n=1
until mkdir $plan/call-$n 2>/dev/null; do test -e $plan || exec {git} "$@"; n=$((n + 1)); done
hold() {{
  echo "$1" > $plan/draft && mv $plan/draft $plan/held
  while test -e $plan/held; do sleep 0.02; done
}}
if test -e $plan/before-$n; then
  hold "$*"
  test -e {folder}/skip && exit 137
fi
test -e $plan/after-$n || exec {git} "$@"
{git} "$@"
code=$?
hold "$*"
exit $code
"""


class SteppingGit:
    def __init__(self, harness):
        self._folder = harness.root / "stepping"
        self._folder.mkdir()
        self._plan = self._folder / "plan"
        program = harness.root / "bin" / "git"
        real = program.resolve()
        program.unlink()
        program.write_text(_SCRIPT.format(folder=self._folder, git=real))
        program.chmod(0o755)

    def stop(self, when, number, verbs):
        """`when` is "before" or "after". Calls count from 1, among those with one of `verbs`."""
        draft = self._folder / "draft"
        draft.mkdir()
        (draft / "verbs").write_text("|".join(verbs) + "\n")
        (draft / f"{when}-{number}").touch()
        (self._folder / "skip").unlink(missing_ok=True)
        draft.rename(self._plan)

    @property
    def held(self):
        """The arguments of the call that is stopped, if one is."""
        file = self._plan / "held"
        return file.read_text().strip() if file.exists() else None

    def release(self, *, skip=False):
        """With `skip`, a call that was stopped before it ran never runs."""
        if skip:
            (self._folder / "skip").touch()
        shutil.rmtree(self._plan.rename(self._folder / "spent"))
