"""Turns a profile into arguments for bubblewrap, which makes sandboxes on Linux."""

import os

from nucleic.processes.sandbox.profile import Profile, is_within

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp")

# The sandbox gets its own processes, network, users and System V objects. When its first process
# ends, or the process that started it, the kernel ends all the others.
_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent")
# Root may write these without any capability, and through one of them start a program outside.
_KERNEL_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger")


def arguments(profile: Profile, cwd: str) -> list[str]:
    words = [*_ISOLATION, "--proc", "/proc", "--dev", "/dev"]
    for path in _KERNEL_SETTINGS:
        words += ["--ro-bind-try", path, path]
    for folder in TEMPORARY_FOLDERS:
        words += ["--perms", "1777", "--tmpfs", folder]
    emptied = []
    for path, access in profile.outermost_first():
        if access != "none":
            words += ["--bind" if access == "write" else "--ro-bind", path, path]
        elif not is_within(os.path.dirname(path), (*TEMPORARY_FOLDERS, *profile.paths)):
            continue  # No folder around it is there either.
        elif os.path.isdir(path):
            words += ["--tmpfs", path]
            emptied.append(path)
        else:
            words += ["--ro-bind", os.devnull, path]
    for link, target in profile.links.items():
        if profile.access_to(link) == "none" and not is_within(link, ("/proc", "/dev")):
            words += ["--symlink", target, link]
    # Otherwise a write to a folder that is not shared would seem to succeed, and then be lost.
    for folder in (*emptied, "/"):
        words += ["--remount-ro", folder]
    return [*words, "--chdir", cwd]
