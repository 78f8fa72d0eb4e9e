"""What is known about each program. One that is not listed is `execute`.

To add one, give it a row. Before calling it `read_only`, read its manual for options that write,
run something or name a file of further paths.
"""

import re
from collections.abc import Sequence

from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.parsing.words import OWN_PROCESS, Word
from nucleic.approvals.shell.programs import awk_and_jq, file_tools, find_and_xargs, wrappers
from nucleic.approvals.shell.programs.git import git
from nucleic.approvals.shell.programs.outputs import temporary_name
from nucleic.approvals.shell.programs.package_managers import Manager, fetches_and_runs, runner
from nucleic.approvals.shell.programs.program import Arguments, Handler, Program, prints, rows
from nucleic.approvals.shell.programs.sed import sed
from nucleic.approvals.shell.programs.wrappers import Wrapper


def _takes_no_operand(call: Call, found: Arguments) -> None:
    """Raises the risk if `date` or `hostname` has an operand, which makes it set the value."""
    if any(not operand.text.startswith("+") for operand in found.operands):
        call.raise_to("outside", "changes the machine")


def _date(call: Call, found: Arguments) -> None:
    if not found.has("-j"):  # With -j, BSD's date only parses its operand, and GNU's fails.
        _takes_no_operand(call, found)
    # To an older BSD date, `-d 1` and `-t 60` set the kernel's time zone.
    if found.has("-t") or any(re.fullmatch(r"\d{1,3}", day.text) for day in found.values("-d")):
        call.raise_to("outside", "changes the machine")


def _mktemp(call: Call, words: Sequence[Word]) -> None:
    call.raise_to("execute")
    if (path := temporary_name(words, call.places)) is not None:
        return call.touch(path, "write")
    return UNLISTED(call, words)


def _kill(call: Call, words: Sequence[Word]) -> None:
    """Classifies kill. A script may end its own processes, named by `$!` or a job number."""
    targets = words[1:] if words and re.fullmatch(r"-\w+", words[0].text) else words
    is_own = all(w.known and re.fullmatch(rf"{OWN_PROCESS}|%\d*", w.text) for w in targets)
    Program("execute" if targets and is_own else "destructive", "text", stem=None)(call, words)


def _ps(call: Call, found: Arguments) -> None:
    if any(re.fullmatch(r"[a-zA-Z]*e[a-zA-Z]*", operand.text) for operand in found.operands):
        call.raise_to("sensitive", "shows the environments of processes")


def _fd(call: Call, found: Arguments) -> None:
    for folder in found.operands[1:]:
        call.touch(folder, "look")
    if found.has("-L --follow"):
        file_tools.sweep(call, found.operands[1:], "look", links=True)


def _base64(call: Call, words: Sequence[Word]) -> None:
    """Reads the arguments both ways: BSD's `-i` names the input, and GNU's takes no value."""
    Program(writes="-o --output")(call, words)
    Program(reads="-i", writes="-o --output", bsd=True)(call, words)


UNLISTED = Program("execute", "use")
_READS = Program(flags={"unknown": "--files0-from"}, bsd=True)
_ONLINE = Program("network", "use", flags={"outside": "-g --global --user --system"})
_REMOTE = Program("network", "use", stem=None)
_MACHINE = Program("outside", "use", stem=None)
_UNSEEN = Program("unknown", "text", stem=None)
_SECRETS = Program("sensitive", "use", stem=None)
_PACKAGES = Program(
    "execute",
    "use",
    flags={"outside": "-g --global"},
    sub={
        **rows("install i ci add update up upgrade sync lock get fetch download", _ONLINE),
        **rows("audit outdated view info search dlx create mod", _ONLINE),
        **rows("publish unpublish login logout link owner deprecate config set", _MACHINE),
        **rows("run run-script", Program("execute", "use", stem=1)),
        "exec": runner,
        "token": _SECRETS,
    },
)
_GREP_TEXT = (
    "-e -A -B -C -m --regexp --include --exclude --exclude-dir --max-count --context"
    " --after-context --before-context"
)

