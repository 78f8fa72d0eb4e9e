"""`nucleic cluster`."""

import contextlib
import sys

import click

from nucleic.api import ClusterNode, NucleicError
from nucleic.cli.interruptions import CLUSTER_MAY_HAVE_CHANGED
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.spinner import timed
from nucleic.cli.views import cluster as views
from nucleic.core.advice import Advice, NextCommand
from nucleic.store.home import SESSION_ID, Home

EXAMPLES = {
    "cluster": ("nucleic cluster up", "nucleic cluster status --json", "nucleic cluster down")
}


@click.group()
def cluster() -> None:
    """Use the machines of a Nomad cluster as hosts.

    Nomad is found as its own command finds it: by NOMAD_ADDR, NOMAD_TOKEN and the rest.
    """


@cluster.command()
@json_option
@click.pass_obj
def up(call: Invocation) -> None:
    """Start Nucleic on every node, and save each as a host. It is safe to repeat."""
    call.standing = CLUSTER_MAY_HAVE_CHANGED
    with _working(call, "Starting Nucleic on the nodes"):
        nodes = call.client.cluster_up()
    _print(call, nodes)
    if all(node.sessions is None for node in nodes):
        raise NucleicError(
            "no_node_answers",
            "Nomad has the job, but no node serves Nucleic yet.",
            Advice("correct each node's problem, and then: ", NextCommand("cluster", "up")),
        )
    call.tell("Start a session there with: nucleic run PROMPT --cluster")


@cluster.command()
@json_option
@click.pass_obj
def status(call: Invocation) -> None:
    """List the nodes, and how many sessions each has."""
    _print(call, call.client.cluster_status())


@cluster.command()
@click.option("--force", is_flag=True, help="Stop the sessions that are at work.")
@json_option
@click.pass_obj
def down(call: Invocation, force: bool) -> None:
    """Fetch all work, and stop Nucleic on every node. The nodes keep their sessions."""
    call.standing = CLUSTER_MAY_HAVE_CHANGED
    with _working(call, "Taking the cluster down"):
        forgotten = call.client.cluster_down(force=force)
    if call.as_json:
        call.out.json({"hosts": forgotten})
    else:
        call.out.line("The cluster is down. `nucleic cluster up` finds its sessions again.")


@cluster.command(hidden=True)
@click.option("--home", required=True)
@click.option("--device", required=True, metavar="PUBLIC_KEY")
@click.option("--listen", required=True, metavar="HOST:PORT")
def node(home: str, device: str, listen: str) -> None:
    """Serve this node to one device, until TERM. Nomad runs this."""
    from nucleic.cluster import node_task

    sys.exit(node_task.serve(Home.at(home), device, listen))


@cluster.command(hidden=True)
@click.argument("session_id")
@click.option("--home", required=True)
def hold(session_id: str, home: str) -> None:
    """Wait until a session is at rest. Nomad runs this."""
    from nucleic.cluster import holding

    if not SESSION_ID.fullmatch(session_id):
        raise click.UsageError("SESSION_ID is not a session's id.")
    holding.hold(Home.at(home), session_id)


def _working(call: Invocation, label: str) -> contextlib.AbstractContextManager[None]:
    """With a host, ssh may be asking for a passphrase on the row that the spinner would take."""
    return timed(call.err, label) if call.host is None else contextlib.nullcontext()


def _print(call: Invocation, nodes: list[ClusterNode]) -> None:
    if call.as_json:
        call.out.json([each.to_dict() for each in nodes])
    elif nodes:
        call.out.line(views.nodes(call.out, nodes))
    else:
        call.tell("No nodes. Add those of your Nomad cluster with: nucleic cluster up")
