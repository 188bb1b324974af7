"""Plays `gkectl update cluster`. It talks to the sandbox's admin cluster, and to nothing else."""

import argparse
import contextlib
import http.client
import json
import sys
from pathlib import Path
from typing import Any

import yaml

_TIMEOUT = 300  # An update returns once its nodes have joined.


class GkectlError(Exception):
    """Ends the command with status 1."""


def main(port: int, kubeconfig: Path, arguments: list[str]) -> int:
    """`port` and `kubeconfig` are the admin cluster's, and come from the launcher."""
    options = _parser().parse_args(arguments)
    try:
        # Compared before it is read, so that a real admin kubeconfig is never opened.
        if options.kubeconfig.resolve() != kubeconfig.resolve():
            raise GkectlError(f"{options.kubeconfig} is not the sandbox's admin kubeconfig")
        token = _read(kubeconfig)["users"][0]["user"]["token"]
        document = _read(options.config)
        changes = _send(port, token, document, "")
        print("\n".join(f"- {change}" for change in changes) or "No update is needed.")
        if changes and not options.dry_run:
            if not (options.yes or _confirmed()):
                raise GkectlError("the update was not confirmed")
            _send(port, token, document, "?apply=true")
            print("Done updating the user cluster.")
    except GkectlError as error:
        print(f"Exit with error:\n{error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gkectl", allow_abbrev=False)
    update = parser.add_subparsers(required=True).add_parser("update", allow_abbrev=False)
    cluster = update.add_subparsers(required=True).add_parser("cluster", allow_abbrev=False)
    cluster.add_argument("--kubeconfig", type=Path, required=True, help="of the admin cluster")
    cluster.add_argument("--config", type=Path, required=True, help="the user cluster's file")
    cluster.add_argument("--yes", action="store_true", help="do not ask for confirmation")
    cluster.add_argument("--dry-run", action="store_true", help="only show the changes")
    return parser


def _read(file: Path) -> Any:
    try:
        return yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise GkectlError(f"failed to read {file}: {error}") from None


def _confirmed() -> bool:
    try:
        return input("Do you want to continue? [Y/n]: ").strip().lower() in ("", "y", "yes")
    except EOFError:
        return False


def _send(port: int, token: str, document: object, query: str) -> list[str]:
    body, headers = json.dumps(document, default=str), {"Authorization": f"Bearer {token}"}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT)
    try:
        with contextlib.closing(connection):
            connection.request("PUT", f"/admin{query}", body, headers)
            response = connection.getresponse()
            answer = json.load(response)
    except (OSError, http.client.HTTPException) as error:
        raise GkectlError(f"the admin cluster did not answer: {error}") from None
    if response.status != http.HTTPStatus.OK:
        raise GkectlError(answer["error"]["message"])
    return list(answer)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