PROGRAMS: dict[str, Handler] = {
    # Printing.
    **rows("echo true false : pwd basename dirname seq sleep expr tr yes exit which type", prints),
    **rows("whoami id groups uname nproc uptime free locale tty cal getconf", prints),
    **rows("break continue whereis pgrep", prints),
    "wait": Program(operands="text", flags={"unknown": "-p"}),
    "printf": wrappers.printf,
    "date": Program(
        operands="text",
        text="-d -v --date",
        reads="-f -r --file --reference",
        flags={"outside": "-s --set"},
        then=_date,
    ),
    "hostname": Program(flags={"outside": "-F -b --file --boot"}, then=_takes_no_operand),
    "ps": Program(
        operands="text", text="-o -p -u -U -C --sort", flags={"sensitive": "-E"}, then=_ps
    ),
    # Reading.
    **rows("cat tac nl rev wc cmp comm od strings fold fmt expand unexpand", _READS),
    **rows("head tail", Program(text="-n -c --lines --bytes", bsd=True)),
    "hexdump": Program(text="-n -s -e", reads="-f", bsd=True),
    **rows(
        "md5sum sha1sum sha256sum sha512sum shasum cksum b2sum md5",
        Program(flags={"execute": "-c --check"}, bsd=True),
    ),
    "cut": Program(text="-d -f -c -b --delimiter --output-delimiter", bsd=True),
    "paste": Program(text="-d --delimiters", bsd=True),
    "join": Program(text="-t", bsd=True),
    "column": Program(text="-s -o", bsd=True),
    **rows("base64 base32", _base64),
    "sort": Program(
        text="-k -t -S --key --field-separator",
        writes="-o -T --output --temporary-directory",
        flags={"unknown": "--compress-program --files0-from"},
        bsd=True,
    ),
    "uniq": Program(text="-f -s -w", then=file_tools.second_is_output, bsd=True),
    "xxd": file_tools.xxd,
    "diff": Program(
        text="-I -x -L --label --exclude", reads="-X", then=file_tools.compares, bsd=True
    ),
    "file": Program(reads="-m -M", flags={"unknown": "-C --compile -f --files-from"}, bsd=True),
    **rows("stat realpath readlink", Program(operands="look", text="--format --printf", bsd=True)),
    "df": Program(operands="look"),
    "ls": Program(operands="look", text="--ignore --hide", then=file_tools.lists, bsd=True),
    "du": Program(
        operands="look", reads="-X", flags={"unknown": "--files0-from"}, then=file_tools.lists
    ),
    "tree": Program(
        operands="look",
        writes="-o",
        flags={"unknown": "-R --fromfile"},
        then=file_tools.lists,
    ),
    **rows("test [ [[", wrappers.test),
    # Searching and filtering.
    **rows(
        "grep egrep fgrep",
        Program(
            operands="text",
            text=f"{_GREP_TEXT} -d -D",
            reads="-f --file --exclude-from",
            then=file_tools.grep,
        ),
    ),
    "rg": Program(
        operands="text",
        text=f"{_GREP_TEXT} -g -t -T -r -M -j -E -d --glob --iglob --type --type-not --replace"
        " --max-depth --sort --color",
        reads="-f --file --ignore-file!",
        flags={"unknown": "--pre! --hostname-bin", "execute": "-z --search-zip"},
        then=file_tools.search,
    ),
    "find": find_and_xargs.find,
    **rows(
        "fd fdfind",
        Program(
            operands="text",
            text="-e -t -d -E --extension --type --max-depth --exclude",
            reads="-C --base-directory --search-path",
            flags={"unknown": "-x -X --exec --exec-batch"},
            then=_fd,
        ),
    ),
    "sed": sed,
    **rows(
        "awk gawk mawk nawk",
        Program(operands="text", text="-F -v", reads="-f", then=awk_and_jq.awk, bsd=True),
    ),
    "jq": Program(operands="text", text="--arg --argjson --indent", then=awk_and_jq.jq),
    "yq": Program(
        operands="text", flags={"unknown": "-s --split-exp --expression"}, then=awk_and_jq.jq
    ),
    # Writing.
    "touch": Program("edit", "write", text="-d -t", reads="-r", bsd=True),
    "mkdir": Program("edit", "write", text="-m", bsd=True),
    "mktemp": _mktemp,
    "rmdir": Program("edit", "write", bsd=True),
    "tee": Program(operands="text", then=file_tools.tee, bsd=True),
    "chmod": Program(
        "edit",
        "use",
        flags={"execute": "-R --recursive"},
        then=file_tools.second_is_output,
        bsd=True,
    ),
    **rows(
        "cp mv ln",
        Program(
            "edit",
            "text",
            writes="-t --target-directory",
            flags={"unknown": "-S --suffix"},
            then=file_tools.copies,
            bsd=True,
        ),
    ),
    **rows("rm unlink", Program(operands="text", then=file_tools.removes, bsd=True)),
    "truncate": Program(operands="text", text="-s", then=file_tools.removes, bsd=True),
    **rows("shred srm trash", Program("destructive", "text", text="-s", then=file_tools.removes)),
    **rows("dd mkfs wipefs fdisk", Program("destructive", "use", stem=None)),
    **rows("patch apply_patch", _UNSEEN),  # The files are named in their input.
    # The shell, and running other programs.
    **rows("cd pushd", wrappers.cd),
    "set": wrappers.set_options,
    "read": wrappers.read,
    **dict.fromkeys(wrappers.SHELLS, wrappers.shell),
    **rows("source .", Program("execute", "use", stem=None)),
    **rows("eval alias trap shopt setopt hash enable let popd coproc mapfile readarray", _UNSEEN),
    **rows("export declare typeset local readonly unset getopts fc bind emulate", _UNSEEN),
    **rows("watch parallel script flock chroot nsenter unshare fish csh tcsh", _UNSEEN),
    "env": wrappers.env,
    "command": wrappers.command,
    "xargs": find_and_xargs.xargs,
    **rows("builtin exec noglob busybox", Wrapper()),
    "time": Wrapper("-p -v -l"),
    # On macOS these run the command that follows their options.
    "arch": Wrapper("-x86_64 -arm64 -arm64e -i386 -32 -64", whole=True),
    "caffeinate": Wrapper("-d -i -m -s -u", "-t -w", risk="execute"),
    "xcrun": Wrapper("-f --find --show-sdk-path", "--sdk --toolchain", risk="execute"),
    "sandbox-exec": _UNSEEN,
    "timeout": Wrapper("-v --foreground --preserve-status", "-k -s --signal --kill-after", skip=1),
    "nice": Wrapper(valued="-n --adjustment"),
    "stdbuf": Wrapper(valued="-i -o -e"),
    **rows("nohup setsid", Wrapper(risk="execute")),
    **rows("sudo doas", Wrapper("-n -E -H -S -k", "-u -g", risk="outside")),
    **rows("su pkexec", _UNSEEN),
    # Building.
    "git": git,
    **rows("npm pnpm yarn bun cargo go gem composer deno", Manager(_PACKAGES)),
    **rows(
        "pip pip3",
        Manager(Program("execute", "use", sub=rows("install download index wheel", _ONLINE))),
    ),
    **rows(
        "uv poetry pdm pipenv bundle",
        Manager(Program("execute", "use", sub={**_PACKAGES.sub, "run": runner, "pip": _ONLINE})),
    ),
    **rows("npx bunx uvx pipx", fetches_and_runs),
    **rows("make just rake gradle mvn dotnet", Program("execute", "use", stem=1)),
    # The network.
    "curl": Program(
        "network",
        "use",
        reads="-d -F -T -H -X -u -A -e -b -w -m",
        writes="-o -D -c --output! --output-dir! --dump-header --cookie-jar!",
        then=file_tools.downloads,
        stem=None,
    ),
    "wget": Program(
        "network",
        "use",
        writes="-O -o -a -P --output-document --output-file --append-output --directory-prefix",
        then=file_tools.downloads,
        stem=None,
    ),
    **rows("http https nc ncat netcat socat telnet ftp ping dig nslookup host", _REMOTE),
    **rows("whois traceroute", _REMOTE),
    "rsync": Program(
        "network", "use", flags={"destructive": "--delete --remove-source-files"}, stem=None
    ),
    # Credentials.
    "printenv": wrappers.printenv,
    **rows("security pass op gpg ssh-add ssh-keygen secret-tool vault keyring history", _SECRETS),
    "pbpaste": _SECRETS,
    # Other machines and accounts, and the rest of this machine.
    **rows("ssh scp sftp aws gcloud az kubectl helm terraform docker podman", _MACHINE),
    **rows("gh glab", Program("outside", "use", stem=2)),
    **rows("apt apt-get dnf yum pacman apk brew snap systemctl launchctl service", _MACHINE),
    **rows("crontab at mount umount chown chgrp open xdg-open osascript defaults tmux", _MACHINE),
    **rows("pbcopy mdfind diskutil hdiutil networksetup scutil pmset dscl tmutil", _MACHINE),
    **rows("claude codex gemini opencode", _MACHINE),
    "kill": _kill,
    **rows(
        "pkill killall shutdown reboot halt poweroff",
        Program("destructive", "text", stem=None),
    ),
    "nucleic": Program(
        "outside",
        "text",
        stem=None,
        sub=rows("ls show logs path approvals wait", Program("execute", "text")),
    ),
}

