"""Has an agent read the repository and propose a workflow file. Nothing here starts that file."""

import time

from nucleic.core import names
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.admission import check_prompt
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.interruptions import InterruptedInFlight
from nucleic.operations.removal import removing
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.sessions import agents, reading, starting, steering, waiting
from nucleic.operations.sessions.origins import Origin
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.operations.submission import new_command_id
from nucleic.operations.workflows import draft_texts
from nucleic.operations.workflows.draft_results import WorkflowDraft
from nucleic.operations.workflows.starting import Folder
from nucleic.store.config.repo_config import settings_for
from nucleic.store.home import SessionFolder

CORRECTIONS_MAX = 2
_CREATION_WAIT_S = 3.0
_LOOK_S = 0.05


def draft(
    caller: Caller,
    goal: str,
    agent: str | None,
    repo: Folder,
    model: str | None,
    budget_usd: float | None,
    command_id: str | None,
) -> WorkflowDraft:
    check_prompt(goal := well_formed(goal))
    agent = agents.choose(checked_config(caller.home), agent, caller.env)[0]
    installed = [each.name for each in agents.described(caller) if each.installed]
    settings = settings_for(caller.home, checkout_at(caller, starting.start_folder(repo))[1])
    command_id = command_id or new_command_id()
    options = RunOptions(
        draft_texts.prompt(goal, agent, installed, settings.check),
        agent=agent,
        repo=repo,
        model=model,
        approve="ask",
        on_ask="deny",
        setup=False,
        budget_usd=budget_usd,
        command_id=command_id,
    )
    folder = caller.home.session(names.session_id(command_id))
    try:
        starting.run(caller, options, Origin(read_only=True, name="workflow-draft"))
        return _corrected(caller, folder, installed)
    except InterruptedInFlight:  # The service may yet make the session.
        deadline = time.monotonic() + _CREATION_WAIT_S
        while not folder.path.exists() and time.monotonic() < deadline:
            time.sleep(_LOOK_S)
        raise
    finally:
        if folder.path.exists():
            _remove(caller, folder)


def _corrected(caller: Caller, folder: SessionFolder, installed: list[str]) -> WorkflowDraft:
    corrections, see_logs = 0, NextCommand("logs", folder.id)
    while True:
        (session,) = waiting.wait(
            caller, [folder], first=False, through_approvals=False, timeout_s=None
        )
        if session.status != "idle":
            cause = f"its session is {session.status}. {session.reason or ''}".rstrip()
            fix = Advice("see what it did with: ", see_logs)
            raise NucleicError("no_draft", f"There is no draft: {cause}", fix, Exit.HALTED)
        try:
            text, file = draft_texts.file_in(reading.reply(folder), installed)
        except NucleicError as error:
            if corrections == CORRECTIONS_MAX:
                message = f"{session.agent} gave no usable file in {corrections + 1} tries."
                fix = Advice("try another --agent, or see what it wrote with: ", see_logs)
                raise NucleicError("no_draft", f"{message} {error.message}", fix) from None
            corrections += 1
            caller.notify(f"The draft goes back to {session.agent}. {error.message}")
            steering.send(caller, folder, draft_texts.correction(error), "queue", new_command_id())
            continue
        warnings = draft_texts.warnings(file)
        return WorkflowDraft(
            text=text, session=session.id, cost_usd=session.cost_usd, warnings=warnings
        )


def _remove(caller: Caller, folder: SessionFolder) -> None:
    """A failure here must not cost the user a finished draft."""
    try:
        steering.kill(caller, folder)
        removing.remove(caller, folder, force=True, purge=False, only_landed=False)
    except NucleicError as error:
        remove = NextCommand("rm", folder.id, "--force")
        caller.notify(Advice(f"The draft's session is left. {error.message} Remove it: ", remove))
