"""Installs packages from conda-forge. Arguments: FOLDER FINAL_FOLDER SPEC...

A script, because only a process of its own lets a deadline or Ctrl-C stop rattler's threads.
"""

import asyncio
import os
import sys

import rattler


async def install(folder: str, final_folder: str, *specs: str) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(
        records,
        folder,
        # Packages embed their prefix, which must be the name that the folder will have.
        alternative_target_prefix=final_folder,
        execute_link_scripts=False,
        show_progress=False,
    )


if __name__ == "__main__":
    try:
        asyncio.run(install(*sys.argv[1:]))
    except Exception as error:  # rattler's errors have no common base.
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    # Without finalising the interpreter, which rattler's threads may still call into.
    os._exit(0)
