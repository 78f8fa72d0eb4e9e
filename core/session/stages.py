"""The labels that every client shows for a session's stages."""

from types import MappingProxyType

STAGE_LABELS = MappingProxyType(
    {
        "slot": "Waiting for a free slot",
        "queue": "Waiting in the queue",
        "dependencies": "Waiting for other sessions to land",
        "placement": "Waiting for room on the cluster",
        "transfer": "Sending the code to its node",
        "worktree": "Making the worktree",
        "setup": "Running the setup command",
        "agent": "Starting the agent",
        "recovery": "Recovering",
        "turn": "Working",
        "model": "Waiting for the model",
        "tools": "Running tools",
        "approval": "Waiting for an answer",
        "interrupt": "Interrupting",
        "background": "Finishing background work",
        "checkpoint": "Taking a checkpoint",
        "handover": "Handing over to the agent's interface",
        "external": "Open in the agent's own interface",
        "check": "Being checked",
        "review": "Being reviewed",
        "landing": "Landing",
        "merge": "Merging",
        "ingest": "Reading the agent's output",
        "append": "Writing the transcript",
        "broadcast": "Telling viewers",
    }
)


def stage_label(stage: str) -> str:
    """Returns a stage's label. An unknown stage, from a newer version, is shown by its name."""
    return STAGE_LABELS.get(stage, stage)
