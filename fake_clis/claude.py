"""`fake-claude`: a stand-in for Claude Code that takes the same command line."""

import sys

from nucleic.fake_clis.login import logged_out


def main() -> None:
    # This question comes before every session, so it is answered without loading the rest.
    if sys.argv[1:] == ["auth", "status"]:
        print(f'{{\n  "loggedIn": {"false" if logged_out() else "true"}\n}}')
        sys.exit(logged_out())
    from nucleic.fake_clis.claude_options import run

    run()


if __name__ == "__main__":
    main()
