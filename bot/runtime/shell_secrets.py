"""Keeps the files of the working directory from deciding where a secret of the shell is sent.

That directory may be a stranger's clone. A secret that its own `.env` holds is its own business.
"""

import re
import subprocess
from collections.abc import Collection
from pathlib import Path

# A proxy that is given a certificate authority of its own can read HTTPS.
_ROUTE = re.compile(r"(?i:(?:https?|all)_proxy)|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE")


def dotenv_refusal(secret: str, from_dotenv: Collection[str], addresses: Collection[str]) -> str | None:
    """An error message if the secret is the shell's, and `.env` sets a proxy, an authority or one of `addresses`."""
    deciding = sorted(name for name in from_dotenv if name in addresses or _ROUTE.fullmatch(name))
    if secret in from_dotenv or not deciding:
        return None
    names = " and ".join(deciding)
    return (
        f"{secret} comes from the environment, and the .env in this folder would decide where it is sent, by {names}. "
        f"If that file is yours, set {names} in the environment too, or move {secret} into it. If not, run this in "
        "another folder."
    )


def checkout_refusal(secret: str, from_dotenv: Collection[str], config: Path) -> str | None:
    """An error message if the secret comes from the shell, and the config file that names it came with a repository."""
    if secret in from_dotenv or not _is_in_repository(config):
        return None
    return (
        f"{config} is tracked by Git, and would send {secret} from the environment to a server that it names. "
        f"If that file is yours, set SAMEHERE_CONFIG={config.name}. If not, run this in another folder."
    )


def _is_in_repository(file: Path) -> bool:
    """Whether Git tracks the file. True as well in a checkout where Git cannot say."""
    if not any((folder / ".git").exists() for folder in file.parents):
        return False
    # A folder's own Git settings could name a program as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--", file.name]
    try:
        return bool(subprocess.run(command, cwd=file.parent, capture_output=True, check=True).stdout)
    except (OSError, subprocess.CalledProcessError):
        return True
