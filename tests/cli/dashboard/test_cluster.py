"""Sessions on the cluster, its nodes, and code that is sent to a host."""

from nucleic.api import ClusterNode, Fetched, NucleicError
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, request, session

QUEUED = session(
    "patient", "queued", cluster=True, stage="placement", reason="Nomad says that memory is gone."
)


@in_loop
async def test_placed_sessions_show_their_node_and_never_use_its_paths_here():
    lost = {"host": "node-2", "health": "unreachable", "reason": "node-2 is silent."}
    host = Host(
        session("cart", cluster=True, host="node-1"),
        session("lost", "running", cluster=True, **lost),
        QUEUED,
    )
    host.results["fetch"] = Fetched(
        session="cart", name="cart", repo="/code/shop", branch="nucleic/cart", commit="c0ffee"
    )
    async with dashboard(host) as ui:
        await ui.see("unreachable: node-2", "Nomad says")
        await ui.matches("cluster-sessions")
        await ui.press(*"/node-1", "enter", "o")
        await ui.see("cart on node-1", "its agent cannot use this terminal")
        await ui.press("l")
        await ui.see("total = 0")
        await ui.press("e")
        await ui.see("Its files are on node-1")
        await ui.press("escape", "m")
        await ui.see("only merging shows a conflict")
        await ui.press("escape", *":fetch", "enter")
        await ui.see("is in the branch nucleic/cart")
        host.ask(request("cart"))
        await ui.see("node-1: cart")


@in_loop
async def test_the_form_chooses_the_cluster_or_sends_the_code_to_a_host():
    here, work = Host(), Host()
    here.results["run"], work.results["run"] = QUEUED, session("sent")
    options = {"folder": "/code/shop", "is_cluster_up": lambda: True}
    async with dashboard(hosts={"local": here, "work": work}, **options) as ui:
        await ui.press("c", "x", "shift+tab", "right", "tab", *"much", "enter")
        await ui.see("The field CPU needs a number")
        await ui.press(
            "ctrl+u", "tab", *"4096", "tab", *"meta.a = 1", "ctrl+j", *"meta.b = 2", "enter"
        )
        await ui.see("Queued patient for the cluster")
        await ui.press("c", "x", "shift+tab", "shift+tab", "right", "tab", "tab", "right", "enter")
        await ui.see("Started sent")
        await ui.press(
            "c", "x", "tab", "ctrl+u", *["shift+tab"] * 3, "right", "tab", "right", "enter"
        )
        await ui.see("needs a path on work")
    usual = {"prompt": "x", "plan": False}
    needs = {"cluster": True, "memory": 4096, "constraints": ["meta.a = 1", "meta.b = 2"]}
    assert here.calls == [("run", usual | needs | {"repo": "/code/shop"})]
    assert work.calls == [("run", usual | {"local_repo": "/code/shop", "send_ignored": True})]


@in_loop
async def test_the_cluster_is_brought_up_and_down():
    def up(_):
        nodes.append(ClusterNode(node="node-1", id="1", status="ready", sessions=2))
        return [ClusterNode(**vars(nodes[0]) | {"agents": {"claude": False}})]

    def down(_, force):
        if not force:
            raise NucleicError("sessions_busy", "Sessions are at work.", "")
        nodes.clear()

    host, nodes = Host(), []
    host.results |= {"cluster_status": lambda _: [*nodes], "cluster_up": up, "cluster_down": down}
    async with dashboard(host) as ui:
        await ui.press(*":nodes", "enter")
        await ui.see("No nodes.")
        await ui.press("u")
        await ui.see("node-1", "claude (not logged in)", "runs on 1 of 1 nodes")
        await ui.press("d", "enter")
        await ui.see("Sessions are at work.")
        await ui.press("F")
        await ui.see("The cluster is down.", "No nodes.")