# These are trusted to do nothing else when asked for their version.
_VERSIONED = "git node npm cargo rustc go java ruby gcc clang make pip pip3 uv rg jq nucleic bash"

# Homebrew installs GNU's tools with a `g` before their names.
_GNU_ON_MACOS = "gsed ggrep gfind gxargs grm gcp gmv gln gcat ghead gtail gsort gtimeout genv gtee"


def _without_prefix(call: Call, words: Sequence[Word]) -> None:
    call.name = call.name[1:]
    call.aliases.append((call.name, *(word.text for word in words)))
    PROGRAMS[call.name](call, words)


def handler_of(name: str, arguments: Sequence[Word]) -> Handler:
    asks = [word.text for word in arguments]
    is_python = re.fullmatch(r"python[\d.]*", name)
    if asks == ["--version"] and (is_python or name in _VERSIONED.split()):
        return prints
    if (name, asks) in (("go", ["version"]), ("node", ["-v"]), ("npm", ["-v"])):
        return prints
    if is_python and asks == ["-V"]:
        return prints
    if wrappers.is_interpreter(name):
        return wrappers.interpreter
    if name in _GNU_ON_MACOS.split():
        return _without_prefix
    return PROGRAMS.get("mkfs" if name.startswith("mkfs.") else name, UNLISTED)
